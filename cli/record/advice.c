#include "cli/record/advice.h"

#include <fnmatch.h>

#include "lib/base/log.h"

static const struct {
	const char *modules[3];
	const char *advice;
} compilers[] = {
	{ { "node", "nodejs", "libnode.so*" },
	  "Node.js has no perf map, so its functions have no names; start it with --perf-basic-prof --interpreted-frames-native-stack" },
	{ { "libjvm.so" },
	  "the JVM has no perf map, so its methods have no names; start it with -XX:+PreserveFramePointer, and run \"jcmd PID Compiler.perfmap\" before you record" },
};

#define LACKS_MAP (1U << ARRAY_SIZE(compilers))

struct process_marks {
	u32 pid;
	u32 marks; /* a bit for each of the compilers, and LACKS_MAP */
};

static u32 marks_of(const struct profile *profile, const struct profile_module *module)
{
	u32 marks = module->flags & MODULE_NO_PERF_MAP ? LACKS_MAP : 0;

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++)
		for (size_t j = 0; j < ARRAY_SIZE(compilers[i].modules) && compilers[i].modules[j];
		     j++)
			if (fnmatch(compilers[i].modules[j], profile_string(profile, module->name),
				    0) == 0)
				marks |= 1U << i;
	return marks;
}

/* A bit for each compiler that is in a process which lacks a map. */
static u32 compilers_without_map(const struct profile *profile)
{
	AUTO_FREE u32 *by_module = xcalloc(profile->modules.count, sizeof(u32));
	AUTO_FREE u32 *by_stack = xcalloc(profile->stacks.count, sizeof(u32));
	AUTO_POOL struct pool processes = POOL_KEYED(struct process_marks, marks);
	u32 found = 0;

	for (u32 id = 1; id < profile->modules.count; id++)
		by_module[id] = marks_of(profile, profile_module(profile, id));
	for (u32 id = 1; id < profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(profile, id);
		u32 function = profile_frame(profile, stack->frame)->function;

		by_stack[id] = by_stack[stack->parent] |
			       by_module[profile_function(profile, function)->module];
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct process_marks *process =
			pool_get(&processes, &profile_thread(profile, sample->thread)->pid);

		process->marks |= by_stack[sample->stack];
		if (process->marks & LACKS_MAP)
			found |= process->marks;
	}
	return found;
}

void advise_on_runtimes(const struct profile *profile)
{
	u32 lacking = compilers_without_map(profile);

	for (u32 id = 1; id < profile->modules.count; id++)
		if (profile_module(profile, id)->flags & MODULE_UNKNOWN_PYTHON)
			log_warning(
				"%s is no standard build of CPython 3.10 to 3.13, so its stacks have only native frames",
				profile_string(profile, profile_module(profile, id)->path));
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++)
		if (lacking >> i & 1)
			log_warning("%s", compilers[i].advice);
}
