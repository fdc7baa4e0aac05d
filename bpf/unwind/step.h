/* Compiles the unwind step that the daemon also uses, here for live memory. */
#pragma once

#include "bpf/unwind/indirect_call.h"

#define UNWIND_FUNCTION GLOBAL
#define UNWIND_REFUSES(id) (refused_runtimes >> (id)&1)

INLINE const union unwind_cell *unwind_cell(const void *arena, __u32 number)
{
	return bpf_map_lookup_elem((void *)arena, &number);
}

#include "bpf/shared/generated_step.h"
#include "bpf/shared/quick_step.h"
