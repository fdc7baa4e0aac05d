#include "cli/record/progress.h"

#include <string.h>
#include <sys/ioctl.h>

#include "cli/print/mismatch.h"
#include "cli/print/number.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define BAR_WIDTH 24
#define SUMMARY_THREADS 8
#define FEW_NAMED 0.9
#define FEW_SAMPLES 10
#define DISTORTING_SHARE 0.1
#define BUSY_SHARE 0.05
/* A parent that uses less of a CPU than this probably leaves the work to its children. */
#define PARENT_SHARE 0.1

#define BUSY_NS (20.0 * NS_PER_MS)

static bool drawn;

static double seconds_recorded(const struct profile *profile)
{
	return (double)(profile->end_ns - profile->start_ns) / NS_PER_SEC;
}

void progress_draw(const struct profile *profile, u64 duration_ns)
{
	double elapsed = seconds_recorded(profile), total = (double)duration_ns / NS_PER_SEC;
	u64 samples = profile_counter_sum(profile, COUNTER_TAKEN);
	struct winsize size = {};
	char bar[BAR_WIDTH + 1] = "", line[160];

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 ||
	    strcmp(getenv("TERM") ?: "", "dumb") == 0)
		return;
	for (int i = 0; i < BAR_WIDTH; i++)
		bar[i] = i * total < elapsed * BAR_WIDTH ? '#' : '-';
	if (duration_ns)
		snprintf(line, sizeof(line), "[%s] %.1f of %g s, %llu samples; Ctrl-C stops", bar,
			 elapsed, total, samples);
	else
		snprintf(line, sizeof(line), "%.1f s, %llu samples; Ctrl-C stops", elapsed,
			 samples);
	fprintf(stderr, "\r%.*s\033[K", (size.ws_col ?: 80) - 1, line);
	drawn = true;
}

void progress_clear(void)
{
	if (drawn)
		fputs("\r\033[K", stderr);
	drawn = false;
}

static int busiest_first(const void *left, const void *right)
{
	const struct thread_time *a = left, *b = right;

	return COMPARE(b->running_ns, a->running_ns) ?: COMPARE(b->samples, a->samples) ?: COMPARE(a->tid, b->tid);
}

static void print_thread(const struct totals *totals, const struct thread_time *time, double all)
{
	const char *function = hottest_function(&totals->hottest, time);
	AUTO_FREE char *label =
		profile_is_wall(totals->sums)
			? xasprintf("%s: ran %s%s%s", time->label,
				    number_time(time->running_ns).text,
				    *function ? "; hottest function " : "", function)
			: xstrdup(time->label);

	text_make_printable(label);
	if (profile_is_memory(totals->sums))
		fprintf(stderr, "%9s %5.1f%%", number_bytes(time->running_ns).text,
			100 * time->running_ns / MAX(all, 1));
	else
		fprintf(stderr, "%9.0f %5.1f%%", time->samples, 100 * time->samples / MAX(all, 1));
	fprintf(stderr, " %8llu  %s\n", time->tid, label);
}

/* `all` is the bytes of a memory recording, and the samples of any other. */
static void print_threads(const struct totals *totals, double all)
{
	const struct thread_times *times = &totals->threads;
	VECTOR(struct thread_time) sampled = {};

	for (u32 id = 0; id < times->threads.count; id++) {
		const struct thread_time *time = pool_at(&times->threads, id);

		if (time->samples > 0)
			VECTOR_PUSH(&sampled, *time);
	}
	VECTOR_SORT(&sampled, busiest_first);
	if (sampled.count)
		fprintf(stderr, "%9s %6s %8s  %s\n",
			profile_is_memory(totals->sums) ? "GROWN" : "SAMPLES", "SHARE", "TID",
			"THREAD (PROCESS)");
	for (size_t i = 0; i < MIN(sampled.count, SUMMARY_THREADS); i++)
		print_thread(totals, &sampled.items[i], all);
	if (sampled.count > SUMMARY_THREADS)
		fprintf(stderr, "%26s and %s%zu more; \"thprofctl threads\" lists them\n", "",
			times->dropped.samples > 0 ? "over " : "", sampled.count - SUMMARY_THREADS);
	free(sampled.items);
}

static const char *explain_loss(const struct profile *profile, const char *reason)
{
	if (strcmp(reason, "slow_client") == 0)
		return "thprofctl was suspended, or its output was too slow";
	if (strcmp(reason, "backlog") == 0 || strcmp(reason, "unfinished") == 0)
		return "thprofd was waiting for binaries to be read";
	return profile_is_memory(profile) ? "thprofd could not keep up"
					  : "thprofd could not keep up, so try a lower -F";
}

