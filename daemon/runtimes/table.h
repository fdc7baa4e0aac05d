/* The table of runtimes: all that the rest of the daemon knows of any language. */
#pragma once

#include "daemon/runtimes/runtime.h"

/* For binary_read(): each asks all the runtimes. */
extern const struct runtime_hooks runtime_hooks;

/* What a file holds, told without reading its symbols first. */
struct runtime_file runtime_in_file(const struct elf_file *file);

/* The runtime with an id, if it has words; or NULL. */
const struct runtime *runtime_with_id(u32 id);

/* The first name that any runtime has for generated code, or NULL. */
const char *runtime_name_generated_code(const struct perf_maps *maps,
					const struct runtime_part *process, u64 address);

/* What the runtime with frames of a kind says of that. */
enum wait_reason runtime_futex_use(enum function_kind kind, const struct profile *profile,
				   u32 stack, enum wait_reason use);

/* The same for a ppoll() under a script's function. */
enum wait_reason runtime_poll_use(const struct profile *profile,
				  const struct profile_function *function);
