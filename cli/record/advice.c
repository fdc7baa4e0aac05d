#include "cli/record/advice.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/log.h"

static const struct {
	const char *modules[3];
	const char *advice;
} compilers[] = {
	{ { "node", "nodejs", "libnode.so*" },
	  "Node.js has no perf map, so its functions have no names; start it with --perf-basic-prof --interpreted-frames-native-stack" },
};

#define FEW_SAMPLES 50
#define LACKS_MAP (1U << ARRAY_SIZE(compilers))
#define NEEDS_NO_MAP (LACKS_MAP << 1) /* it has a Node.js that thprof reads */

struct process_marks {
	u32 pid;
	u32 marks; /* a bit for each of the compilers, and those two */
};

static u32 marks_of(const struct profile *profile, const struct profile_module *module)
{
	u32 marks = module->flags & MODULE_NO_PERF_MAP ? LACKS_MAP : 0;

	if (module->flags & MODULE_OWN_THREADS)
		return NEEDS_NO_MAP;
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++)
		for (size_t j = 0; j < ARRAY_SIZE(compilers[i].modules) && compilers[i].modules[j];
		     j++)
			if (fnmatch(compilers[i].modules[j], profile_string(profile, module->name),
				    0) == 0)
				marks |= 1U << i;
	return marks;
}

void advice_init(struct advice *advice)
{
	*advice = (struct advice){ .processes = POOL_KEYED(struct process_marks, marks) };
	unread_runtimes_init(&advice->unread);
}

void advice_release(struct advice *advice)
{
	pool_release(&advice->processes);
	unread_runtimes_release(&advice->unread);
}

static void note_compilers(struct advice *advice, const struct profile *profile)
{
	AUTO_FREE u32 *by_module = xcalloc(profile->modules.count, sizeof(u32));
	u32 any = 0;

	for (u32 id = 1; id < profile->modules.count; id++) {
		by_module[id] = marks_of(profile, profile_module(profile, id));
		any |= by_module[id];
	}
	if (!any)
		return;

	AUTO_FREE u32 *by_stack = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(profile, id);
		u32 function = profile_frame(profile, stack->frame)->function;

		by_stack[id] = by_stack[stack->parent] |
			       by_module[profile_function(profile, function)->module];
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (!by_stack[sample->stack])
			continue;

		struct process_marks *process =
			pool_get(&advice->processes, &profile_thread(profile, sample->thread)->pid);

		process->marks |= by_stack[sample->stack];
		if ((process->marks & (LACKS_MAP | NEEDS_NO_MAP)) == LACKS_MAP)
			advice->lacking |= process->marks;
	}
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
	note_compilers(advice, profile);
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
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++)
		if (advice->lacking >> i & 1)
			log_warning("%s", compilers[i].advice);
}
