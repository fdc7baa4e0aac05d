/*
 * The entries of .eh_frame or .debug_frame: one for each function, and the common ones that they
 * refer to.
 */
#pragma once

#include "lib/elf/elf_file.h"
#include "lib/base/cursor.h"
#include "lib/base/pool.h"

/* A common information entry. */
struct eh_common {
	u64 offset; /* in the section */
	bool valid;
	bool has_augmentation;
	bool is_signal_frame;
	u8 address_encoding;
	u64 code_factor, data_factor;
	u64 return_column;
	struct cursor instructions;
};

/* A frame description entry. */
struct eh_function {
	u64 address;
	u32 size;
	u32 offset; /* in the section */
};

struct eh_frame {
	struct buffer bytes;
	u64 address;
	size_t address_size;
	bool is_debug_frame;
	struct pool commons;
	VECTOR(struct eh_function) functions; /* in order of address */
};

/* Reads the section and lists its functions, skipping bad entries; false if there are none. */
bool eh_frame_read(struct eh_frame *frames, const struct elf_file *file);

/* The same for .debug_frame, of a file that may be NULL. */
bool debug_frame_read(struct eh_frame *frames, const struct elf_file *file);

/* Frees what it holds. */
void eh_frame_release(struct eh_frame *frames);

/* The common entry of a listed function, and in *instructions its own. */
const struct eh_common *eh_frame_open(struct eh_frame *frames, const struct eh_function *function,
				      struct cursor *instructions);

/* Reads an address in a DW_EH_PE encoding from a cursor on the section. */
u64 eh_frame_pointer(const struct eh_frame *frames, struct cursor *in, u8 encoding);
