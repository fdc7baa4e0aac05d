#include "cli/analysis/wakers.h"

#include "cli/view/groups.h"
#include "cli/view/names.h"

/* `known` has each profile_thread's node plus one, or 0. */
static u32 node_of(struct wakers *wakers, struct view *view, u32 *known, u32 id)
{
	const struct profile_thread *thread = profile_thread(view->profile, id);
	struct view_group group = { .process_label = thread->name };
	bool is_thread = thread->tid;

	if (known[id])
		return known[id] - 1;
	if (is_thread)
		group = describe_group(view, id);
	else if (!thread->name)
		group.process_label = profile_add_string(view->profile, WAKER_NONE);

	u32 at = pool_intern(&wakers->nodes, (u32[]){ group.process_label, group.thread_label });
	struct waker_node *node = pool_at(&wakers->nodes, at);

	node->thread = group.thread;
	node->is_thread |= is_thread;
	known[id] = at + 1;
	return at;
}

static int compare_wakeups(const void *left, const void *right)
{
	const struct wakeups *a = left, *b = right;

	if (a->blocked.ns != b->blocked.ns || a->waiter != b->waiter)
		return COMPARE(b->blocked.ns, a->blocked.ns) ?: COMPARE(a->waiter, b->waiter);
	return COMPARE(a->waker, b->waker) ?: COMPARE(a->reason, b->reason);
}

struct wakers wakers_find(struct view *view)
{
	const struct profile *profile = view->profile;
	AUTO_FREE u32 *known = xcalloc(profile->threads.count, sizeof(u32));
	struct wakers wakers = {
		.nodes = POOL_KEYED(struct waker_node, thread),
		.wakeups = POOL_KEYED(struct wakeups, zero),
	};

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (!sample->thread)
			continue;

		u32 waiter = node_of(&wakers, view, known, sample->thread);
		struct waker_node *node = pool_at(&wakers.nodes, waiter);

		node->is_selected = true;
		split_add(&node->split, view->profile, sample);
		if (sample_state(view->profile, sample) != STATE_BLOCKED)
			continue;

		u32 key[] = { waiter,
			      node_of(&wakers, view, known,
				      sample_get(view->profile, sample, ATTR_WAKER)),
			      sample_get(view->profile, sample, ATTR_REASON) };
		struct wakeups *wakeups = pool_get(&wakers.wakeups, key);

		weight_add(&wakeups->blocked, sample_weight(sample));
	}
	if (wakers.wakeups.count)
		qsort(wakers.wakeups.items, wakers.wakeups.count, sizeof(struct wakeups),
		      compare_wakeups);
	return wakers;
}

void wakers_release(struct wakers *wakers)
{
	pool_release(&wakers->nodes);
	pool_release(&wakers->wakeups);
}
