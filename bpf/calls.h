/* Counts calls. Each uprobe's cookie is its session above its function's number. */
#pragma once

#include "bpf/tasks.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CALL_COUNTS);
	__type(key, struct call_key);
	__type(value, struct call_count);
} call_counts SEC(".maps");

INLINE int count_call(void *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers), now = bpf_ktime_get_ns();
	struct session_state *session = find_session(cookie >> 32);
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_count first = { .count = 1 };

	if (!session || now < session->from_ns || now >= session->until_ns)
		return 0;

	struct call_key key = { cookie, task->start_time, task->pid, {} };

	read_name(key.name, task);

	struct call_count *known = bpf_map_lookup_elem(&call_counts, &key);

	/* Only this thread writes it. */
	if (known) {
		known->count++;
		return 0;
	}
	if (!identify_task(task, &first.task) || !session_wants(session, task, &first.task))
		return 0;
	name_task(task, &first.task);
	if (bpf_map_update_elem(&call_counts, &key, &first, BPF_NOEXIST))
		__sync_fetch_and_add(&session->uncounted_calls, 1);
	return 0;
}

SEC("uprobe")
int on_call(void *registers)
{
	return count_call(registers);
}

/* A program is loaded for one kind of link. */
SEC("uprobe")
int on_call_multiple(void *registers)
{
	return count_call(registers);
}
