/* Counts calls. Each uprobe's cookie is its session above its function's number. */
#pragma once

#include "bpf/tasks.h"

/*
 * `call_counts` has an entry for each thread and function, under the name of the first call. Calls
 * under other names have a map of their own, so that no number of renames costs a call its count.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CALL_COUNTS);
	__type(key, struct call_key);
	__type(value, struct call_count);
} call_counts SEC(".maps"), renamed_call_counts SEC(".maps");

/* Only this thread writes its entries, here and below. `first` is zero but for its count of 1. */
INLINE void count_again(struct task_struct *task, struct call_key *key, struct call_count *known,
			struct call_count *first, __u64 now)
{
	const __u64 *name = (__u64 *)key->name, *first_name = (__u64 *)known->task.name;

	read_name(key->name, task);
	if (name[0] == first_name[0] && name[1] == first_name[1]) {
		known->count++;
		return;
	}
	key->interval = 1 + now / CALL_INTERVAL_NS;

	struct call_count *renamed = bpf_map_lookup_elem(&renamed_call_counts, key);

	if (renamed) {
		renamed->count++;
		return;
	}
	first->task = known->task;
	name_own_task(&first->task);
	if (bpf_map_update_elem(&renamed_call_counts, key, first, BPF_NOEXIST)) {
		read_name(known->overflow_name, task);
		known->overflow++;
	}
}

INLINE int count_call(void *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers), now = bpf_ktime_get_ns();
	struct session_state *session = find_session(cookie >> 32);
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_count first = { .count = 1 };

	if (!session || now < session->from_ns || now >= session->until_ns)
		return 0;

	struct call_key key = { cookie, task->start_time, task->pid, {}, 0 };
	struct call_count *known = bpf_map_lookup_elem(&call_counts, &key);

	if (known) {
		count_again(task, &key, known, &first, now);
		return 0;
	}
	if (!identify_task(task, &first.task) || !session_wants(session, task, &first.task))
		return 0;
	name_own_task(&first.task);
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
