/* A row of the table of runtimes. */
#pragma once

#include "daemon/base/raw_stack.h"
#include "daemon/elf/binary.h"
#include "daemon/runtimes/naming.h"
#include "daemon/runtimes/perf_map/perf_maps.h"

/* A runtime fills in the members that it needs. */
struct runtime {
	const char *name;	 /* as its users know it */
	enum runtime_id id;	 /* if BPF has code for it */
	enum function_kind kind; /* of its frames */

	/* The end of the name of one of its functions. A file without that is not asked about. */
	const char *clue;
	/*
	 * If the file holds the runtime, sets the binary's `runtime` and MODULE_INTERPRETER or, if
	 * its frames cannot be read, only MODULE_UNKNOWN_RUNTIME. The binary may have no symbols.
	 */
	void (*recognise)(const struct elf_file *file, struct binary *binary);
	struct function_table *(*open_function_table)(const struct elf_file *file);

	/* Append the frames of a WORD_CODE, the outermost first; false if they may yet get names.
	 */
	bool (*add_frames)(const struct naming *naming, u64 word, id_list *frames);
	/* With RUNTIME_UNANCHORED: how the name of the function that executes a frame begins. */
	const char *evaluator;
	/*
	 * If BPF cannot tell which native frames execute the runs: gives each WORD_ANCHOR in
	 * `words`, a copy of the stack's, its frame. `frames` has the profile's id of each native
	 * frame.
	 */
	void (*find_anchors)(const struct profile *profile, const struct raw_stack *stack,
			     const u32 *frames, u64 *words);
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
	/* If its threads may sleep in ppoll(): what this innermost function waits for, or
	 * WAIT_OTHER. */
	enum wait_reason (*poll_use)(const char *function);
};

#define DECLARE_RUNTIME(id, prefix) extern const struct runtime prefix##_runtime;

FOR_EACH_RUNTIME(DECLARE_RUNTIME)
