/*
 * Spares a loop that only faults most of the hook's work. Once a thread has added one anonymous
 * page many times in a row, its next few changes are taken to be the same, and are only counted.
 * None of them is a page to be sampled, and a fold, as by a huge page, is still seen at once. If
 * one was different, the next reading of the counter makes up for it and ends the streak.
 */
#pragma once

#include "bpf/memory/sampler.h"

/* No more than this part of a streak is skipped at once, which bounds what can go astray. */
#define STREAK_DIVISOR 32
#define MOST_SKIPPED 32

struct streak {
	__u64 mm;
	__s64 shared; /* the shared part of its anonymous pages */
	__s32 tid;
	__u32 length;
	__u32 skipped, skippable;
	__u32 generation, at; /* as the thread had them before those that are skipped */
};

DEFINE_PER_CPU(own_streak, streaks, struct streak)

/* It calls no function, where the kernel inlines these two helpers. */
INLINE bool continues_streak(__u64 mm, __u32 member)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct streak *streak = own_streak();
	struct mm_struct___rss *own = (void *)task->mm;

	if (!has_per_cpu_rss() || !streak || streak->skipped >= streak->skippable ||
	    member != RSS_ANONYMOUS || streak->mm != mm || streak->tid != task->pid ||
	    streak->shared != own->rss_stat[RSS_ANONYMOUS].count)
		return false;
	streak->skipped++;
	return true;
}

/* Books the skipped pages. `thread` is the current one's state, or NULL. */
INLINE void settle_streak(struct streak *streak, struct task_struct *task,
			  struct thread_growth *thread)
{
	__u64 mm = streak->mm;
	struct address_space *space = streak->skipped && streak->generation == memory.generation
					      ? bpf_map_lookup_elem(&address_spaces, &mm)
					      : NULL;

	if (streak->tid != task->pid)
		streak->length = 0;
	if (space) {
		space->local[RSS_ANONYMOUS] += streak->skipped;
		space->grown += streak->skipped;
	}
	if (space && thread && streak->tid == task->pid && streak->at == thread->at) {
		thread->at += streak->skipped;
		thread->total += streak->skipped;
		streak->length += streak->skipped;
	}
	streak->skipped = streak->skippable = 0;
}

/* After a change has been counted. `thread` is NULL unless that was one anonymous page of its own.
 */
INLINE void extend_streak(struct streak *streak, struct task_struct *task,
			  const struct thread_growth *thread)
{
	struct mm_struct___rss *own = (void *)task->mm;

	streak->length = thread ? streak->length + 1 : 0;
	streak->tid = task->pid;
	if (!has_per_cpu_rss() || !thread || streak->length < STREAK_DIVISOR ||
	    thread->at >= thread->stratum)
		return;

	__u32 room =
		(thread->chosen >= thread->at ? thread->chosen : thread->stratum - 1) - thread->at;

	streak->mm = thread->mm;
	streak->shared = own->rss_stat[RSS_ANONYMOUS].count;
	streak->generation = memory.generation;
	streak->at = thread->at;
	if (room > streak->length / STREAK_DIVISOR)
		room = streak->length / STREAK_DIVISOR;
	if (thread->next_stratum > 1)
		streak->skippable = room < MOST_SKIPPED ? room : MOST_SKIPPED;
}
