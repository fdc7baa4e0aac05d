/* The table of runtimes: all that the rest of the daemon knows of any language. */
#pragma once

#include "daemon/elf/binary.h"
#include "daemon/runtimes/blobs.h"
#include "daemon/runtimes/perf_map/perf_maps.h"

/* A runtime fills in the members that it needs. */
struct runtime {
	enum runtime_id id;	 /* if BPF has code for it */
	enum function_kind kind; /* of its frames */

	/* Recognise a file by its symbols, and describe it: see struct runtime_hooks. */
	void (*recognise)(const struct elf_file *file, struct binary *binary);
	struct function_table *(*open_function_table)(const struct elf_file *file);

	/* Name what BPF has walked: the frame of a WORD_CODE, the string of a WORD_THREAD_NAME; or
	 * 0. */
	u32 (*add_frame)(struct profile *profile, const struct blobs *blobs, u64 word);
	u32 (*add_thread_name)(struct profile *profile, const struct blobs *blobs, u64 key);
	/* Name the code that a process has generated, for now; NULL if it does not know it. */
	const char *(*name_generated_code)(const struct perf_maps *maps,
					   const struct runtime_part *process, u64 address);

	/* Whether a function of its kind takes a lock only to wait for a condition. */
	bool (*waits_for_condition)(const struct profile *profile,
				    const struct profile_function *function);
};

/* For binary_read(): each asks all the runtimes. */
extern const struct runtime_hooks runtime_hooks;

/* The runtime whose words a stack has, or NULL. */
const struct runtime *runtime_of_words(const struct runtime_part *part);

/* The first name that any runtime has for generated code, or NULL. */
const char *runtime_name_generated_code(const struct perf_maps *maps,
					const struct runtime_part *process, u64 address);

/* What the function's runtime says of that. */
bool runtime_waits_for_condition(const struct profile *profile,
				 const struct profile_function *function);
