/* The instructions of a recorded binary, by objdump. */
#pragma once

#include "cli/sources/lines/debug_file.h"

struct code_range {
	u64 start, end;
};

struct instruction {
	u64 address;
	char *text; /* raw */
};

typedef VECTOR(struct instruction) instruction_list;

/* Frees the texts and the list. */
void instruction_list_release(instruction_list *list);

/* The module's own file. Returns NULL, with the reason, unless it has the recorded build id. */
struct debug_elf *binary_open(const struct profile *profile, const struct profile_module *module,
			      struct error *error);

/*
 * The function at an address, by a symbol of either file; or else as much of it as one unwind rule
 * covers. `debug` may be NULL. False if nothing tells where its instructions begin.
 */
bool binary_find_function(const struct debug_elf *binary, const struct debug_file *debug,
			  u64 address, struct code_range *range);

/* Appends the instructions of a range, ascending. Returns 0, or a negative errno with the reason.
 */
int disassemble(const char *objdump, const struct debug_elf *binary, struct code_range range,
		instruction_list *list, struct error *error);
