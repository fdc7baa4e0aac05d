/* All that the daemon keeps of an executable or a library, so that the file can be closed. */
#pragma once

#include "bpf/shared/runtime_table.h"
#include "daemon/elf/debug_symbols.h"
#include "daemon/elf/function_table.h"
#include "daemon/elf/variables.h"

struct binary {
	char build_id[BUILD_ID_TEXT_SIZE], go_build_id[BUILD_ID_TEXT_SIZE];
	u32 flags; /* enum module_flag */
	u32 owner; /* if it is private, the uid + 1 of who may read it */
	elf_ranges code;
	struct runtime_file runtime;
	const char *unknown_runtime; /* with MODULE_UNKNOWN_RUNTIME: its name */
	struct symbol_table symbols;
	struct variables variables;
	struct table_builder unwind; /* until the caller has moved it to an arena */
};

/* The runtimes' part in reading a file; daemon/runtimes/table.h has them. */
struct runtime_hooks {
	/* NULL if the file has no such table. */
	struct function_table *(*open_function_table)(const struct elf_file *file);
	/* Sets the binary's `runtime` and flags. Its symbols have been added. */
	void (*recognise)(const struct elf_file *file, struct binary *binary);
};

/* Reads whatever it can of an image and those after it. The file and the finder may be NULL. */
struct binary *binary_read(const struct elf_file *file, const struct debug_finder *finder,
			   const struct runtime_hooks *hooks);

/* What stands for a file that cannot be read. */
struct binary *binary_unreadable(void);

/* Starts a table with the candidates of all the symbols of a file with code; false if it is
 * stripped.
 */
bool binary_add_symbols(struct symbol_table *table, const struct elf_file *file,
			const struct debug_finder *finder);

/* Frees a binary, or NULL. */
void binary_free(struct binary *binary);
DEFINE_CLEANUP(struct binary, binary_free)

/* The ELF address of the code at a frame's offset; false if no code is there. */
bool binary_address(const struct binary *binary, u64 offset, u64 *address);

/* The vDSO, as the kernel gave it to this process and gives it to every other 64-bit one. */
struct elf_file *vdso_open(void);
