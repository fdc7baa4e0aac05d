#include "lib/profile/thread_times.h"

#include <string.h>

#define MAX_THREADS 32768

struct title_weight {
	u64 tid, start_ns;
	char text[THREAD_TITLE_SIZE];
	double weight;
};

void thread_times_init(struct thread_times *times)
{
	*times = (struct thread_times){ .threads = POOL_KEYED(struct thread_time, label),
					.titles = POOL_KEYED(struct title_weight, weight) };
}

void thread_times_release(struct thread_times *times)
{
	for (u32 id = 0; id < times->threads.count; id++)
		free(((struct thread_time *)pool_at(&times->threads, id))->label);
	pool_release(&times->threads);
	pool_release(&times->titles);
}

void thread_time_add(struct thread_time *sum, const struct thread_time *time)
{
	sum->samples += time->samples;
	sum->running_ns += time->running_ns;
	sum->unknown_ns += time->unknown_ns;
	sum->cpu_ns += time->cpu_ns;
	sum->runs += time->runs;
}

static double time_used(const struct thread_time *time)
{
	return MAX(time->running_ns, time->cpu_ns);
}

static int busiest_first(const void *left, const void *right)
{
	return COMPARE(time_used(right), time_used(left));
}

static void drop_lighter_half(struct thread_times *times)
{
	struct pool all = times->threads;

	times->threads = POOL_KEYED(struct thread_time, label);
	qsort(all.items, all.count, all.item_size, busiest_first);
	times->most_dropped_ns += time_used(pool_at(&all, MAX_THREADS / 2));
	for (u32 id = 0; id < all.count; id++) {
		struct thread_time *time = pool_at(&all, id);

		if (id < MAX_THREADS / 2) {
			*(struct thread_time *)pool_get(&times->threads, time) = *time;
		} else {
			thread_time_add(&times->dropped, time);
			times->dropped_count++;
			free(time->label);
		}
	}
	pool_release(&all);
}

static void weigh_title(struct thread_times *times, const struct profile *profile,
			const struct profile_thread *thread, struct thread_time *sum, double weight)
{
	const char *program = profile_string(profile, thread->process);
	const char *text = profile_string(profile, thread->title);

	if (strncmp(program, sum->program, sizeof(sum->program) - 1) != 0) {
		snprintf(sum->program, sizeof(sum->program), "%s", program);
		sum->title[0] = '\0';
		sum->title_weight = 0;
	}
	if (!thread->title)
		return;
	if (times->titles.count >= MAX_THREADS)
		pool_release(&times->titles);

	struct title_weight key = { .tid = sum->tid, .start_ns = sum->start_ns };

	memcpy(key.text, text, strnlen(text, sizeof(key.text) - 1));

	struct title_weight *title = pool_get(&times->titles, &key);

	title->weight += weight;
	if (title->weight >= sum->title_weight) {
		sum->title_weight = title->weight;
		memcpy(sum->title, key.text, sizeof(sum->title));
	}
}

static void add_thread(struct thread_times *times, const struct profile *profile, u32 id,
		       const struct thread_time *time)
{
	const struct profile_thread *thread = profile_thread(profile, id);
	struct thread_time *sum =
		pool_get(&times->threads,
			 &(struct thread_time){ .tid = thread->tid, .start_ns = thread->start_ns });

	weigh_title(times, profile, thread, sum,
		    profile_is_memory(profile) ? time->running_ns : time->samples);
	free(sum->label);
	sum->label =
		xasprintf("%s (%s)", profile_string(profile, thread->name),
			  sum->title[0] ? sum->title : profile_string(profile, thread->process));
	thread_time_add(sum, time);
}

/* A thread that takes an earlier name again has that name's id, so the ids do not tell the last. */
static int by_latest_sample(const void *left, const void *right, void *context)
{
	const u64 *latest_ns = context;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return COMPARE(latest_ns[a], latest_ns[b]) ?: COMPARE(a, b);
}

void thread_times_add(struct thread_times *times, const struct profile *profile)
{
	AUTO_FREE struct thread_time *by_id = xcalloc(profile->threads.count, sizeof(*by_id));
	AUTO_FREE u64 *latest_ns = xcalloc(profile->threads.count, sizeof(*latest_ns));
	AUTO_FREE u32 *named = xcalloc(profile->threads.count, sizeof(*named));
	size_t count = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct thread_time *time = &by_id[sample->thread];

		time->samples += sample->count;
		latest_ns[sample->thread] = MAX(latest_ns[sample->thread], sample->time_ns);
		if (sample_state(profile, sample) == STATE_RUNNING)
			time->running_ns += (double)sample->ns;
		else if (sample_state(profile, sample) > STATE_BLOCKED)
			time->unknown_ns += (double)sample->ns;
	}
	for (size_t i = 0; i < profile->usage.count; i++) {
		const struct profile_usage *usage = &profile->usage.items[i];
		struct thread_time *time = &by_id[usage->thread];

		time->cpu_ns += (double)usage->cpu_ns;
		time->runs +=
			(double)usage->voluntary_switches + (double)usage->involuntary_switches;
		times->has_usage |= usage->cpu_ns != 0;
	}
	thread_time_add(&times->unnamed, &by_id[0]);
	for (u32 id = 1; id < profile->threads.count; id++)
		/* The few brief threads that were sampled stand for all the others too. */
		if (!profile_thread(profile, id)->tid && by_id[id].cpu_ns > 0)
			thread_time_add(&times->unnamed, &by_id[id]);
		else if (by_id[id].samples > 0 || time_used(&by_id[id]) > 0)
			named[count++] = id;
	qsort_r(named, count, sizeof(*named), by_latest_sample, latest_ns);
	for (size_t i = 0; i < count; i++)
		add_thread(times, profile, named[i], &by_id[named[i]]);
	if (times->threads.count > MAX_THREADS)
		drop_lighter_half(times);
}
