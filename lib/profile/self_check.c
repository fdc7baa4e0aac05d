#include "lib/profile/self_check.h"

#include <math.h>

/* How often chance may make a healthy recording fail. */
#define FALSE_ALARM_RATE 0.001

/* A smaller difference changes no conclusion. */
#define LEAST_SHARE 0.05

/* The sampling of growth is off by less than this. */
#define LEAST_GROWTH_SHARE 0.1
#define LEAST_GROWTH_BYTES (256.0 * KIB)

/* A running thread's CPU time is as old as the last tick, and /proc/stat counts in this unit. */
#define TICK_NS (10.0 * NS_PER_MS)

/*
 * The kernel charges a thread for the time that its CPU takes to leave the idle state, which no
 * sample of that thread sees, and a sample that falls due in a context switch goes to the next one.
 */
#define SWITCH_NS (10.0 * NS_PER_US)

/* The end of an exit, when the thread has no id left. */
#define EXIT_NS (20.0 * NS_PER_US)

/* Of a thread's time, those two explain this much at most. */
#define MOST_SWITCHING_SHARE 0.25

/* Steal time falls unevenly: a thread may get a single pause, and this many times its share. */
#define PAUSE_NS (100.0 * NS_PER_MS)
#define STEAL_UNEVENNESS 3

/* What explains a difference, for one thread. */
struct allowance {
	double period_ns;
	bool is_measured; /* as in a wall recording: no chance plays a part */
	double either_way_ns, more_ns, less_ns;
	double steal_ns, steal_share;
	double threshold; /* for the deviance */
};

/*
 * Twice the log-likelihood ratio of a Poisson count, which is about the square of its distance in
 * standard deviations. Timers do better than that: an unbroken run is off by two samples at most.
 */
static double deviance(double got, double due, double runs)
{
	double poisson = 2 * ((got > 0 ? got * log(got / due) : 0) - (got - due));

	return poisson * MAX(1, due / (2 * runs));
}

/* `threads` have run on up to `cpus` at a time. */
static bool differs(const struct thread_time *time, const struct allowance *allowance,
		    double threads, double cpus)
{
	double difference = time->running_ns - time->cpu_ns;
	double longer_ns = MAX(time->running_ns, time->cpu_ns);
	double stolen_ns = MIN(cpus * allowance->steal_ns,
			       PAUSE_NS + STEAL_UNEVENNESS * allowance->steal_share * longer_ns);
	double explained = stolen_ns +
			   MIN(time->runs * SWITCH_NS + threads * EXIT_NS,
			       MOST_SWITCHING_SHARE * time->cpu_ns) +
			   cpus * allowance->either_way_ns +
			   (difference > 0 ? cpus * allowance->more_ns
					   : allowance->less_ns + time->unknown_ns);

	if (fabs(difference) <= explained + LEAST_SHARE * longer_ns)
		return false;
	return allowance->is_measured ||
	       deviance(time->running_ns / allowance->period_ns,
			(time->cpu_ns + copysign(explained, difference)) / allowance->period_ns,
			time->runs + threads) > allowance->threshold;
}

static double gap(const struct thread_time *time)
{
	return fabs(time->running_ns - time->cpu_ns);
}

struct growth_check growth_by_kernel(const struct profile *profile)
{
	struct growth_check check = {
		.grown = (double)profile_counter_sum(profile, COUNTER_RSS_GROWN),
		.freed = (double)profile_counter_sum(profile, COUNTER_RSS_FREED),
		.exited = (double)profile_counter_sum(profile, COUNTER_RSS_EXITED),
		.largest_exit = (double)profile_counter_sum(profile, COUNTER_RSS_LARGEST_EXIT),
		.at_start = (double)profile_counter_sum(profile, COUNTER_RSS_START),
		.at_end = (double)profile_counter_sum(profile, COUNTER_RSS_END),
	};

	check.is_known = check.grown + check.freed > 0;
	check.knows_exits = check.exited + check.at_start + check.at_end > 0;
	return check;
}

static struct growth_check check_growth(const struct thread_times *times,
					const struct profile *profile)
{
	struct growth_check check = growth_by_kernel(profile);

	check.sampled = times->dropped.running_ns + times->unnamed.running_ns;
	for (u32 id = 0; id < times->threads.count; id++)
		check.sampled += ((struct thread_time *)pool_at(&times->threads, id))->running_ns;
	check.differs =
		check.is_known && !profile->is_partial &&
		fabs(check.sampled - check.grown) >
			LEAST_GROWTH_SHARE * MAX(check.sampled, check.grown) + LEAST_GROWTH_BYTES;
	return check;
}

struct self_check self_check(const struct thread_times *times, const struct profile *profile)
{
	if (profile_is_memory(profile))
		return (struct self_check){ .growth = check_growth(times, profile) };
	if (!times->has_usage || profile->is_partial || !profile->period_ns ||
	    profile_counter_sum(profile, COUNTER_THINNED) ||
	    profile_counter_sum(profile, COUNTER_SUMMARIZED) ||
	    profile->end_ns <= profile->start_ns)
		return (struct self_check){ .result = CHECK_NOT_POSSIBLE };

	struct self_check check = { .result = CHECK_AGREES };
	struct thread_time total = times->dropped;
	double steal_ns = (double)profile_counter_sum(profile, COUNTER_STEAL);
	struct allowance allowance = {
		.period_ns = (double)profile->period_ns,
		.is_measured =
			profile_is_wall(profile) && !profile_counter_sum(profile, COUNTER_SWEPT),
		.either_way_ns = TICK_NS + (double)profile_counter_sum(profile, COUNTER_USAGE_LAG) +
				 times->most_dropped_ns,
		.more_ns = (double)profile_counter_sum(profile, COUNTER_INTERRUPTS) +
			   times->unnamed.cpu_ns,
		.less_ns = times->unnamed.running_ns + times->unnamed.unknown_ns,
		.steal_ns = steal_ns,
		.steal_share = steal_ns / (double)(profile_counter_sum(profile, COUNTER_BUSY)
							   ?: profile->end_ns - profile->start_ns),
		.threshold = 2 * log(2 * (times->threads.count + 1.0) / FALSE_ALARM_RATE),
	};

	for (u32 id = 0; id < times->threads.count; id++) {
		const struct thread_time *time = pool_at(&times->threads, id);

		if (!time->tid) /* the idle task has no accounting */
			continue;
		thread_time_add(&total, time);
		if (!differs(time, &allowance, 1, 1))
			continue;
		check.result = CHECK_THREADS_DIFFER;
		check.threads_differing++;
		if (gap(time) > gap(&check.worst))
			check.worst = *time;
	}

	double cpus = ceil(MAX(total.cpu_ns, 1) / (double)(profile->end_ns - profile->start_ns));

	if (differs(&total, &allowance, (double)(times->threads.count + times->dropped_count),
		    cpus))
		check.result = CHECK_TOTAL_DIFFERS;
	check.total = total;
	return check;
}
