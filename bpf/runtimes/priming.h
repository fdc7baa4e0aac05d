/* Announces the interpreters of a recording's target before the first sample, which needs them. */
#pragma once

#include "bpf/unwind/moved_text.h"

/* Of the mappings and gaps that one scan looks at: in a process, and in all. */
#define PRIMING_STEPS 8192
#define ALL_PRIMING_STEPS 65536

/* Volatile, or clang splits it into variables whose BTF Linux 6.1 refuses. */
static volatile struct {
	__u64 last_mm;
	__u32 steps;
} priming;

INLINE bool announce_next_interpreter(struct unwinder *unwinder)
{
	struct vma_search *search = &unwinder->search;
	int result = find_vma(search, unwinder->copy.address);

	unwinder->copy.address = search->last + 1;
	if (result == VMA_FOUND && search->flags & VM_EXEC && search->file &&
	    may_hold_runtime(search->file)) {
		unwinder->found.mapping = (struct mapping){};
		if (describe_code(unwinder, false, true) == FILE_ANNOUNCED)
			add_file(unwinder->lane);
	}
	return result == VMA_FAILED || !unwinder->copy.address ||
	       ++priming.steps > ALL_PRIMING_STEPS;
}
DEFINE_LOOP(announce_next_interpreter)

INLINE void begin_priming(void)
{
	priming.last_mm = priming.steps = 0;
}

/* A client that is about to run a command maps the command's interpreter, to have it found here. */
INLINE bool is_launcher(const struct session_state *session, struct task_struct *task)
{
	const __u32 *role = process_role(session, task);

	return role && *role == ROLE_LAUNCHER;
}

/* For the task at this address. */
GLOBAL int announce_interpreters(__u64 task, const struct task_id *id)
{
	struct unwinder *unwinder = unwinder_scratch(LANE_SCAN);
	__u64 mm = (__u64)BPF_CORE_READ((struct task_struct *)task, mm);

	if (!unwinder || !id || !mm || mm == priming.last_mm)
		return 0;
	priming.last_mm = mm;
	unwinder->lane = LANE_SCAN;
	unwinder->task = task;
	unwinder->event.sample.task = *id;
	unwinder->copy.address = 0;
	begin_vma_search(&unwinder->search, mm);
	LOOP(announce_next_interpreter, PRIMING_STEPS, unwinder);
	return 0;
}
