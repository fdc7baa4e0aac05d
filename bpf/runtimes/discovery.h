/*
 * A thread may run generated code for good without a frame in its runtime's file. So the mappings
 * of a process with such code are listed once, or until the daemon has read the runtime among them.
 */
#pragma once

#include "bpf/unwind/copy.h"

#define LIST_AGAIN_NS 5000000ULL

GLOBAL int is_listing_due(struct unwinder *unwinder)
{
	if (!unwinder || unwinder->runtime.met[RUNTIME_HOTSPOT].id || unwinder->runtime.generator)
		return false;

	const struct listed_program *listed = listing_of(unwinder);

	return listed->check != listing_check(unwinder, &listed->generator) ||
	       listed->again_ns < bpf_ktime_get_ns();
}

GLOBAL int remember_program(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct listed_program *listed = listing_of(unwinder);
	const struct runtime_file *generator = generator_of(unwinder);

	listed->generator = *generator;
	listed->check = listing_check(unwinder, generator);
	listed->again_ns = unwinder->runtime.saw_unread_interpreter
				   ? bpf_ktime_get_ns() + LIST_AGAIN_NS
				   : ~0ULL;
	return 0;
}

/* After a native walk. If that went through generated code blindly, the daemon must do it again. */
INLINE void discover_runtimes(struct unwinder *unwinder, const bool is_preemptible)
{
	if (!unwinder->runtime.saw_jit)
		return;
	notice_jvm(unwinder);
	if (unwinder->stack.end != WALK_NEEDS_TABLE && is_listing_due(unwinder)) {
		list_mappings(unwinder, is_preemptible, false);
		remember_program(unwinder);
	}
	if (unwinder->runtime.generator && unwinder->runtime.unclaimed & UNCLAIMED_UNASKED) {
		remember_program(unwinder);
		unwinder->stack.end = WALK_NEEDS_TABLE;
	}
}
