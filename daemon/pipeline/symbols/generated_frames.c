#include "daemon/pipeline/symbols/generated_frames.h"

#include "daemon/pipeline/symbols/plain_functions.h"
#include "daemon/runtimes/table.h"
#include "lib/base/text.h"

#define ANONYMOUS_NAME "[anonymous]"
#define GENERATED_NAME "[generated code]"
#define JIT_NAME "[jit]"
#define TRAMPOLINE_PREFIX "py::"

static bool is_in_interpreter(const struct modules *modules, const struct raw_stack *user, size_t i)
{
	const struct module *module =
		i < user->count ? modules_find(modules, frame_file(user->frames[i])) : NULL;

	return module && module->binary->flags & MODULE_INTERPRETER;
}

/* It has no address, so that all such code adds up. */
static struct profile_frame labelled_frame(struct profile *profile, enum frame_label label)
{
	u32 module = add_plain_module(profile, JIT_NAME, MODULE_NO_UNWIND);
	bool is_regexp = label == LABEL_REGEXP;

	/* A module of WebAssembly has functions, whose names are missing. */
	return (struct profile_frame){ .function = add_function(profile, module,
								is_regexp ? "[regexp]" : "[wasm]",
								FUNCTION_JIT, is_regexp) };
}

u32 generated_frame(struct profile *profile, const struct modules *modules,
		    const struct raw_stack *user, size_t i)
{
	const struct perf_maps *maps = modules_runtimes(modules)->perf_maps;
	struct profile_frame frame = { .address = frame_offset(user->frames[i]) };
	const char *name = runtime_name_generated_code(maps, &user->runtime, frame.address);
	/* A trampoline of Python's -X perf would only say again what the Python frame says. */
	bool is_trampoline = name ? text_starts_with(name, TRAMPOLINE_PREFIX)
				  : is_in_interpreter(modules, user, i - 1);
	u32 flags =
		is_trampoline && is_in_interpreter(modules, user, i + 1) ? MODULE_INTERPRETER : 0;

	if (user->runtime.flags & RUNTIME_UNKNOWN_VM)
		flags |= MODULE_UNKNOWN_JVM;
	if (name)
		frame.function = add_function(
			profile, add_plain_module(profile, JIT_NAME, flags | MODULE_NO_UNWIND),
			name, FUNCTION_JIT, true);
	else if (FRAME_LABEL(user->frames[i]))
		frame = labelled_frame(profile, FRAME_LABEL(user->frames[i]));
	else
		frame.function = add_nameless(
			profile, ANONYMOUS_NAME,
			flags | (perf_maps_exist(maps, &user->runtime) ? 0 : MODULE_NO_PERF_MAP));
	return profile_add_frame(profile, &frame);
}

u32 generated_code_function(struct profile *profile)
{
	return add_function(profile, add_plain_module(profile, GENERATED_NAME, MODULE_INTERPRETER),
			    GENERATED_NAME, FUNCTION_NATIVE, false);
}
