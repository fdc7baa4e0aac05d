/* The programs that follow threads through their lives, and the thread scan of the living ones. */
#pragma once

#include "bpf/runtimes/hotspot/jvms.h"
#include "bpf/runtimes/priming.h"
#include "bpf/readings.h"
#include "bpf/wall/clocks.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct signal_struct___exec {
	struct task_struct *group_exec_task;
};

#pragma clang attribute pop

INLINE bool keeps_accounts(const struct session_state *session)
{
	return session->id && session->wants_thread_events;
}

/* Most of the time the history is the only session, and it follows no thread's life. */
INLINE bool has_recordings(void)
{
	return session_slots_used > !sessions[0].wants_thread_events;
}

struct fork_context {
	struct task_struct *parent, *child;
};

static long follow_fork_loop(__u32 slot, struct fork_context *fork)
{
	struct session_state *session = &sessions[slot % MAX_SESSIONS];

	if (!session->follows_forks)
		return 0;

	__u32 *parent_role = process_role(session, fork->parent);

	if (!parent_role)
		return 0;

	struct target_key key = { session->key, fork->child->tgid, fork->child->start_time };
	__u32 role = *parent_role == ROLE_LAUNCHER ? ROLE_LAUNCHED : ROLE_MEMBER;

	if (bpf_map_update_elem(&targets, &key, &role, BPF_ANY))
		__sync_fetch_and_add(&session->untracked_processes, 1);
	return 0;
}

/* This runs before the child does. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct fork_context fork = { (void *)arguments[0], (void *)arguments[1] };

	if (has_recordings() && fork.child->pid == fork.child->tgid)
		bpf_loop(session_slots_used, follow_fork_loop, &fork, 0);
	return 0;
}

static long report_exit_loop(__u32 slot, struct thread_event *event)
{
	struct session_state *session = &sessions[slot % MAX_SESSIONS];
	struct task_struct *task = bpf_get_current_task_btf();
	struct target_key exited = { 0, task->pid, task->start_time };
	bool may_end_session = session->kind == TARGET_THREADS ||
			       (session->kind == TARGET_PROCESSES && !session->follows_forks &&
				event->flags & THREAD_LAST);

	if (!keeps_accounts(session) || event->task.start_ns >= session->until_ns ||
	    !session_wants_named(session, task, &event->task))
		return 0;
	event->session = session->id;
	announce_cgroup(task, &event->task);
	send_event(event, sizeof(*event), may_end_session);
	if (!bpf_map_update_elem(&targets, &exited, &event->task.tid, BPF_NOEXIST))
		__sync_fetch_and_add(&unfreed_threads, 1);
	return 0;
}

/* The thread whose exec is ending the current one, or NULL. */
INLINE struct task_struct *thread_in_exec(void)
{
	struct signal_struct___exec *signal = (void *)bpf_get_current_task_btf()->signal;

	return bpf_core_field_exists(signal->group_exec_task) ? signal->group_exec_task : NULL;
}

static long report_successor_loop(__u32 slot, struct thread_event *event)
{
	struct session_state *session = &sessions[slot % MAX_SESSIONS];
	struct task_struct *task = thread_in_exec();

	event->session = session->id;
	if (task && keeps_accounts(session) && session_wants_named(session, task, &event->task))
		send_event(event, sizeof(*event), false);
	return 0;
}

/* Of the current thread, or of the other that is ending it by exec; false if there is none. */
GLOBAL int describe_at_exit(struct thread_event *event, bool is_successor)
{
	struct task_struct *task = is_successor ? thread_in_exec() : bpf_get_current_task_btf();

	if (!event || !task || (is_successor && task->pid == task->tgid) ||
	    !identify_task(task, &event->task))
		return false;
	name_task(task, &event->task);
	account_task(task, event);
	return true;
}

/* A worker in exec waits for the main thread's exit and takes its ids. It has its own until then.
 */
INLINE void report_successor(struct thread_event *event)
{
	*event = (struct thread_event){ .type = EVENT_THREAD_USAGE, .flags = THREAD_LEAVES };
	if (describe_at_exit(event, true))
		bpf_loop(session_slots_used, report_successor_loop, event, 0);
}

SEC("tp_btf/sched_process_exit")
int on_exit_thread(void *arguments __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_event event = { .type = EVENT_THREAD_EXIT };

	if (keeps_history && sweep_state.session)
		send_last_reading();
	if (!has_recordings() || !describe_at_exit(&event, false))
		return 0;
	if (!task->signal->live.counter)
		event.flags |= THREAD_LAST;
	if (task->signal->flags & SIGNAL_GROUP_EXIT)
		event.flags |= THREAD_KILLED;
	bpf_loop(session_slots_used, report_exit_loop, &event, 0);
	if (task->pid == task->tgid && thread_in_exec())
		report_successor(&event);
	return 0;
}