/* The counters count stacks, of which a wall recording has fewer than samples: they only rank. */
static void warn_of_losses(const struct profile *profile, struct profile_quality quality)
{
	const struct profile_counter *most = NULL;

	for (u32 i = 0; i < profile->counters.count; i++) {
		const struct profile_counter *counter = profile_counter(profile, i);

		if (text_starts_with(profile_string(profile, counter->name), COUNTER_LOST) &&
		    (!most || counter->value > most->value))
			most = counter;
	}
	if (!most || quality.lost == 0)
		return;

	const char *reason = profile_string(profile, most->name) + strlen(COUNTER_LOST);

	log_warning("%.0f of %.0f samples were lost (%s%s), and stand under " MARKER_LOST "; %s",
		    quality.lost, quality.delivered + quality.lost,
		    most->value < profile_counter_sum(profile, COUNTER_LOST) ? "mostly " : "",
		    reason, explain_loss(profile, reason));
}

static void warn_of_distortion(double probing, double running)
{
	if (probing >= FEW_SAMPLES && probing > DISTORTING_SHARE * running)
		log_warning(
			"probes took %.0f%% of the CPU time, which distorts the profile but not the counts; count functions that are called less often",
			100 * probing / running);
}

static bool was_busy(const struct self_check *check, const struct profile *profile)
{
	return check->total.cpu_ns > BUSY_SHARE * (double)(profile->end_ns - profile->start_ns) &&
	       check->total.cpu_ns > BUSY_NS;
}

static const char *explain_no_samples(const struct self_check *check, const struct totals *totals)
{
	if (was_busy(check, totals->sums))
		return "the target ran, but too briefly for this rate (raise -F)";
	if (totals->began_empty && !totals->threads.has_usage)
		return geteuid() ? "the target had no thread that you may see (root sees all)"
				 : "the target had no thread";
	return totals->children_left_out ? "the target itself hardly ran"
					 : "the target hardly ran (--wall shows why)";
}

/* A server's first process mostly just waits for its workers. */
static void point_to_children(const struct self_check *check, const struct totals *totals)
{
	const struct profile *profile = totals->sums;
	u64 count = totals->children_left_out;

	if (count &&
	    check->total.cpu_ns < PARENT_SHARE * (double)(profile->end_ns - profile->start_ns))
		log_info("the target has %llu child process%s; add --children to record %s too",
			 count, count == 1 ? "" : "es", count == 1 ? "it" : "them");
}

void summary_print(const struct totals *totals, const char *file_name)
{
	const struct profile *profile = totals->sums;
	struct profile_quality quality = totals->quality;
	double taken = quality.delivered + quality.lost;
	struct self_check check = self_check(&totals->threads, profile);
	AUTO_FREE char *mismatch = mismatch_describe(&check, profile);
	AUTO_FREE char *freeing = freeing_describe(&check.growth);
	AUTO_FREE char *bytes =
		profile_is_memory(profile)
			? xasprintf("%s in ", number_bytes(check.growth.sampled).text)
			: NULL;

	if (freeing)
		log_info("%s", freeing);
	if (!profile_counter_sum(profile, COUNTER_TAKEN) && profile_is_memory(profile)) {
		log_info("no samples in %.1f s: %s; wrote %s", seconds_recorded(profile),
			 mismatch ?: "no thread of the target made resident memory grow",
			 file_name);
		point_to_children(&check, totals);
		return;
	}
	if (!profile_counter_sum(profile, COUNTER_TAKEN)) {
		log_info("no CPU samples in %.1f s: %s; wrote %s", seconds_recorded(profile),
			 mismatch ?: explain_no_samples(&check, totals), file_name);
		point_to_children(&check, totals);
		return;
	}
	print_threads(totals, bytes ? check.growth.sampled : taken);
	warn_of_losses(profile, quality);
	warn_of_distortion(totals->probing, totals->running);
	advice_print(&totals->advice);
	point_to_children(&check, totals);

	AUTO_FREE char *symbols =
		missing_symbols_advice(&totals->missing_symbols, quality.delivered);

	if (symbols)
		log_info("%s", symbols);
	log_info("wrote %s: %s%.0f sample%s in %.1f s; %s whole, %s named, %.0f lost%s%s%s",
		 file_name, bytes ?: "", taken, taken == 1 ? "" : "s", seconds_recorded(profile),
		 number_percent_down(quality.whole, quality.delivered).text,
		 number_percent_down(quality.self_named, quality.delivered).text, quality.lost,
		 quality.self_named < FEW_NAMED * quality.delivered
			 ? "; \"thprofctl report --modules\" lists what lacks symbols"
			 : "",
		 mismatch ? "; but " : "", mismatch ?: "");
}
