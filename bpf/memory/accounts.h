/*
 * All that the target's resident memory has grown and shrunk by, in whichever thread. A recording
 * holds its samples against these sums.
 */
#pragma once

#include "bpf/memory/counters.h"

/* A bit for each of the `memory_sessions` that wants the task now. `id` is scratch. */
INLINE __u32 memory_sessions_wanting(struct task_struct *task, struct task_id *id)
{
	__u32 slots = 0;

#pragma clang loop unroll(disable)
	for (int slot = 0; slot < MAX_MEMORY_SESSIONS; slot++) {
		const struct session_state *session = find_session(memory.sessions[slot]);

		if (session && session_wants(session, task, id) && identify_task(task, id) &&
		    bpf_ktime_get_ns() < session->until_ns)
			slots |= 1U << slot;
	}
	return slots;
}

struct space_totals {
	__u64 mm, grown, freed;
};

static long add_up_space_loop(__u32 cpu, struct space_totals *totals)
{
	const struct address_space *space = space_on(totals->mm, cpu);

	if (!space)
		return 1;
	totals->grown += space->grown;
	totals->freed += space->freed;
	return 0;
}

/* Has one of the `memory_sessions` follow an address space from now on, unless it does. */
GLOBAL int open_account(__u64 mm, __u32 slot)
{
	struct address_space *first = space_on(mm, 0);
	struct space_totals totals = { .mm = mm };

	OPAQUE(slot);
	if (!first || slot >= MAX_MEMORY_SESSIONS ||
	    first->accounts[slot].session == memory.sessions[slot])
		return 0;
	bpf_loop(MAX_CPUS, add_up_space_loop, &totals, 0);
	first->accounts[slot] =
		(struct space_account){ memory.sessions[slot], false, totals.grown, totals.freed };
	return 0;
}

/* Adds to that session's sums what it has followed. Returns whether it did follow. */
GLOBAL int close_account(__u64 mm, __u32 slot, __u32 is_exit)
{
	struct address_space *first = space_on(mm, 0);
	struct space_totals totals = { .mm = mm };

	OPAQUE(slot);
	if (!first || slot >= MAX_MEMORY_SESSIONS)
		return 0;

	struct space_account *account = &first->accounts[slot];
	struct session_state *session =
		find_session(__sync_lock_test_and_set(&account->session, 0));

	if (!session)
		return 0;
	bpf_loop(MAX_CPUS, add_up_space_loop, &totals, 0);

	__u64 grown = (totals.grown - account->grown) << page_shift;
	__u64 freed = (totals.freed - account->freed) << page_shift;

	__sync_fetch_and_add(&session->rss_grown, grown);
	__sync_fetch_and_add(&session->rss_freed, freed);
	if (!is_exit || grown <= freed)
		return 1;
	__sync_fetch_and_add(&session->rss_exited, grown - freed);
	if (grown - freed > session->rss_largest_exit)
		session->rss_largest_exit = grown - freed;
	return 1;
}

/* At an exit or an exec. Only what had grown counts as given back, and not what was inherited. */
GLOBAL int forget_space(__u64 mm)
{
	for (__u32 slot = 0; slot < MAX_MEMORY_SESSIONS; slot++)
		close_account(mm, slot, true);
	bpf_map_delete_elem(&address_spaces, &mm);
	return 0;
}

INLINE void count_unfollowed(__u32 slots)
{
	for (int slot = 0; slot < MAX_MEMORY_SESSIONS; slot++) {
		struct session_state *session = find_session(memory.sessions[slot]);

		if (session && slots >> slot & 1)
			__sync_fetch_and_add(&session->rss_unfollowed, 1);
	}
}

static long forget_space_loop(void *map, __u64 *mm, void *value __attribute__((unused)),
			      void *context __attribute__((unused)))
{
	bpf_map_delete_elem(map, mm);
	return 0;
}

struct resident {
	__u64 mm;
	__s64 pages;
};

static long add_up_resident_loop(__u32 cpu, struct resident *resident)
{
	const struct address_space *space = space_on(resident->mm, cpu);

	if (!space)
		return 1;
	for (__u32 member = 0; member < RSS_MEMBERS; member++)
		if (member != RSS_SWAP)
			resident->pages +=
				(has_per_cpu_rss() ? read_local_part(space, member) : 0) +
				(cpu ? 0 : read_shared_part(resident->mm, member));
	return 0;
}

/* The RSS of an address space that is remembered. */
INLINE __u64 resident_bytes(__u64 mm)
{
	struct resident resident = { .mm = mm };

	bpf_loop(MAX_CPUS, add_up_resident_loop, &resident, 0);
	return resident.pages > 0 ? (__u64)resident.pages << page_shift : 0;
}

/* Once for all its threads. A sample may have opened the account before the scan. */
GLOBAL int count_at_start(__u64 mm, __u32 slot)
{
	struct address_space *first = space_on(mm, 0);

	OPAQUE(slot);
	if (!first || slot >= MAX_MEMORY_SESSIONS)
		return 0;

	struct space_account *account = &first->accounts[slot];
	struct session_state *session = find_session(account->session);

	if (!session || account->was_at_start)
		return 0;
	account->was_at_start = true;
	session->rss_at_start += resident_bytes(mm);
	return 0;
}

GLOBAL int count_at_end(__u64 mm, __u32 slot)
{
	OPAQUE(slot);
	if (slot >= MAX_MEMORY_SESSIONS)
		return 0;

	struct session_state *session = find_session(memory.sessions[slot]);

	if (close_account(mm, slot, false) && session)
		session->rss_at_end += resident_bytes(mm);
	return 0;
}

/* Runs when a session begins and ends, and when the hooks are gone. */
SEC("iter/task")
int scan_memory(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	__u32 slot = memory.scanned_slot;
	struct task_id id = {};

	if (memory.scan == MEMORY_SCAN_FORGET) {
		if (!task)
			bpf_for_each_map_elem(&address_spaces, forget_space_loop, NULL, 0);
		return 0;
	}
	if (!task || task->flags & (PF_KTHREAD | PF_EXITING))
		return 0;

	__u64 mm = (__u64)BPF_CORE_READ(task, mm);

	if (memory.scan == MEMORY_SCAN_END) {
		count_at_end(mm, slot);
	} else if (mm && memory_sessions_wanting(task, &id) >> slot & 1 && remember_space(mm)) {
		open_account(mm, slot);
		count_at_start(mm, slot);
		if (is_torn_down(mm))
			forget_space(mm);
	}
	return 0;
}
