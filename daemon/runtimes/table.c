#include "daemon/runtimes/table.h"

#include <string.h>

#include "daemon/runtimes/go/go.h"
#include "daemon/runtimes/php/php.h"
#include "daemon/runtimes/ruby/ruby.h"

#define ADDRESS_OF_ROW(id, prefix) &prefix##_runtime,

static const struct runtime *const table[] = {
	&(const struct runtime){ .open_function_table = go_open_function_table },
	&(const struct runtime){ .kind = FUNCTION_JIT, .name_generated_code = perf_maps_find },
	&php_opcache_runtime,
	&ruby_launcher_runtime,
	FOR_EACH_RUNTIME(ADDRESS_OF_ROW) NULL,
};

#define FOR_EACH_ROW(row)                                                                          \
	for (const struct runtime *const *at = table, *row = *at; row; row = *++at)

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

	FOR_EACH_ROW (runtime) {
		if (binary->runtime.id || binary->unknown_runtime || !runtime->clue ||
		    !memmem(names->data, names->size, runtime->clue, strlen(runtime->clue) + 1))
			continue;
		runtime->recognise(file, binary);
		if (binary->flags & MODULE_UNKNOWN_RUNTIME)
			binary->unknown_runtime = runtime->name;
	}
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

enum wait_reason runtime_poll_use(const struct profile *profile,
				  const struct profile_function *function)
{
	FOR_EACH_ROW (runtime)
		if (runtime->poll_use && runtime->kind == function->kind)
			return runtime->poll_use(profile_string(profile, function->name));
	return WAIT_OTHER;
}
