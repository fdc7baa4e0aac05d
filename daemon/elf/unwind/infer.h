/*
 * Unwind rules for code that has none, as hand-written assembly and musl do not: follows each path
 * through the code, and keeps count of what it does to the stack.
 */
#pragma once

#include "lib/elf/symbols.h"
#include "daemon/elf/unwind/table.h"

/* Its name in glibc and in musl. */
#define SIGNAL_TRAMPOLINE_NAME "__restore_rt"
#define VDSO_TRAMPOLINE_NAME "__kernel_rt_sigreturn"

struct code_gap {
	struct elf_range range;
	const u8 *code;
	VECTOR(u32) entries; /* offsets at which a function is known to start */
	bool is_plt, is_vdso;
	u64 program_entry; /* the file's entry point, wherever it is */
};

/* Adds rows for the code whose frames add up, and candidates for the functions that it finds. */
void infer_rules(const struct code_gap *gap, struct table_builder *table,
		 struct symbol_table *symbols);

/*
 * For code that its unwind data gives one rule, as an interpreter's in assembly: adds rows for the
 * subroutines within it, to which that rule does not apply.
 */
void infer_subroutines(const struct code_gap *gap, const struct unwind_rule *around,
		       struct table_builder *table, struct symbol_table *symbols);
