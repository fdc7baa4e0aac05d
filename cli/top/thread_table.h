/* The real threads of a profile, as they stood at one moment. */
#pragma once

#include "lib/profile/profile.h"

/* Without accounting, as in the history, a thread counts as living for so long after a sample. */
#define THREAD_TIMEOUT_NS (60 * NS_PER_SEC)

struct thread_entry {
	u64 start_ns;
	u32 pid, tid;
	u32 thread; /* the profile_thread with its last name; 0 if it had not been seen yet */
	u32 row;    /* for the thread table's owner; POOL_NONE at first */
	u64 seen_ns;
	bool accounted, gone;
};

struct thread_table {
	struct pool entries;
	u32 *by_thread; /* the entry that each profile_thread is */
};

/* Lists the threads by what the profile has up to `until_ns`. */
struct thread_table thread_table_make(const struct profile *profile, u64 until_ns);

/* Frees what it holds. */
void thread_table_release(struct thread_table *thread_table);

/* The entry that a thread of any profile is, or NULL. */
struct thread_entry *thread_table_find(const struct thread_table *thread_table,
				       const struct profile_thread *thread);

/* The entry that a thread of the thread table's own profile is. */
static inline struct thread_entry *thread_table_entry(const struct thread_table *thread_table,
						      u32 thread)
{
	return pool_at(&thread_table->entries, thread_table->by_thread[thread]);
}
