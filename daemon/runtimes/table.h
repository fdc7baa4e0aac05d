/* The table of runtimes: all that the rest of the daemon knows of any language. */
#pragma once

#include "daemon/elf/binary.h"
#include "daemon/runtimes/naming.h"
#include "daemon/runtimes/perf_map/perf_maps.h"

/* A runtime fills in the members that it needs. */
struct runtime {
	enum runtime_id id;	 /* if BPF has code for it */
	enum function_kind kind; /* of its frames */

	/* Recognise a file by its symbols, and describe it: see struct runtime_hooks. */
	const char *clue; /* the end of the name of one of them, without which a file is not asked
			     about */
	void (*recognise)(const struct elf_file *file, struct binary *binary);
	struct function_table *(*open_function_table)(const struct elf_file *file);

	/* Append the frames of a WORD_CODE, the outermost first; false if they may yet get names.
	 */
	bool (*add_frames)(const struct naming *naming, u64 word, id_list *frames);
	/* The text of a WORD_THREAD_NAME, to be freed; or NULL. */
	char *(*decode_name)(const struct blobs *blobs, u64 key);
	/* Name the code that a process has generated, for now; NULL if it does not know it. */
	const char *(*name_generated_code)(const struct perf_maps *maps,
					   const struct runtime_part *process, u64 address);

	/*
	 * What a stack, whose innermost script frame is of its kind, uses a futex for. `use` is
	 * what the functions of libraries say.
	 */
	enum wait_reason (*futex_use)(const struct profile *profile, u32 stack,
				      enum wait_reason use);
};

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
