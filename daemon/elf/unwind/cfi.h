/* Runs a function's call frame instructions, and writes the rows that they describe. */
#pragma once

#include "daemon/elf/unwind/eh_frame.h"
#include "daemon/elf/unwind/table.h"

/*
 * Adds the rows of one function, whose code is at `file_offset`. A rule that depends on the pc is
 * worked out for every byte of code, and takes that many from *byte_budget. Returns whether
 * one rule has served for all of it.
 */
bool cfi_add_rows(struct eh_frame *frames, const struct eh_function *function, u64 file_offset,
		  struct table_builder *table, u64 *byte_budget);

/* The slot in which a rule restores a register, or -1. */
int rule_slot_of(u64 reg);

/* In a rule whose cfa is set, says that a slot's register is in memory at an offset from that. */
void rule_set_saved(struct unwind_rule *rule, int slot, s32 from_cfa);
