/*
 * A thread may run generated code for good without a frame in its runtime's file. So the mappings
 * of a process with such code are listed once, or until the daemon has read the runtime among them.
 */
#pragma once

#include "bpf/unwind/copy.h"

#define LISTED_SLOTS 1024
#define LIST_AGAIN_NS 5000000ULL

static struct listed_program {
	__u64 id, again_ns;
} listed_programs[LISTED_SLOTS];

INLINE struct listed_program *listing_of(const struct unwinder *unwinder)
{
	return &listed_programs[unwinder->event.sample.task.pid % LISTED_SLOTS];
}

GLOBAL int is_listing_due(struct unwinder *unwinder)
{
	if (!unwinder || unwinder->runtime.met[RUNTIME_HOTSPOT].id)
		return false;

	const struct listed_program *listed = listing_of(unwinder);

	return listed->id != program_id(unwinder) || listed->again_ns < bpf_ktime_get_ns();
}

/* After a native walk. */
INLINE void discover_runtimes(struct unwinder *unwinder, const bool is_preemptible)
{
	if (!unwinder->runtime.saw_jit)
		return;
	notice_jvm(unwinder);
	if (unwinder->stack.end == WALK_NEEDS_TABLE || !is_listing_due(unwinder))
		return;
	list_mappings(unwinder, is_preemptible, false);

	struct listed_program *listed = listing_of(unwinder);

	listed->id = program_id(unwinder);
	listed->again_ns = unwinder->runtime.saw_unread_interpreter
				   ? bpf_ktime_get_ns() + LIST_AGAIN_NS
				   : ~0ULL;
}
