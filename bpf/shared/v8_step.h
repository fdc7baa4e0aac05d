/* Unwinds the code that Node.js generates; see generated_step.h. */
#pragma once

#include "bpf/shared/runtime_table.h"
#include "bpf/shared/unwind_step.h"

UNWIND_FUNCTION int v8_step_generated(struct unwinder *unwinder, const struct runtime_file *file)
{
	(void)unwinder, (void)file;
	return WALK_NOT_ITS_CODE;
}
