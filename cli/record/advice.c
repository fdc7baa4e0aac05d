#include "cli/record/advice.h"

#include "lib/base/log.h"

#define FEW_SAMPLES 50

void advice_init(struct advice *advice)
{
	*advice = (struct advice){};
	unread_runtimes_init(&advice->unread);
}

void advice_release(struct advice *advice)
{
	unread_runtimes_release(&advice->unread);
}

/*
 * A compiled Java method has no line where the JVM has noted nothing of what it has inlined. Many
 * have a little of that, in their prologues, so only the one with the most counts.
 */
static void note_java_loops(struct advice *advice, const struct profile *profile)
{
	AUTO_FREE double *without_line = xcalloc(profile->functions.count, sizeof(double));
	double most = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		const struct profile_frame *frame =
			profile_frame(profile, profile_stack(profile, sample->stack)->frame);
		const struct profile_function *function =
			profile_function(profile, frame->function);

		if (function->kind != FUNCTION_JAVA)
			continue;
		advice->in_java += sample->count;
		if (function->file && !frame->line)
			without_line[frame->function] += sample->count;
		most = MAX(most, without_line[frame->function]);
	}
	advice->without_line += most;
}

void advice_note(struct advice *advice, const struct profile *profile)
{
	note_java_loops(advice, profile);
	unread_runtimes_note(&advice->unread, profile);
	for (u32 id = 1; id < profile->modules.count; id++)
		advice->has_unknown_jvm |=
			!!(profile_module(profile, id)->flags & MODULE_UNKNOWN_JVM);
}

void advice_print(const struct advice *advice)
{
	unread_runtimes_print(&advice->unread);
	if (advice->without_line > MAX(FEW_SAMPLES, advice->in_java / 2))
		log_warning(
			"for %.0f%% of the samples in Java code the JVM has not noted which inlined method they are in, so they count for its caller; -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints has it do so",
			100 * advice->without_line / advice->in_java);
	if (advice->has_unknown_jvm)
		log_warning(
			"a JVM is no HotSpot whose layout thprof knows, so its Java frames are [truncated] unless it keeps frame pointers, and unnamed unless it writes a perf map");
}
