#include "cli/sources/input/perf_samples.h"

#include <errno.h>
#include <string.h>

#include "cli/print/number.h"
#include "cli/sources/input/perf_line.h"
#include "lib/base/text.h"

#define MAX_LISTED_EVENTS 8

/* perf sorts samples by time, so far fewer than this share are earlier than the one before. */
#define DISORDER_OF_DELTAS 0.05

struct event {
	u32 name, zero;
	double samples, periods;
};

/* Whether a name is `base` with modifiers or its PMU, as "cycles:ppp" and "cpu/cycles/P" are. */
static bool is_event(const char *name, const char *base)
{
	const char *slash = strchr(name, '/');
	size_t length = strlen(base);

	return (text_starts_with(name, base) && strchr(":/", name[length])) ||
	       (slash && text_starts_with(slash + 1, base) && strchr(":/,", slash[1 + length]));
}

static bool counts_ns(const char *name)
{
	return is_event(name, "cpu-clock") || is_event(name, "task-clock");
}

/* The event that is asked for ranks above 0. With none, CPU time comes first. */
static int rank(const char *name, const char *wanted)
{
	if (wanted)
		return strcmp(name, wanted) == 0 ? 2 : is_event(name, wanted);
	if (counts_ns(name))
		return 3;
	return is_event(name, "cycles") || is_event(name, "cpu-cycles") ? 2 : 1;
}

static const struct event *choose_event(const struct pool *events, const struct profile *profile,
					const char *wanted)
{
	const struct event *best = NULL;
	int best_rank = 0;

	for (u32 id = 0; id < events->count; id++) {
		const struct event *event = pool_at(events, id);
		int its_rank = rank(profile_string(profile, event->name), wanted);

		if (its_rank > best_rank ||
		    (best && its_rank == best_rank && event->samples > best->samples)) {
			best = event;
			best_rank = its_rank;
		}
	}
	return best;
}

static char *list_events(const struct pool *events, const struct profile *profile)
{
	char *list = xstrdup("");

	for (u32 id = 0; id < MIN(events->count, MAX_LISTED_EVENTS); id++) {
		const struct event *event = pool_at(events, id);
		AUTO_FREE char *start = list;

		list = xasprintf("%s%s%.48s (%s)%s", start, id ? ", " : "",
				 event->name ? profile_string(profile, event->name) : "no name",
				 number_count(event->samples).text,
				 id + 1 == MAX_LISTED_EVENTS && id + 1 < events->count ? " and more"
										       : "");
	}
	return list;
}

struct process {
	u32 pid, name;
};

/* A process has the last name of its main thread or, if that has no sample, that of its first. */
static struct pool name_processes(const struct perf_samples *samples)
{
	struct pool processes = POOL_KEYED(struct process, name);

	for (size_t i = 0; i < samples->list.count; i++) {
		const struct perf_sample *sample = &samples->list.items[i];
		struct process *process = pool_get(&processes, &sample->pid);

		if (!process->name || sample->tid == sample->pid)
			process->name = sample->comm;
	}
	return processes;
}

static bool are_deltas(const struct perf_samples *samples)
{
	u64 least = UINT64_MAX, most = 0, previous = 0;
	double count = 0, falls = 0;

	for (size_t i = 0; i < samples->list.count; i++) {
		u64 time_ns = samples->list.items[i].time_ns;

		if (time_ns == PERF_NO_TIME)
			continue;
		count++;
		falls += time_ns < previous;
		previous = time_ns;
		least = MIN(least, time_ns);
		most = MAX(most, time_ns);
	}
	return falls > DISORDER_OF_DELTAS * count && least < NS_PER_SEC && least < most / 2;
}

