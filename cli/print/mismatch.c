#include "cli/print/mismatch.h"

#include <math.h>

#include "cli/print/number.h"
#include "lib/base/text.h"

#define NOTABLE_FREED_SHARE 0.1
#define BRIEF_RUN_NS (50.0 * NS_PER_US)

static char *describe_cause(const struct self_check *check, const struct profile *profile,
			    const struct thread_time *time)
{
	bool too_little = time->running_ns < time->cpu_ns;
	u64 throttled = profile_counter_sum(profile, COUNTER_THROTTLED);

	if (too_little && !throttled && !profile_is_wall(profile) &&
	    time->cpu_ns < time->runs * BRIEF_RUN_NS)
		return xstrdup(
			"the runs are so brief that much of the kernel's figure is the cost of waking a CPU, which no sample sees; --wall includes it");
	if (profile_is_wall(profile))
		return xstrdup(
			"probably some of the scheduler's events did not reach thprof, so record again");
	if (throttled && too_little)
		return xasprintf(
			"the kernel throttled the sampling %llu times, so lower -F or raise kernel.perf_event_max_sample_rate",
			throttled);
	if (check->result == CHECK_THREADS_DIFFER)
		return xstrdup(
			"probably work was in step with the sampling timer, or was in the target for only a part of the time, so record again");
	return xstrdup(
		too_little
			? "probably the sampling timer was held up (interrupts off, a paused virtual CPU) or was in step with the work, so record again"
			: "probably work was in step with the sampling timer, or interrupts took the time, so record again");
}

static char *describe_size(const struct profile *profile, double running_ns, double cpu_ns)
{
	AUTO_FREE char *share =
		cpu_ns > 0 ? xasprintf(" (%+.0f%%)", 100 * (running_ns - cpu_ns) / cpu_ns)
			   : xstrdup("");

	return xasprintf("%s time of %s differs from the kernel's CPU time of %s%s",
			 profile_is_wall(profile) ? "running" : "sampled",
			 number_time(running_ns).text, number_time(cpu_ns).text, share);
}

static char *describe_growth(const struct growth_check *check)
{
	return xasprintf(
		"the sampled growth of %s differs from the kernel's count of %s; %s",
		number_bytes(check->sampled).text, number_bytes(check->grown).text,
		check->sampled < check->grown
			? "the rest was mapped from outside the target, as when khugepaged fills up huge pages"
			: "probably a process was in the target for only a part of the time");
}

static char *describe_release(const struct growth_check *check, double exited)
{
	double least = NOTABLE_FREED_SHARE / 2 * check->grown;

	if (exited < least)
		return xasprintf("%s was freed meanwhile", number_bytes(check->freed).text);
	if (check->freed < least)
		return xasprintf("%s went back as processes exited or called exec",
				 number_bytes(check->exited).text);
	return xasprintf(
		"%s was freed meanwhile and %s went back as processes exited or called exec",
		number_bytes(check->freed).text, number_bytes(check->exited).text);
}

/* What children inherit is in no sum of growth, so only the RSS itself gives the net change. */
static char *describe_net(const struct growth_check *check, double exited)
{
	double change =
		check->at_end ? check->at_end - check->at_start : check->grown - check->freed;

	if (!check->knows_exits)
		return xstrdup("");
	if (check->at_end && !change)
		return xasprintf(", and resident memory ended as it began, at %s",
				 number_bytes(check->at_end).text);
	if (check->at_end)
		return xasprintf(", and resident memory %s by %s in all, to %s",
				 change < 0 ? "shrank" : "grew", number_bytes(fabs(change)).text,
				 number_bytes(check->at_end).text);
	if (exited >= NOTABLE_FREED_SHARE / 2 * check->grown)
		return xasprintf(", at most %s at once", number_bytes(check->largest_exit).text);
	return xasprintf(", so resident memory had %s by %s when the target ended",
			 change < 0 ? "shrunk" : "grown", number_bytes(fabs(change)).text);
}

char *freeing_describe(const struct growth_check *check)
{
	/* That a program's memory goes when the program ends is no news. */
	double exited = check->exited - (check->at_end ? 0 : check->largest_exit);

	if (!check->is_known || check->freed + exited < NOTABLE_FREED_SHARE * check->grown)
		return NULL;

	AUTO_FREE char *release = describe_release(check, exited);
	AUTO_FREE char *net = describe_net(check, exited);

	return xasprintf(
		"in the whole recording, %s%s; the stacks show who first touched pages, not who keeps them",
		release, net);
}

char *mismatch_describe(const struct self_check *check, const struct profile *profile)
{
	u64 throttled = profile_counter_sum(profile, COUNTER_THROTTLED);

	if (check->growth.differs)
		return describe_growth(&check->growth);
	/* The history has too few samples for the check to show it, or no accounting. */
	if (throttled && !profile->is_partial &&
	    (check->result == CHECK_NOT_POSSIBLE || profile_counter_sum(profile, COUNTER_SWEPT)))
		return xasprintf(
			"samples are missing: the kernel throttled the sampling %llu times, so raise kernel.perf_event_max_sample_rate",
			throttled);
	if (check->result < CHECK_THREADS_DIFFER)
		return NULL;

	bool in_total = check->result == CHECK_TOTAL_DIFFERS;
	const struct thread_time *time = in_total ? &check->total : &check->worst;
	AUTO_FREE char *size = describe_size(profile, time->running_ns, time->cpu_ns);
	AUTO_FREE char *cause = describe_cause(check, profile, time);

	if (in_total)
		return xasprintf("the %s; %s", size, cause);

	AUTO_FREE char *others =
		check->threads_differing > 1
			? xasprintf(", as for %u more", check->threads_differing - 1)
			: xstrdup("");
	char *text = xasprintf("for thread %llu, %s, the %s%s; %s", check->worst.tid,
			       check->worst.label, size, others, cause);

	text_make_printable(text);
	return text;
}