static long report_exec_loop(__u32 slot, struct thread_event *event)
{
	struct session_state *session = &sessions[slot % MAX_SESSIONS];

	event->session = session->id;
	if (keeps_accounts(session) &&
	    (session->counts_calls || event->global_tid != event->global_pid) &&
	    session_wants_named(session, bpf_get_current_task_btf(), &event->task))
		send_event(event, sizeof(*event), false);
	return 0;
}

/* A worker that calls exec takes over the main thread's ids, but keeps its own accounting. */
SEC("tp_btf/sched_process_exec")
int on_exec_thread(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_event event = { .type = EVENT_THREAD_EXEC };

	if (!has_recordings() || !identify_task(task, &event.task))
		return 0;
	name_task(task, &event.task);
	account_task(task, &event);
	event.global_tid = arguments[1];
	bpf_loop(session_slots_used, report_exec_loop, &event, 0);
	return 0;
}

struct renaming {
	struct thread_event event;
	struct task_id before, after;
};

static long report_rename_loop(__u32 slot, struct renaming *renaming)
{
	struct session_state *session = &sessions[slot % MAX_SESSIONS];
	struct thread_event *event = &renaming->event;

	if (!keeps_accounts(session) || session->kind != TARGET_NAME ||
	    (session->viewer && session->viewer != renaming->before.owner))
		return 0;

	bool matched = process_name_matches(&session->pattern, &renaming->before);

	if (matched == !!process_name_matches(&session->pattern, &renaming->after))
		return 0;
	event->session = session->id;
	event->flags = matched ? THREAD_LEAVES : THREAD_JOINS;
	event->task = matched ? renaming->before : renaming->after;
	send_event(event, sizeof(*event), false);
	return 0;
}

/* By exec or by prctl(), a process joins and leaves the targets that go by name. */
SEC("tp_btf/task_rename")
int on_rename_thread(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct renaming renaming = { .event.type = EVENT_THREAD_USAGE };
	struct task_id *after = &renaming.after;

	if (!has_recordings() || task->pid != task->tgid || !identify_task(task, &renaming.before))
		return 0;
	name_task(task, &renaming.before);
	account_task(task, &renaming.event);
	*after = renaming.before;
	__builtin_memset(after->name, 0, TASK_NAME_SIZE);
	bpf_probe_read_kernel_str(after->name, TASK_NAME_SIZE, (void *)arguments[1]);
	__builtin_memcpy(after->process, after->name, TASK_NAME_SIZE);
	bpf_loop(session_slots_used, report_rename_loop, &renaming, 0);
	return 0;
}

static long forget_process_loop(__u32 slot, struct target_key *key)
{
	const struct session_state *session = &sessions[slot % MAX_SESSIONS];

	key->session = session->key;
	if (session->follows_forks)
		bpf_map_delete_elem(&targets, key);
	return 0;
}

/*
 * At its exit a thread still has its memory to give back, and CPU time since the last tick that is
 * not accounted yet. Here its figures are final, but it has lost its ids.
 */
SEC("tp_btf/sched_process_free")
int on_free_thread(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct target_key key = { 0, task->pid, task->start_time };
	__u32 *tid = unfreed_threads ? bpf_map_lookup_elem(&targets, &key) : NULL;

	if (tid) {
		struct thread_event event = {
			.type = EVENT_THREAD_FREED,
			.task = { .start_ns = task->start_time, .tid = *tid },
		};

		account_task(task, &event);
		send_event(&event, sizeof(event), false);
		bpf_map_delete_elem(&targets, &key);
		__sync_fetch_and_add(&unfreed_threads, -1);
	}
	if (task->pid != task->tgid)
		return 0;
	forget_jvm(task);
	if (has_recordings())
		bpf_loop(session_slots_used, forget_process_loop, &key, 0);
	return 0;
}

/* The stack has no room for it, and one scan runs at a time. */
struct thread_event scanned_thread;

SEC("iter/task")
int scan_threads(struct bpf_iter__task *iterator)
{
	struct session_state *session = find_session(scanned_session);
	struct task_struct *task = iterator->task;
	struct thread_event *event = &scanned_thread;

	if (!iterator->meta->seq_num) {
		compare_clocks();
		begin_priming();
	}
	*event = (struct thread_event){};
	if (!task || !identify_task(task, &event->task))
		return 0;
	name_task(task, &event->task);

	bool is_wanted = !session || session_wants_named(session, task, &event->task);

	if (session && session->is_priming && (is_wanted || is_launcher(session, task)))
		announce_interpreters(address_of(task), &event->task);
	if (!is_wanted || (session && session->is_priming))
		return 0;
	account_task(task, event);
	event->cpu_ns += unaccounted_ns(task);
	event->global_parent = task->real_parent->tgid;
	if (session)
		announce_cgroup(task, &event->task);
	if (session && session->wall_slot && !(task->flags & PF_EXITING))
		start_tracking(task, session, state_of(task),
			       session->is_scanned || task->start_time > session->from_ns
				       ? bpf_ktime_get_ns()
				       : session->from_ns);
	bpf_seq_write(iterator->meta->seq, event, sizeof(*event));
	return 0;
}
