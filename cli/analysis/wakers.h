/* Who woke whom: the blocked time of each group, by its reason and by who ended the wait. */
#pragma once

#include "cli/view/waits.h"

/* Stands for the waker of a wait that had not ended. */
#define WAKER_NONE "[none]"

/* A group of threads that waited or woke, or one of the wakers that are no threads. */
struct waker_node {
	u32 process_label, thread_label; /* as in a view_group */
	u32 thread;
	bool is_thread;
	bool is_selected; /* so its own time is known */
	struct wall_split split;
};

struct wakeups {
	u32 waiter, waker; /* nodes */
	u32 reason, zero;
	struct weight blocked;
};

struct wakers {
	struct pool nodes;
	struct pool wakeups; /* the most blocked time first, so it cannot be searched */
};

/* Adds up the blocked samples of a view. */
struct wakers wakers_find(struct view *view);

void wakers_release(struct wakers *wakers);

static inline const struct waker_node *wakers_node(const struct wakers *wakers, u32 id)
{
	return pool_at(&wakers->nodes, id);
}

/* What people call a node: its thread or pool, or by process that. Raw text. */
static inline const char *waker_node_name(const struct view *view, const struct waker_node *node)
{
	return profile_string(view->profile, node->thread_label ?: node->process_label);
}
