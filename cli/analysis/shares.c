#include "cli/analysis/shares.h"

#include "cli/analysis/heavy_path.h"
#include "cli/view/groups.h"

struct finder finder_make(struct view *view, const struct follower *follower)
{
	const struct timelines *timelines = follower_timelines(follower);
	struct finder finder = { view, timelines, POOL_OF(struct link),
				 POOL_KEYED(struct share, ns),
				 xcalloc(timelines->paths.count, sizeof(u32)) };

	pool_intern(&finder.links, &(struct link){});
	return finder;
}

void finder_release(struct finder *finder)
{
	pool_release(&finder->links);
	pool_release(&finder->shares);
	free(finder->places);
}

static bool is_unnamed(const struct timelines *timelines, u32 path)
{
	return profile_function(timelines->profile, call_path(timelines, path)->function)->flags &
	       FUNCTION_UNNAMED;
}

/* WaitLatch() and queue_lock() wait for their callers, but say more than an address does. */
static u32 find_place(const struct timelines *timelines, u32 path)
{
	u32 outside = path_without_plumbing(timelines, path_to_script(timelines, path));
	u32 caller = path_to_script(timelines, outside), place = caller;

	for (u32 id = call_path(timelines, path)->own; is_unnamed(timelines, caller) && id > caller;
	     id = call_path(timelines, id)->parent)
		if (!is_unnamed(timelines, id))
			place = id;
	return call_path(timelines, place)->function;
}

static u32 place_of(struct finder *finder, u32 stack)
{
	u32 path = finder->timelines->stack_paths[stack];

	if (!finder->places[path])
		finder->places[path] = find_place(finder->timelines, path) + 1;
	return finder->places[path] - 1;
}

static u32 add_link(struct finder *finder, u32 parent, const struct hop *hop)
{
	bool waits = hop->state == STATE_BLOCKED || hop->state == STATE_RUNNABLE;
	struct link link = { parent,
			     { finder->view->threads[hop->thread].latest, hop->state, hop->reason,
			       hop->direction, waits ? place_of(finder, hop->stack) : 0,
			       hop->lock } };

	return pool_intern(&finder->links, &link);
}

struct share share_of(struct finder *finder, const struct chain *chain)
{
	struct share key = {
		.first = add_link(finder, 0, chain->hops),
		.path = finder->timelines->stack_paths[chain->hops[chain->length - 1].stack],
		.ending = chain->ending,
		.peer = chain->peer,
		.ahead = chain->ahead,
		.title =
			profile_thread(finder->view->profile, chain->hops[chain->length - 1].thread)
				->title,
		.waiter_title = profile_thread(finder->view->profile, chain->hops->thread)->title,
	};

	if (chain->length > 1 && chain->hops[chain->length - 1].state == STATE_UNKNOWN)
		key.waiter_path =
			finder->timelines->stack_paths[chain->hops[chain->length - 2].stack];
	for (u32 i = 1; i < chain->length; i++)
		key.rest = add_link(finder, key.rest, &chain->hops[i]);
	return key;
}

struct way way_of(const struct finder *finder, u32 first, u32 rest)
{
	return (struct way){ named_lock(finder->view->profile, &link_at(finder, first)->hop),
			     link_at(finder, rest)->parent };
}

struct cause_key key_of(const struct finder *finder, const struct share *share)
{
	const struct typical_hop *waiter = &link_at(finder, share->first)->hop;
	const struct typical_hop *last = last_hop(finder, share);
	u32 before_last = link_at(finder, share->rest)->parent ?: share->first;

	return (struct cause_key){
		.state = waiter->state,
		.reason = waiter->reason,
		.ending = share->ending,
		.culprit = last->thread,
		.culprit_state = last->state,
		.culprit_reason = last->reason,
		.is_victim = share->rest != 0,
		.had_the_cpu =
			share->rest && link_at(finder, before_last)->hop.state == STATE_RUNNABLE,
		/* Two sleeps of one thread are two causes. */
		.path = last->state == STATE_BLOCKED
				? call_path(finder->timelines, share->path)->own
				: 0,
	};
}

static u32 pool_of(struct profile *profile, u32 id)
{
	const struct profile_thread *thread = profile_thread(profile, id);
	AUTO_FREE char *pool = pool_name(profile_string(profile, thread->name));
	AUTO_FREE char *both = xasprintf("%s/%s", profile_string(profile, thread->process), pool);

	return profile_add_string(profile, both);
}

struct cause_key key_of_pool(const struct finder *finder, struct cause_key key)
{
	/* Whichever threads it has, a deadlock is told from each waiter's side alike. */
	if (key.ending == ENDS_IN_DEADLOCK)
		return (struct cause_key){ .ending = key.ending, .culprit_state = STATE_BLOCKED };
	key.culprit = pool_of(finder->view->profile, key.culprit);
	return key;
}

void list_hops(const struct finder *finder, u32 first, u32 rest, struct cause *cause)
{
	struct typical_hop waiter = link_at(finder, first)->hop;

	VECTOR_PUSH(&cause->hops, waiter);
	for (u32 id = rest; id; id = link_at(finder, id)->parent)
		VECTOR_PUSH(&cause->hops, waiter);
	for (u32 id = rest, at = cause->hops.count; id; id = link_at(finder, id)->parent)
		cause->hops.items[--at] = link_at(finder, id)->hop;
	cause->is_recorded =
		finder->timelines->threads[link_at(finder, rest ?: first)->hop.thread].until_ns;
}
