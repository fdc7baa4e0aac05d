#include "daemon/history/thinning/thinning.h"

#include "daemon/history/thinning/kept_rows.h"
#include "lib/profile/access_filter.h"
#include "lib/profile/incidents.h"
#include "lib/profile/outline.h"

/* The shares of the rows. Each thread also has one for each part of the time, and its usage. */
#define CPU_SHARE 0.6
#define SHORT_WAIT_SHARE 0.15
#define LONG_WAIT_SHARE 0.25
#define ROWS_PER_THREAD_AND_PART 8
#define MOST_PARTS 64

/* Times that are no finer than this take less room. */
#define TIME_UNIT_NS (10 * NS_PER_MS)

struct run {
	struct profile_sample drawn;
	u64 ns, from_ns, until_ns;
	double count;
};

struct thinner {
	struct profile *from, *to;
	const struct thinning *thinning;
	struct access_filter *copier;
	u32 *threads; /* by thread: the one that stands for it */
	u64 part_ns;  /* no run and no entry of usage is longer */
	struct outliner outliner;
};

static struct profile_sample translate(struct thinner *thinner, struct profile_sample sample)
{
	if (thinner->thinning->is_summary) {
		sample.stack = outline_of(&thinner->outliner, sample.stack);
		sample_set(thinner->from, &sample, ATTR_CPU, 0);
	}
	sample.thread = thinner->threads[sample.thread];
	sample.time_ns += thinner->thinning->shift_ns;
	return access_filter_translate(thinner->copier, sample);
}

/* Rounded, but not out of the profile's time, or a query from its start would miss the sample. */
static u64 nearest_time(const struct profile *profile, u64 time_ns)
{
	u64 rounded_ns = (time_ns + TIME_UNIT_NS / 2) / TIME_UNIT_NS * TIME_UNIT_NS;

	return rounded_ns <= profile->start_ns || rounded_ns >= profile->end_ns ? time_ns
										: rounded_ns;
}

static void end_run(struct thinner *thinner, struct run *run)
{
	struct profile_sample sample = run->drawn;
	enum thread_state state = sample_state(thinner->from, &sample);

	if (!run->ns)
		return;
	if (state == STATE_RUNNING) {
		sample.count = run->count;
		sample.time_ns = thinner->thinning->is_summary
					 ? thinner->from->start_ns / 2 + thinner->from->end_ns / 2
					 : nearest_time(thinner->from, sample.time_ns);
	} else {
		/* The holder was seen at one moment, which this row no longer has. */
		sample_set(thinner->from, &sample, ATTR_HOLDER, 0);
		sample_set(thinner->from, &sample, ATTR_LENGTH, 1);
		if (state == STATE_BLOCKED)
			sample_set(thinner->from, &sample, ATTR_WAKER,
				   profile_add_waker(thinner->from, WAKER_UNKNOWN));
		sample.time_ns = nearest_time(thinner->from, run->until_ns);
		sample.count = (double)(MAX(run->until_ns - run->from_ns, NS_PER_MS) / NS_PER_MS);
	}
	sample.ns = run->ns;
	sample = translate(thinner, sample);
	if (state == STATE_RUNNING)
		VECTOR_PUSH(&thinner->to->samples, sample);
	else
		VECTOR_PUSH(&thinner->to->waits, sample);
	*run = (struct run){};
}

/* `is_kept` may be NULL. No run reaches across a wait that is kept. */
static void thin_rows(struct thinner *thinner, const struct profile_sample *rows, size_t count,
		      const bool *is_kept, double share)
{
	size_t run_count = (size_t)thinner->from->threads.count * THREAD_STATES;
	AUTO_FREE struct run *runs = xcalloc(run_count, sizeof(*runs));
	double total_ns = 0;

	for (size_t i = 0; i < count; i++)
		total_ns += is_kept && is_kept[i] ? 0 : (double)rows[i].ns;

	double wanted = share * (double)thinner->thinning->rows;
	double full_ns = (double)count <= wanted ? 0 : total_ns / wanted;

	for (size_t i = 0; i < count; i++) {
		const struct profile_sample *row = &rows[i];
		enum thread_state state = sample_state(thinner->from, row);
		struct run *run =
			&runs[(size_t)thinner->threads[row->thread] * THREAD_STATES + state];
		u64 from_ns = row->time_ns - (state == STATE_RUNNING ? 0 : wait_span_ns(row));

		if (is_kept && is_kept[i]) {
			end_run(thinner, run - state + STATE_RUNNABLE);
			end_run(thinner, run - state + STATE_BLOCKED);
			VECTOR_PUSH(&thinner->to->waits, translate(thinner, *row));
			continue;
		}
		if (row->time_ns > run->from_ns + thinner->part_ns || (double)row->ns >= full_ns)
			end_run(thinner, run);
		run->from_ns = run->ns ? MIN(run->from_ns, from_ns) : from_ns;
		run->until_ns = MAX(run->until_ns, row->time_ns);
		run->ns += row->ns;
		run->count += row->count;
		if (erand48(thinner->thinning->random) * (double)run->ns <= (double)row->ns)
			run->drawn = *row;
		if ((double)run->ns >= full_ns)
			end_run(thinner, run);
	}
	for (size_t i = 0; i < run_count; i++)
		end_run(thinner, &runs[i]);
}

