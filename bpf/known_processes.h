/*
 * Each CPU remembers what sessions make of its last few processes. That spares a sample the map of
 * targets and the reads of its pid, and ends the run for another process at once.
 */
#pragma once

#include "bpf/tasks.h"
#include "bpf/unwind/unwinder.h"

/* Whether is_target() will always say the same of all threads of the task's process. */
INLINE bool is_verdict_lasting(const struct session_state *session, struct task_struct *task,
			       bool is_wanted)
{
	if (session->kind == TARGET_DESCENDANTS)
		return is_wanted || !(task->group_leader->flags & PF_FORKNOEXEC);
	return session->kind == TARGET_ALL || session->kind == TARGET_PROCESSES;
}

/* identify_task(), name_task() and session_wants() in one, for the current task. */
INLINE bool identify_target(struct unwinder *unwinder, const struct session_state *session,
			    struct task_struct *task, struct task_id *id)
{
	__u64 slot = task->tgid + session->id, start_ns = task->group_leader->start_time;

	OPAQUE(slot);

	struct known_process *known = &unwinder->processes[slot % KNOWN_PROCESSES];
	bool is_known = known->session == session->id && known->global_pid == (__u32)task->tgid &&
			known->start_ns == start_ns;

	if (is_known && !known->is_wanted)
		return false;
	if (!identify_thread(task, id, is_known ? known->pid : visible_pid_of(task)))
		return false;
	name_own_task(id);
	if (is_known)
		return viewer_may_see(session, id->owner);

	bool is_wanted = is_target_at(session->id, address_of(task), id);

	if (is_verdict_lasting(session, task, is_wanted))
		*known = (struct known_process){ session->id, task->tgid, start_ns, id->pid,
						 is_wanted };
	return is_wanted && viewer_may_see(session, id->owner);
}
