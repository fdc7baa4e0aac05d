#include "cli/view/range_usage.h"

#include "cli/view/view.h"

/* How far the edges may lie from a reading, together and as a share of the range. */
#define MAX_DOUBT 0.15

/* Fewer samples say less about when a thread ran than the times of its reading do. */
#define LEAST_SAMPLES 3

struct time_range scans_around(const struct profile *profile, u64 time_ns)
{
	const u64 *times = profile->usage_times.items;
	size_t low = 0, count = profile->usage_times.count;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (times[middle] < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return (struct time_range){ low ? times[low - 1] : profile->start_ns,
				    low < count ? times[low] : MAX(profile->end_ns, time_ns) };
}

static u64 overlap(struct time_range a, struct time_range b)
{
	u64 end = MIN(a.until_ns, b.until_ns);

	return end - MIN(MAX(a.since_ns, b.since_ns), end);
}

/* How much of a reading would be on the wrong side, if all of it went to the nearer one. */
static u64 doubt_ns(struct time_range reading, struct time_range range)
{
	u64 inside_ns = overlap(reading, range);

	return MIN(inside_ns, overlap(reading, reading) - inside_ns);
}

static bool can_divide(const struct profile *profile, struct time_range part)
{
	u64 in_doubt_ns = doubt_ns(scans_around(profile, part.since_ns + 1), part) +
			  doubt_ns(scans_around(profile, part.until_ns), part);

	return profile->usage_times.count &&
	       (double)in_doubt_ns <= MAX_DOUBT * (double)overlap(part, part);
}

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->time_ns, b->time_ns);
}

static size_t first_run_after(const struct range_cutter *cutter, u64 tid, u64 time_ns)
{
	size_t low = 0;

	for (size_t high = cutter->runs.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_runs(&cutter->runs.items[middle], &(struct run){ tid, time_ns, 0 }) <=
		    0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The range's share of what a thread used in a span: that of its samples, or else of the time. */
static double share_in_range(const struct range_cutter *cutter, u64 tid, struct time_range span)
{
	struct time_range range = cutter->kept;
	u64 inside_ns = overlap(span, range), length_ns = overlap(span, span);

	if (!length_ns)
		return span.until_ns > range.since_ns && span.until_ns <= range.until_ns;
	if (!inside_ns || inside_ns == length_ns)
		return inside_ns != 0;

	size_t first = first_run_after(cutter, tid, span.since_ns);
	size_t end = first_run_after(cutter, tid, span.until_ns);
	double all = 0, inside = 0;

	for (size_t i = first; i < end; i++) {
		const struct run *run = &cutter->runs.items[i];

		all += (double)run->ns;
		if (run->time_ns >= range.since_ns && run->time_ns < range.until_ns)
			inside += (double)run->ns;
	}
	if (end - first < LEAST_SAMPLES || all == 0 || length_ns > RANGE_EDGE_NS)
		return (double)inside_ns / (double)length_ns;
	return inside / all;
}

/* What the readings say of a real thread. */
struct life {
	u64 first_ns, last_ns; /* the span that they cover; 0 if there is none */
	u32 thread;	       /* its name in the range, as far as they tell */
	bool is_gone, has_samples, has_row;
};

static bool lived_in(const struct life *life, struct time_range part)
{
	return life->has_samples || (life->last_ns && life->first_ns < part.until_ns &&
				     (!life->is_gone || life->last_ns > part.since_ns));
}

static void cut_readings(const struct range_cutter *cutter, struct view *view,
			 struct time_range part, struct life *lives)
{
	struct profile *profile = view->profile;
	size_t kept = 0;

	for (size_t i = 0; i < profile->usage.count; i++) {
		struct profile_usage usage = profile->usage.items[i];
		struct life *life = &lives[view->threads[usage.thread].latest];
		/* A thread has no reading for a scan at which nothing had changed. */
		struct time_range span = { MAX(scans_around(profile, usage.time_ns).since_ns,
					       life->last_ns),
					   usage.time_ns };
		double share =
			share_in_range(cutter, profile_thread(profile, usage.thread)->tid, span);

		life->first_ns = life->last_ns ? life->first_ns : span.since_ns;
		life->last_ns = usage.time_ns;
		life->is_gone = usage.gone;
		if (!life->thread || usage.time_ns <= part.until_ns)
			life->thread = usage.thread;
		if (share == 0)
			continue;
		profile_usage_scale(&usage, share, share);
		usage.gone &= usage.time_ns <= view->range.until_ns;
		usage.time_ns = MIN(usage.time_ns, view->range.until_ns);
		life->has_row = true;
		profile->usage.items[kept++] = usage;
	}
	profile->usage.count = kept;
}

static void cut_scans(struct profile *profile, struct time_range part)
{
	size_t kept = 0;

	for (size_t i = 0; i < profile->usage_times.count; i++)
		if (profile->usage_times.items[i] >= part.since_ns &&
		    profile->usage_times.items[i] < part.until_ns)
			profile->usage_times.items[kept++] = profile->usage_times.items[i];
	profile->usage_times.count = kept;
	profile_add_usage_time(profile, part.until_ns);
}

void range_cut_usage(struct range_cutter *cutter, struct view *view, struct time_range part)
{
	struct profile *profile = view->profile;
	AUTO_FREE struct life *lives = xcalloc(profile->threads.count, sizeof(*lives));
	bool keeps_usage = can_divide(profile, part);

	view->lost_usage = profile->usage.count && !keeps_usage;
	VECTOR_SORT(&cutter->runs, compare_runs);
	cut_readings(cutter, view, part, lives);
	for (size_t i = 0; i < profile->samples.count; i++)
		lives[view->threads[profile->samples.items[i].thread].latest].has_samples = true;
	for (u32 id = 1; id < profile->threads.count; id++) {
		const struct life *life = &lives[view->threads[id].latest];

		view->threads[id].is_outside = !lived_in(life, part);
		if (id == life->thread && !life->has_row && !view->threads[id].is_outside)
			profile_add_usage(
				profile,
				&(struct profile_usage){ .time_ns = part.since_ns, .thread = id });
	}
	if (keeps_usage)
		cut_scans(profile, part);
	else
		profile->usage.count = profile->usage_times.count = 0;
}
