/* Where each thread was last seen, with the threads in the same place next to each other. */
#pragma once

#include "cli/view/view.h"

struct thread_stack {
	u32 pid;
	u32 first_pid; /* the lowest of the processes that are shown with it */
	u32 state, reason;
	u32 lock;    /* string */
	u32 holder;  /* of the lock that it waits for: a profile's thread, or 0 */
	u32 text_id; /* equal for stacks that read the same */
	u32 tid;
	u32 thread;
	u32 title;	  /* string: its process's at that moment, or 0 */
	u32 stack;	  /* without the marker of its state; 0 if none was seen */
	u32 group_size;	  /* how many threads are in this place */
	u32 first_tid;	  /* the lowest among them */
	bool is_stuck;	  /* its wait has lasted for a while, and goes on */
	u32 holder_place; /* one plus the index of its holder in the list, or 0 */
	u32 deadlock;	  /* the lowest tid of the cycle of waits that it is part of, or 0 */
};

typedef VECTOR(struct thread_stack) thread_stack_list;

/*
 * By process, and then the rarest first, since a crowd is mostly an idle pool. With `check_alive`,
 * threads that /proc no longer has are left out. With `merges_processes`, those of one name are
 * like one. Free its `items`.
 */
thread_stack_list thread_stacks_find(const struct view *view, bool check_alive,
				     bool merges_processes);

/* Prints each place once, with at most `depth` frames, the innermost first. */
void thread_stacks_print(const struct view *view, const thread_stack_list *places, size_t depth,
			 bool json);
