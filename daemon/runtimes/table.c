#include "daemon/runtimes/table.h"

#include <string.h>

#include "daemon/runtimes/go/go.h"
#include "daemon/runtimes/hotspot/hotspot.h"
#include "daemon/runtimes/python/python.h"

static const struct runtime table[] = {
	{
		.id = RUNTIME_PYTHON,
		.kind = FUNCTION_PYTHON,
		.clue = "_PyEval_EvalFrameDefault",
		.recognise = python_identify,
		.add_frames = python_add_frames,
		.decode_name = python_decode_string,
		.futex_use = python_futex_use,
	},
	{
		.id = RUNTIME_HOTSPOT,
		.kind = FUNCTION_JAVA,
		.clue = "_CreateJavaVM",
		.recognise = hotspot_identify,
		.add_frames = hotspot_add_frames,
		.decode_name = hotspot_decode_name,
		.futex_use = hotspot_futex_use,
	},
	{ .open_function_table = go_open_function_table },
	{ .kind = FUNCTION_JIT, .name_generated_code = perf_maps_find },
};

#define FOR_EACH_ROW(row)                                                                          \
	for (const struct runtime *row = table; row < table + ARRAY_SIZE(table); row++)

static struct function_table *open_function_table(const struct elf_file *file)
{
	struct function_table *functions = NULL;

	FOR_EACH_ROW (runtime)
		if (!functions && runtime->open_function_table)
			functions = runtime->open_function_table(file);
	return functions;
}

static void recognise(const struct elf_file *file, struct binary *binary)
{
	const struct buffer *names = &binary->symbols.names;

	FOR_EACH_ROW (runtime)
		if (!binary->runtime.id && runtime->clue &&
		    memmem(names->data, names->size, runtime->clue, strlen(runtime->clue) + 1))
			runtime->recognise(file, binary);
}

struct runtime_file runtime_in_file(const struct elf_file *file)
{
	struct binary binary = {};

	FOR_EACH_ROW (runtime)
		if (file && file->code.count && !binary.runtime.id && runtime->recognise)
			runtime->recognise(file, &binary);
	return binary.runtime;
}

const struct runtime_hooks runtime_hooks = { open_function_table, recognise };

const struct runtime *runtime_with_id(u32 id)
{
	FOR_EACH_ROW (runtime)
		if (runtime->add_frames && runtime->id == id)
			return runtime;
	return NULL;
}

const char *runtime_name_generated_code(const struct perf_maps *maps,
					const struct runtime_part *process, u64 address)
{
	const char *name = NULL;

	FOR_EACH_ROW (runtime)
		if (!name && runtime->name_generated_code)
			name = runtime->name_generated_code(maps, process, address);
	return name;
}

enum wait_reason runtime_futex_use(enum function_kind kind, const struct profile *profile,
				   u32 stack, enum wait_reason use)
{
	FOR_EACH_ROW (runtime)
		if (runtime->futex_use && runtime->kind == kind)
			return runtime->futex_use(profile, stack, use);
	return use;
}
