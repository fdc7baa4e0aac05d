/* Who woke whom: the blocked time of each group, by its reason and by who ended the wait. */
#pragma once

#include "cli/view/waits.h"

/* Stands for the waker of a wait that had not ended. */
#define WAKER_NONE "[none]"

/* A group of threads that waited or woke, or one of the wakers that are no threads. */
struct party {
	u32 process_label, thread_label; /* as in a view_group */
	u32 thread;
	bool is_thread;
	bool is_selected; /* so its own time is known */
	struct wall_split split;
};

struct wakeups {
	u32 waiter, waker; /* parties */
	u32 reason, zero;
	struct weight blocked;
};

struct wakers {
	struct pool parties;
	struct pool wakeups; /* the most blocked time first, so it cannot be searched */
};

/* Adds up the blocked samples of a view. */
struct wakers wakers_find(struct view *view);

void wakers_release(struct wakers *wakers);

static inline const struct party *wakers_party(const struct wakers *wakers, u32 id)
{
	return pool_at(&wakers->parties, id);
}

/* What people call a party: its thread or pool, or by process that. Raw text. */
static inline const char *party_name(const struct view *view, const struct party *party)
{
	return profile_string(view->profile, party->thread_label ?: party->process_label);
}
