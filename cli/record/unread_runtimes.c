#include "cli/record/unread_runtimes.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/log.h"

/* A server that embeds Perl or Lua has it in the same file as all its own code, so functions tell.
 */
static const struct {
	const char *name;
	const char *modules, *functions; /* a glob, or NULL */
	const char *perf_map_switch;
} runtimes[] = {
	{ "Perl", NULL, "Perl_runops_*", NULL },
	{ "Lua", "?(lib)luajit*", "lua_@(pcall|pcallk|resume)", NULL },
	{ ".NET", "libcoreclr.so", NULL, "DOTNET_PerfMapEnabled=1" },
	{ "Erlang", "beam.*", NULL, "ERL_FLAGS=\"+JPperf true\"" },
};

#define NODE_SWITCH "--perf-basic-prof --interpreted-frames-native-stack"

#define HAS_PERF_MAP (1U << ARRAY_SIZE(runtimes))

/* Of all samples, for a runtime's processes to be worth a word. */
#define LEAST_SHARE 0.01

struct process {
	u32 pid;
	u32 marks; /* a bit for each of the runtimes, and HAS_PERF_MAP */
	double samples;
};

void unread_runtimes_init(struct unread_runtimes *unread)
{
	*unread = (struct unread_runtimes){ .processes = POOL_KEYED(struct process, marks) };
}

void unread_runtimes_release(struct unread_runtimes *unread)
{
	pool_release(&unread->processes);
	string_pool_release(&unread->warnings);
}

static bool matches(const char *glob, const char *name)
{
	return glob && fnmatch(glob, name, FNM_EXTMATCH) == 0;
}

static u32 module_marks(const struct profile *profile, const struct profile_module *module)
{
	u32 marks = 0;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		marks |= (u32)matches(runtimes[i].modules, profile_string(profile, module->name))
			 << i;
	return marks;
}

static u32 function_marks(const struct profile *profile, const struct profile_function *function)
{
	u32 marks = function->kind == FUNCTION_JIT ? HAS_PERF_MAP : 0;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes) && function->kind == FUNCTION_NATIVE; i++)
		marks |=
			(u32)matches(runtimes[i].functions, profile_string(profile, function->name))
			<< i;
	return marks;
}

static void note_processes(struct unread_runtimes *unread, const struct profile *profile)
{
	AUTO_FREE u32 *by_module = xcalloc(profile->modules.count, sizeof(u32));
	AUTO_FREE u32 *by_function = xcalloc(profile->functions.count, sizeof(u32));
	AUTO_FREE u32 *by_stack = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->modules.count; id++)
		by_module[id] = module_marks(profile, profile_module(profile, id));
	for (u32 id = 1; id < profile->functions.count; id++)
		by_function[id] = by_module[profile_function(profile, id)->module] |
				  function_marks(profile, profile_function(profile, id));
	for (u32 id = 1; id < profile->stacks.count; id++)
		by_stack[id] = by_stack[profile_stack(profile, id)->parent] |
			       by_function[stack_function(profile, id)];
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		u32 pid = profile_thread(profile, sample->thread)->pid;

		unread->samples += sample->count;
		if (!by_stack[sample->stack] && pool_find(&unread->processes, &pid) == POOL_NONE)
			continue;

		struct process *process = pool_get(&unread->processes, &pid);

		process->marks |= by_stack[sample->stack];
		process->samples += sample->count;
	}
}

static void note_unknown_version(struct unread_runtimes *unread, const char *path, const char *name)
{
	AUTO_FREE char *text = xasprintf(
		"%s is a build of %s that thprof cannot read, so its stacks have only native frames%s",
		path, name,
		strcmp(name, "Node.js") == 0 ? ", unless it is started with " NODE_SWITCH : "");

	string_pool_intern(&unread->warnings, text, strlen(text));
}

void unread_runtimes_note(struct unread_runtimes *unread, const struct profile *profile)
{
	note_processes(unread, profile);
	for (u32 id = 1; id < profile->modules.count; id++) {
		const struct profile_module *module = profile_module(profile, id);

		if (module->unknown_runtime)
			note_unknown_version(unread, profile_string(profile, module->path),
					     profile_string(profile, module->unknown_runtime));
	}
}

static double samples_without_map(const struct unread_runtimes *unread, size_t runtime)
{
	double samples = 0;

	for (u32 id = 0; id < unread->processes.count; id++) {
		const struct process *process = pool_at(&unread->processes, id);

		if (process->marks >> runtime & 1 && !(process->marks & HAS_PERF_MAP))
			samples += process->samples;
	}
	return samples;
}

void unread_runtimes_print(const struct unread_runtimes *unread)
{
	for (size_t i = 0; i < unread->warnings.strings.count; i++)
		log_warning("%s", unread->warnings.strings.items[i]);
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		if (samples_without_map(unread, i) <= LEAST_SHARE * unread->samples)
			continue;
		if (runtimes[i].perf_map_switch)
			log_warning(
				"thprof does not read the frames of %s; start it with %s, and a perf map gives them names",
				runtimes[i].name, runtimes[i].perf_map_switch);
		else
			log_warning(
				"thprof does not read the frames of %s, so the stacks show its interpreter and not the script",
				runtimes[i].name);
	}
}
