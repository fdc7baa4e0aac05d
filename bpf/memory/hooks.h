/* The programs that see resident memory change. They run only while a memory recording does. */
#pragma once

#include "bpf/memory/streaks.h"

#define VM_HUGETLB 0x400000

/* A thread of Linux 6.1 folds its local parts in the fault that takes its events past this. */
#define TASK_RSS_EVENTS 65

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_rss_stat {
	int events;
	int count[RSS_MEMBERS];
};

struct task_struct___rss_6_1 {
	struct task_rss_stat rss_stat;
};

struct mm_struct___hugetlb {
	struct {
		__s64 counter;
	} hugetlb_usage;
};

struct super_block___blocks {
	unsigned long s_blocksize;
};

#pragma clang attribute pop

/* The context of a program on a perf event. */
struct perf_context {
	struct {
		__u64 words[ARCH_PERF_REGISTERS];
	} registers;
	__u64 period, address;
};

/* A copy of the thread's local parts. They stay zero on a kernel that has none. */
struct thread_parts {
	__s32 events, pages[RSS_MEMBERS];
};

INLINE void read_thread_parts(struct thread_parts *parts, struct task_struct *task)
{
	struct task_struct___rss_6_1 *old = (void *)task;

	*parts = (struct thread_parts){};
	if (!bpf_core_field_exists(old->rss_stat))
		return;
	parts->events = old->rss_stat.events;
	parts->pages[0] = old->rss_stat.count[0];
	parts->pages[1] = old->rss_stat.count[1];
	parts->pages[3] = old->rss_stat.count[3];
}

GLOBAL int restart_growth(struct thread_growth *thread, __u64 mm)
{
	struct thread_parts parts;

	if (!thread)
		return 0;
	*thread = (struct thread_growth){ .mm = mm, .generation = memory.generation };
	read_thread_parts(&parts, bpf_get_current_task_btf());
	if (parts.events > 1)
		__builtin_memcpy(thread->counted, parts.pages, sizeof(thread->counted));
	return 0;
}

