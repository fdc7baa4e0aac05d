/* The real threads of a profile, as they stood at one moment. */
#pragma once

#include "lib/profile/profile.h"

/* Without accounting, as in the history, a thread counts as living for so long after a sample. */
#define ROSTER_PATIENCE_NS (60 * NS_PER_SEC)

struct member {
	u64 start_ns;
	u32 pid, tid;
	u32 thread; /* the profile_thread with its last name; 0 if it had not been seen yet */
	u32 row;    /* for the roster's owner; POOL_NONE at first */
	u64 seen_ns;
	bool accounted, gone;
};

struct roster {
	struct pool members;
	u32 *by_thread; /* the member that each profile_thread is */
};

/* Lists the threads by what the profile has up to `until_ns`. */
struct roster roster_make(const struct profile *profile, u64 until_ns);

/* Frees what it holds. */
void roster_release(struct roster *roster);

/* The member that a thread of any profile is, or NULL. */
struct member *roster_find(const struct roster *roster, const struct profile_thread *thread);

/* The member that a thread of the roster's own profile is. */
static inline struct member *roster_member(const struct roster *roster, u32 thread)
{
	return pool_at(&roster->members, roster->by_thread[thread]);
}
