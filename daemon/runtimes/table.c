#include "daemon/runtimes/table.h"

#include "daemon/runtimes/go/go.h"
#include "daemon/runtimes/hotspot/hotspot.h"
#include "daemon/runtimes/python/python.h"

static const struct runtime table[] = {
	{
		.id = RUNTIME_PYTHON,
		.kind = FUNCTION_PYTHON,
		.recognise = python_identify,
		.add_frame = python_add_frame,
		.add_thread_name = python_add_string,
		.waits_for_condition = python_waits_for_condition,
	},
	{ .id = RUNTIME_HOTSPOT, .recognise = hotspot_identify },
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
	FOR_EACH_ROW (runtime)
		if (!binary->runtime.id && runtime->recognise)
			runtime->recognise(file, binary);
}

const struct runtime_hooks runtime_hooks = { open_function_table, recognise };

const struct runtime *runtime_of_words(const struct runtime_part *part)
{
	FOR_EACH_ROW (runtime)
		if (part->words && runtime->add_frame && runtime->id == part->walker)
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

bool runtime_waits_for_condition(const struct profile *profile,
				 const struct profile_function *function)
{
	FOR_EACH_ROW (runtime)
		if (runtime->waits_for_condition && runtime->kind == function->kind)
			return runtime->waits_for_condition(profile, function);
	return false;
}
