#include <math.h>

#include "cli/formats/firefox/track.h"

/*
 * To the profiler a sample is a moment, which a selected range has whole or not at all. So a long
 * one is divided: into steps as fine as a screen shows, within a budget for the whole profile.
 */
#define STEPS_ON_AXIS 2000
#define MAX_STEPS 500000

struct point {
	u64 time_ns; /* since the profile's start */
	u64 cpu_ns;  /* since the point before */
	double weight;
	u32 stack; /* its number, or 0 in a gap */
	u32 order;
};

typedef VECTOR(struct point) point_list;

struct axis axis_make(const struct view *view)
{
	const struct profile *profile = view->profile;
	bool is_even = !profile_is_wall(profile), has_times = profile->start_ns;

	/* Counts will do if each stands for the same time. */
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		double even_ns = sample->count * (double)profile->period_ns;

		is_even &= fabs((double)sample->ns - even_ns) <= even_ns / 100;
		has_times &= sample->time_ns != 0;
	}

	struct axis axis = {
		.weight_type = is_even || !view->timed ? WEIGHT_SAMPLES : WEIGHT_MS,
		.has_times = has_times,
		.has_cpu = has_times && view->timed && !profile_is_memory(profile),
		.interval_ns = profile->period_ns ?: NS_PER_MS,
	};

	if (profile_is_memory(profile))
		axis.weight_type = WEIGHT_BYTES;
	axis.step_ns = MAX(MAX(axis.interval_ns, view_duration(view) / STEPS_ON_AXIS),
			   number_round(view->total.ns / MAX_STEPS));
	return axis;
}

static double weight_of(const struct axis *axis, const struct profile_sample *sample)
{
	if (axis->weight_type == WEIGHT_SAMPLES)
		return sample->count;
	return (double)sample->value / (axis->weight_type == WEIGHT_MS ? NS_PER_MS : 1);
}

static void add_points(point_list *points, const struct firefox_tables *tables,
		       const struct axis *axis, struct profile_sample sample)
{
	const struct profile *profile = tables->view->profile;
	bool is_running = sample_state(profile, &sample) == STATE_RUNNING;
	struct point point = {
		.stack = tables->used.stacks[sample.stack ?: tables->view->no_frames]
	};
	u64 left_ns = sample.ns;
	u64 steps = profile_is_wall(profile) && axis->has_cpu ? MAX(left_ns / axis->step_ns, 1) : 1;

	for (; steps; steps--) {
		sample.ns = left_ns / steps;
		left_ns -= sample.ns;
		point.time_ns = since_start(profile, sample.time_ns - MIN(left_ns, sample.time_ns));
		point.cpu_ns = is_running ? sample.ns : 0;
		point.weight = weight_of(axis, &sample);
		point.order = points->count;
		VECTOR_PUSH(points, point);
	}
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

/*
 * The profiler draws a sample up to the next, and spreads its CPU time back to the one before.
 * Points without a stack or a weight keep both out of the time in which a thread has no samples.
 */
static void mark_gaps(point_list *points, const struct axis *axis)
{
	point_list marked = {};

	for (size_t i = 0; i < points->count; i++) {
		const struct point *point = &points->items[i];
		u64 length_ns = axis->weight_type == WEIGHT_MS
					? number_round(point->weight * NS_PER_MS)
					: point->cpu_ns;
		u64 begin_ns = point->time_ns - MIN(length_ns, point->time_ns);
		u64 gap_ns = i ? point[-1].time_ns + axis->interval_ns : 0;

		if (i && gap_ns < begin_ns)
			VECTOR_PUSH(&marked, (struct point){ .time_ns = gap_ns });
		if (!i || gap_ns < begin_ns)
			VECTOR_PUSH(&marked, (struct point){ .time_ns = begin_ns });
		VECTOR_PUSH(&marked, *point);
	}
	free(points->items);
	*points = marked;
}

static void lay_end_to_end(point_list *points, const struct axis *axis)
{
	double unit_ns = axis->weight_type == WEIGHT_MS ? NS_PER_MS : (double)axis->interval_ns;
	double now_ns = 0;

	for (size_t i = 0; i < points->count; i++) {
		points->items[i].time_ns = number_round(now_ns);
		now_ns +=
			unit_ns * (axis->weight_type == WEIGHT_BYTES ? 1 : points->items[i].weight);
	}
}

void firefox_put_samples(FILE *out, const struct firefox_tables *tables, const struct axis *axis,
			 const id_list *samples)
{
	static const char *const weight_types[] = {
		[WEIGHT_SAMPLES] = "samples",
		[WEIGHT_MS] = "tracing-ms",
		[WEIGHT_BYTES] = "bytes",
	};
	point_list points = {};

	for (size_t i = 0; i < samples->count; i++)
		add_points(&points, tables, axis,
			   tables->view->profile->samples.items[samples->items[i]]);
	VECTOR_SORT(&points, compare_points);
	if (!axis->has_times)
		lay_end_to_end(&points, axis);
	else if (axis->has_cpu)
		mark_gaps(&points, axis);

	fprintf(out, ",\n\"samples\": {\"length\": %zu, \"weightType\": \"%s\"", points.count,
		weight_types[axis->weight_type]);
	FOR_COLUMN (out, "stack", i, points.count)
		fputs(points.items[i].stack ? number_plain(points.items[i].stack - 1).text : "null",
		      out);
	FOR_COLUMN (out, "time", i, points.count)
		fputs(in_ms(points.items[i].time_ns).text, out);
	FOR_COLUMN (out, "weight", i, points.count)
		fputs(number_plain(points.items[i].weight).text, out);
	if (axis->has_cpu)
		FOR_COLUMN (out, "threadCPUDelta", i, points.count)
			fputs(number_plain((double)points.items[i].cpu_ns).text, out);
	putc('}', out);
	free(points.items);
}
