/* Unwind rules for the builtins of V8, which have no unwind data. */
#pragma once

#include "daemon/elf/unwind/infer.h"

/* Adds RULE_RUNTIME, and other rules for code without a frame of its own. */
void infer_builtins(const struct code_gap *gap, struct table_builder *table,
		    struct symbol_table *symbols);
