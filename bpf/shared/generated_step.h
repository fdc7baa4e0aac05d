/*
 * One step through generated code, in a process that maps a runtime of FOR_EACH_GENERATOR. The
 * runtime's P_step_generated() gets its file with the process's addresses. It makes the state the
 * caller's and returns an enum walk_end, or leaves it alone and returns WALK_NOT_ITS_CODE. It may
 * read only the stack, with unwind_read(), since the daemon runs it on copies.
 *
 * Besides what unwind_step.h needs, the includer defines UNWIND_REFUSES(id), and
 * unwind_may_follow_indirect_call(struct unwinder *, __u64 address), which tests a return address.
 * Its unwinder has a member `struct generated_step generated`.
 */
#pragma once

#include "bpf/shared/php_step.h"
#include "bpf/shared/ruby_step.h"
#include "bpf/shared/v8_step.h"

#define STEP_GENERATED(runtime_id, prefix)                                                         \
	if (!UNWIND_REFUSES(runtime_id) && file->id == (runtime_id))                               \
		return prefix##_step_generated(unwinder, file);

UNWIND_INLINE int step_generated(struct unwinder *unwinder, const struct runtime_file *file,
				 __u64 frame)
{
	unwinder->generated.code = frame;
	unwinder->generated.shown = FRAME_GENERATED;
	FOR_EACH_GENERATOR(STEP_GENERATED)
	return WALK_NOT_ITS_CODE;
}