static int by_usage_time(const void *a, const void *b)
{
	return COMPARE(((const struct profile_usage *)a)->time_ns,
		       ((const struct profile_usage *)b)->time_ns);
}

/* Adds the entries from `*at` on that are no later than a time, as one for each thread. */
static void add_usage_until(struct thinner *thinner, size_t *at, u64 time_ns)
{
	const struct profile *from = thinner->from;
	AUTO_FREE struct profile_usage *sums = xcalloc(from->threads.count, sizeof(*sums));

	for (; *at < from->usage.count && from->usage.items[*at].time_ns <= time_ns; ++*at)
		profile_usage_add(&sums[thinner->threads[from->usage.items[*at].thread]],
				  &from->usage.items[*at]);
	for (u32 id = 0; id < from->threads.count; id++) {
		if (!sums[id].time_ns)
			continue;
		sums[id].thread = id;
		sums[id].time_ns += thinner->thinning->shift_ns;
		sums[id].gone &= profile_thread(from, id)->tid != 0;
		access_filter_add_usage(thinner->copier, sums[id]);
	}
}

static void thin_usage(struct thinner *thinner)
{
	const struct profile *from = thinner->from;
	u64 last_ns = 0;
	size_t at = 0;

	VECTOR_SORT(&thinner->from->usage, by_usage_time);
	for (size_t i = 0; i < from->usage_times.count; i++) {
		u64 time_ns = from->usage_times.items[i];

		if (i && i + 1 < from->usage_times.count && time_ns < last_ns + thinner->part_ns)
			continue;
		add_usage_until(thinner, &at, time_ns);
		profile_add_usage_time(thinner->to, time_ns + thinner->thinning->shift_ns);
		last_ns = time_ns;
	}
	add_usage_until(thinner, &at, UINT64_MAX);
}

static void copy_the_rest(struct thinner *thinner)
{
	struct profile *from = thinner->from, *to = thinner->to;
	u64 shift_ns = thinner->thinning->shift_ns;

	for (size_t i = 0; i < from->incidents.count; i++) {
		struct profile_incident incident = from->incidents.items[i];

		incident.example.time_ns += shift_ns;
		access_filter_add_incident(thinner->copier, incident);
	}
	for (u32 i = 0; i < from->counters.count; i++)
		profile_count(to, profile_string(from, profile_counter(from, i)->name),
			      profile_counter(from, i)->value);
	to->start_ns = to->start_ns ?: from->start_ns + shift_ns;
	to->end_ns = MAX(to->end_ns, from->end_ns + shift_ns);
	to->period_ns = from->period_ns;
	to->host = profile_add_string(to, profile_string(from, from->host));
	to->target = profile_add_string(to, profile_string(from, from->target));
}

void thin_profile(struct profile *from, struct profile *to, const struct thinning *thinning)
{
	incidents_settle(from);
	join_pieces(from);
	/* Added before the threads are counted, since a run may need it. */
	profile_add_waker(from, WAKER_UNKNOWN);

	AUTO_FREE u32 *threads =
		fold_minor_threads(from, thinning->is_summary ? SIZE_MAX : thinning->rows / 2);
	CLEANUP(access_filter_freep)
	struct access_filter *copier = access_filter_new_copy(from, to);
	AUTO_FREE bool *is_kept =
		thinning->is_summary
			? NULL
			: choose_kept_waits(from,
					    (size_t)(LONG_WAIT_SHARE * (double)thinning->rows));
	u64 parts =
		MIN(thinning->rows / ROWS_PER_THREAD_AND_PART / from->threads.count, MOST_PARTS);
	struct thinner thinner = {
		from,
		to,
		thinning,
		copier,
		threads,
		parts < 2 || thinning->is_summary ? INT64_MAX
						  : (from->end_ns - from->start_ns) / parts,
		outliner_new(from),
	};

	thin_rows(&thinner, from->samples.items, from->samples.count, NULL, CPU_SHARE);
	thin_rows(&thinner, from->waits.items, from->waits.count, is_kept, SHORT_WAIT_SHARE);
	thin_usage(&thinner);
	copy_the_rest(&thinner);
	outliner_release(&thinner.outliner);
}