/* The current thread's state, which starts afresh with each exec and each recording; or NULL. */
INLINE struct thread_growth *own_growth(struct task_struct *task, __u64 mm)
{
	struct thread_growth *thread =
		bpf_task_storage_get(&thread_growths, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (thread && (thread->mm != mm || thread->generation != memory.generation))
		restart_growth(thread, mm);
	return thread;
}

/* For an address space that is not known. The change that led here is not counted. */
INLINE int meet_space(__u64 mm)
{
	__u32 slots = memory_sessions_of_current();

	if (slots && !is_torn_down(mm) && !remember_space(mm))
		count_unfollowed(slots);
	return 0;
}

/* The change that the tracepoint has fired for on Linux 6.1, less what fault events have counted.
 */
GLOBAL int change_by_thread(struct thread_growth *thread, __u64 mm, __u32 member)
{
	struct address_space *first = space_on(mm, 0);
	struct thread_parts parts;

	OPAQUE(member);
	if (!first || member >= RSS_MEMBERS)
		return 0;
	read_thread_parts(&parts, bpf_get_current_task_btf());

	__s64 local = parts.pages[member];

	if (!thread || !local ||
	    (parts.events <= TASK_RSS_EVENTS &&
	     read_shared_part(mm, member) - first->shared[member] != local))
		return (int)take_shared_change(first, mm, member);
	__sync_fetch_and_add(&first->shared[member], local);
	local -= thread->counted[member];
	thread->counted[member] = 0;
	return (int)local;
}

/*
 * `thread` is NULL if the change is another process's doing, as that of khugepaged or kswapd is.
 * This and its callers return whether send_growth_sample() is to follow.
 */
INLINE bool count_change(struct address_space *space, struct thread_growth *thread, __s64 pages,
			 __u32 kind)
{
	/* A write to a private mapping of a file puts a copy in the place of the file's page. */
	bool is_copy = space->has_dropped_file_page && pages == 1 && kind == RSS_ANONYMOUS;

	space->has_dropped_file_page = pages == -1 && kind != RSS_ANONYMOUS;
	if (is_copy || pages <= 0) {
		space->freed -= pages;
		return false;
	}

	/* First, since a thread's first sample opens the account. */
	bool is_sampled = thread && sample_growth(thread, pages, kind);

	space->grown += pages;
	return is_sampled;
}

GLOBAL int note_rss_change(__u64 mm, __u64 member)
{
	struct task_struct *task = bpf_get_current_task_btf();

	OPAQUE(member);
	if (member >= RSS_MEMBERS || member == RSS_SWAP)
		return 0;

	struct address_space *space = bpf_map_lookup_elem(&address_spaces, &mm);
	struct thread_growth *thread = space && mm == (__u64)task->mm ? own_growth(task, mm) : NULL;
	struct streak *streak = own_streak();

	if (!streak)
		return 0;
	settle_streak(streak, task, thread);
	if (!space)
		return meet_space(mm);
	if (!thread && is_torn_down(mm))
		return forget_space(mm);

	__s64 pages = has_per_cpu_rss() ? change_on_cpu(space, mm, member)
					: change_by_thread(thread, mm, member);
	bool is_sampled = count_change(space, thread, pages, member);

	extend_streak(streak, task, pages == 1 && member == RSS_ANONYMOUS ? thread : NULL);
	return is_sampled;
}

SEC("raw_tp/rss_stat")
int on_rss_change(__u64 *arguments)
{
	if (!continues_streak(arguments[0], arguments[1]) &&
	    note_rss_change(arguments[0], (__u32)arguments[1]))
		send_growth_sample();
	return 0;
}

static long huge_page_loop(struct task_struct *task __attribute__((unused)),
			   struct vm_area_struct *vma, __u64 *bytes)
{
	if (!(vma->vm_flags & VM_HUGETLB))
		return 0;

	struct super_block___blocks *hugetlbfs = (void *)BPF_CORE_READ(vma, vm_file, f_inode, i_sb);

	*bytes = BPF_CORE_READ(hugetlbfs, s_blocksize);
	return 0;
}

/* The pages of hugetlbfs that a fault has mapped. They have a counter without a tracepoint. */
INLINE __u64 hugetlb_growth(struct task_struct *task, struct thread_growth *thread, __u64 address)
{
	struct mm_struct___hugetlb *mm = (void *)task->mm;
	__u64 usage = bpf_core_field_exists(mm->hugetlb_usage) ? mm->hugetlb_usage.counter : 0;
	__u64 bytes = 0;

	if (usage != thread->hugetlb)
		bpf_find_vma(task, address, huge_page_loop, &bytes, 0);
	thread->hugetlb = usage;
	return bytes >> page_shift;
}

GLOBAL int note_fault(__u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 mm = (__u64)BPF_CORE_READ(task, mm);
	struct address_space *space = bpf_map_lookup_elem(&address_spaces, &mm);

	if (!space)
		return mm ? meet_space(mm) : 0;

	struct thread_growth *thread = own_growth(task, mm);
	struct thread_parts parts;

	if (!thread)
		return 0;

	__s64 pages = (__s64)hugetlb_growth(task, thread, address);
	__u32 kind = MEMORY_HUGETLB;

	read_thread_parts(&parts, task);
	for (__u32 member = 0; member < RSS_MEMBERS; member++) {
		__s32 change = parts.pages[member] - thread->counted[member];

		thread->counted[member] = parts.pages[member];
		pages += change;
		kind = change > 0 ? member : kind;
	}
	return pages && count_change(space, thread, pages, kind);
}

/* At the end of each page fault, on Linux 6.1 and on machines that have pages for hugetlbfs. */
SEC("perf_event")
int on_fault_done(struct perf_context *context)
{
	if (note_fault(context->address))
		send_growth_sample();
	return 0;
}
