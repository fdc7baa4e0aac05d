/* Followed chains in the form in which they are added up, and which of them are one cause. */
#pragma once

#include "cli/analysis/causes.h"

/* A chain is its last hop after a shorter chain. The id 0 is the empty one. */
struct link {
	u32 parent;
	struct typical_hop hop;
};

/* The time of one chain, with one path at its end. */
struct share {
	u32 first; /* link: the waiter alone */
	u32 rest;  /* link: the other hops */
	u32 path, ending, peer, ahead;
	u32 waiter_path, zero; /* of the last hop but one, if the last has no sample */
	u32 title, waiter_title;
	u64 ns;
};

/* What the shares of one cause have in common. */
struct cause_key {
	u32 state, reason; /* of the waiter */
	u32 ending;
	u32 culprit; /* a real thread, or later the string of its pool */
	u32 culprit_state, culprit_reason;
	u32 is_victim; /* the waiter is held up by the culprit, and is not the culprit itself */
	u32 had_the_cpu;
	u32 path; /* where it typically was */
};

struct finder {
	struct view *view;
	const struct timelines *timelines;
	struct pool links, shares;
	u32 *places; /* by path: the function that waited there, plus one; or 0 */
};

struct finder finder_make(struct view *view, const struct follower *follower);

/* Frees the tables. */
void finder_release(struct finder *finder);

/* Its time is 0, and it is not yet among the finder's shares. */
struct share share_of(struct finder *finder, const struct chain *chain);

static inline const struct link *link_at(const struct finder *finder, u32 id)
{
	return pool_at(&finder->links, id);
}

static inline const struct typical_hop *last_hop(const struct finder *finder,
						 const struct share *share)
{
	return &link_at(finder, share->rest ?: share->first)->hop;
}

/* Of the chain of these two links. */
struct way way_of(const struct finder *finder, u32 first, u32 rest);

/* Its culprit is a thread. */
struct cause_key key_of(const struct finder *finder, const struct share *share);

/* The same with the thread's pool in its place. A culprit that ran still lacks its path. */
struct cause_key key_of_pool(const struct finder *finder, struct cause_key key);

/* Gives a cause the hops of these two links, and says whether the last one was recorded. */
void list_hops(const struct finder *finder, u32 first, u32 rest, struct cause *cause);
