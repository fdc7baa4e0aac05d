#include "cli/record/progress.h"

#include <string.h>
#include <sys/ioctl.h>

#include "cli/print/number.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define BAR_WIDTH 24
#define SUMMARY_THREADS 8
#define FEW_NAMED 0.9
#define FEW_SAMPLES 10
#define DISTORTING_SHARE 0.1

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

struct thread_total {
	u64 tid, start_ns;
	u32 latest; /* its entry in the profile */
	double samples;
};

static int busiest_first(const void *left, const void *right)
{
	const struct thread_total *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->tid, b->tid);
}

static void print_threads(const struct profile *profile, double all_samples)
{
	AUTO_POOL struct pool totals = POOL_KEYED(struct thread_total, latest);

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		const struct profile_thread *thread = profile_thread(profile, sample->thread);

		if (!sample->thread)
			continue;

		struct thread_total *total = pool_get(
			&totals, &(struct thread_total){ thread->tid, thread->start_ns, 0, 0 });

		total->latest = MAX(total->latest, sample->thread);
		total->samples += sample->count;
	}
	if (!totals.count)
		return;
	qsort(totals.items, totals.count, totals.item_size, busiest_first);

	fprintf(stderr, "%9s %6s %8s  %s\n", "SAMPLES", "SHARE", "TID", "THREAD (PROCESS)");
	for (u32 i = 0; i < MIN(totals.count, SUMMARY_THREADS); i++) {
		const struct thread_total *total = pool_at(&totals, i);
		const struct profile_thread *thread = profile_thread(profile, total->latest);
		AUTO_FREE char *names = xasprintf("%s (%s)", profile_string(profile, thread->name),
						  profile_string(profile, thread->process));

		text_make_printable(names);
		fprintf(stderr, "%9.0f %5.1f%% %8llu  %s\n", total->samples,
			100 * total->samples / MAX(all_samples, 1), total->tid, names);
	}
	if (totals.count > SUMMARY_THREADS)
		fprintf(stderr, "%26s and %u more; \"thprofctl threads\" lists them\n", "",
			totals.count - SUMMARY_THREADS);
}

static void warn_of_losses(const struct profile *profile)
{
	for (u32 i = 0; i < profile->counters.count; i++) {
		const struct profile_counter *counter = profile_counter(profile, i);
		const char *name = profile_string(profile, counter->name);

		if (text_starts_with(name, COUNTER_LOST))
			log_warning(
				"%llu of %llu samples were lost (%s), and stand under " MARKER_LOST
				"; thprofd could not keep up, so try a lower -F",
				counter->value, profile_counter_sum(profile, COUNTER_TAKEN),
				name + strlen(COUNTER_LOST));
	}
}

static void warn_of_distortion(double probing, double running)
{
	if (probing >= FEW_SAMPLES && probing > DISTORTING_SHARE * running)
		log_warning(
			"probes took %.0f%% of the CPU time, which distorts the profile but not the counts; count functions that are called less often",
			100 * probing / running);
}

void summary_print(const struct totals *totals, const char *file_name)
{
	const struct profile *profile = totals->sums;
	struct profile_quality quality = totals->quality;
	double taken = quality.delivered + quality.lost;

	if (!profile_counter_sum(profile, COUNTER_TAKEN)) {
		log_info(
			"no CPU samples in %.1f s: the target hardly ran (--wall shows why); wrote %s",
			seconds_recorded(profile), file_name);
		return;
	}
	print_threads(profile, taken);
	warn_of_losses(profile);
	warn_of_distortion(totals->probing, totals->running);
	advice_print(&totals->advice);
	log_info("wrote %s: %.0f samples in %.1f s; %s whole, %s named, %.0f lost%s", file_name,
		 taken, seconds_recorded(profile),
		 number_percent_down(quality.whole, quality.delivered).text,
		 number_percent_down(quality.named, quality.delivered).text, quality.lost,
		 quality.named < FEW_NAMED * quality.delivered
			 ? "; \"thprofctl report --modules\" lists what lacks symbols"
			 : "");
}