void perf_samples_settle_times(struct perf_samples *samples)
{
	bool adds_up = are_deltas(samples);
	bool is_relative = adds_up || (samples->list.count && !samples->list.items[0].time_ns);

	if (adds_up)
		log_info(
			"the times look like those of \"perf script --deltatime\", so they are added up");
	if (is_relative)
		samples->epoch_ns = 0;
	for (size_t i = 0; i < samples->list.count; i++) {
		struct perf_sample *sample = &samples->list.items[i];

		/* In a profile 0 is no time, so relative ones count from 1 ns. */
		if (sample->time_ns == PERF_NO_TIME)
			sample->time_ns = 0;
		else
			sample->time_ns =
				(adds_up ? sample->sum_ns : sample->time_ns) + is_relative;
	}
}

static void set_span(const struct perf_samples *samples, struct profile *profile)
{
	u64 first = UINT64_MAX, last = 0;

	for (size_t i = 0; i < samples->list.count; i++) {
		u64 time_ns = samples->list.items[i].time_ns;

		first = time_ns ? MIN(first, time_ns) : first;
		last = MAX(last, time_ns);
	}
	if (!last)
		return;
	profile->start_ns = first + samples->epoch_ns;
	profile->end_ns = last + samples->epoch_ns + MAX(profile->period_ns, NS_PER_US);
}

/*
 * The kernel varies the period of cycles and the like to reach a frequency, and "perf report"
 * weighs a sample by it. So does a count here, but in mean periods: the statistics need counts that
 * add up to the samples that were taken.
 */
static void add_samples(const struct perf_samples *samples, const struct event *event,
			struct profile *profile)
{
	AUTO_POOL struct pool processes = name_processes(samples);
	bool is_time = profile->period_ns;

	for (size_t i = 0; i < samples->list.count; i++) {
		const struct perf_sample *from = &samples->list.items[i];

		if (from->event != event->name)
			continue;

		const struct process *process = pool_get(&processes, &from->pid);
		struct profile_thread thread = {
			.pid = from->pid,
			.tid = from->tid,
			.name = from->comm,
			.process = from->tid == from->pid ? from->comm : process->name,
		};
		struct profile_sample sample = {
			.time_ns = from->time_ns ? from->time_ns + samples->epoch_ns : 0,
			.ns = is_time ? from->period : 0,
			.count = is_time || event->periods == 0
					 ? 1
					 : (double)from->period * event->samples / event->periods,
			.thread = profile_add_thread(profile, &thread),
			.stack = from->stack,
		};

		sample_set(profile, &sample, ATTR_CPU, from->cpu);
		profile_add_sample(profile, &sample);
	}
}

int perf_samples_add(const struct perf_samples *samples, const char *wanted,
		     struct profile *profile, struct error *error)
{
	AUTO_POOL struct pool events = POOL_KEYED(struct event, zero);
	bool has_threads = false;

	for (size_t i = 0; i < samples->list.count; i++) {
		const struct perf_sample *sample = &samples->list.items[i];
		struct event *event = pool_get(&events, &sample->event);

		event->samples++;
		event->periods += (double)sample->period;
		has_threads |= sample->tid != samples->list.items[0].tid;
	}
	if (!events.count)
		return 0;

	const struct event *event = choose_event(&events, profile, wanted);
	AUTO_FREE char *list = list_events(&events, profile);

	if (!event)
		return error_set(error, -ENOENT, "it has no samples of the event %.48s, only of %s",
				 wanted, list);

	const char *name = event->name ? profile_string(profile, event->name) : "event";
	AUTO_FREE char *target = xasprintf("perf's %.200s", name);
	double period = event->periods / event->samples;

	if (events.count > 1 && !wanted)
		log_warning(
			"the input has samples of %s; this shows %.48s, and --event chooses another",
			list, name);
	if (counts_ns(name))
		profile->period_ns = number_round(period);
	else if (period > 1)
		log_info("the periods of %.48s are no times; a count here stands for %s of it",
			 name, number_count(period).text);
	if (has_threads && !samples->has_pids)
		log_info(
			"the input has no process ids, so each thread stands for a process; \"perf script -F +pid\" prints them");
	profile->target = profile_add_string(profile, target);
	profile_count(profile, COUNTER_IMPORTED, (u64)event->samples);
	set_span(samples, profile);
	add_samples(samples, event, profile);
	return 0;
}
