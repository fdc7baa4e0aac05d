#include "cli/analysis/wait_parts.h"

#include "cli/analysis/shares.h"
#include "cli/view/filter.h"

/* A share without its paths, and without the waiter's thread. */
struct chain_key {
	u32 first, rest, ending, peer, ahead;
	u32 kind, is_doubtful, has_waiters_stack;
	u64 ns;
};

struct divider {
	struct finder finder;
	const struct follower *follower;
	struct wait_parts *result;
	struct pool chains;
	struct pool keys;  /* of struct known_key */
	struct pool kinds; /* of struct cause_key */
	bool keeps_idle;
};

struct known_key {
	struct cause_key key;
	u32 kind; /* plus one */
};

static u32 kind_of(struct divider *divider, const struct share *share)
{
	struct cause_key key = key_of(&divider->finder, share);
	struct known_key *known = pool_get(&divider->keys, &key);

	if (!known->kind) {
		key = key_of_pool(&divider->finder, key);
		known->kind = 1 + pool_intern(&divider->kinds, &key);
	}
	return known->kind;
}

/* Where a thread was preempted is a matter of chance, and no sentence tells it. */
static u32 any_waiter(struct finder *finder, u32 first)
{
	struct link link = *link_at(finder, first);

	link.hop.thread = 0;
	if (link.hop.state == STATE_RUNNABLE)
		link.hop.place = 0;
	return pool_intern(&finder->links, &link);
}

static void add_part(void *context, u32 wait, const struct chain *chain, u64 ns)
{
	struct divider *divider = context;
	struct wait_parts *parts = divider->result;
	struct share share = share_of(&divider->finder, chain);
	const struct hop *last = &chain->hops[chain->length - 1];
	struct chain_key key = {
		.first = any_waiter(&divider->finder, share.first),
		.rest = share.rest,
		.ending = share.ending,
		.peer = share.peer,
		.ahead = share.ahead,
		.kind = kind_of(divider, &share),
		.is_doubtful = !divider->keeps_idle &&
			       follower_judgement(divider->follower, wait) == JUDGED_DOUBTFUL,
		.has_waiters_stack =
			share.waiter_path && (!last->stack || waits_for_an_answer(last[-1].reason)),
	};
	struct wait_part part = {
		.ns = ns,
		.chain = pool_intern(&divider->chains, &key),
		.stack = (last - key.has_waiters_stack)->stack ?: divider->finder.view->no_frames,
	};
	struct wait_part *previous =
		parts->first[wait + 1] ? &parts->list.items[parts->list.count - 1] : NULL;

	((struct chain_key *)pool_at(&divider->chains, part.chain))->ns += ns;
	if (previous && previous->chain == part.chain && previous->stack == part.stack)
		previous->ns += ns;
	else
		VECTOR_PUSH(&parts->list, part);
	parts->first[wait + 1] = parts->list.count;
}

static struct wait_chain make_chain(const struct finder *finder, const struct chain_key *key)
{
	struct wait_chain chain = {
		.cause = { .ns = key->ns, .ending = key->ending, .peer = key->peer },
		.kind = key->kind,
		.way = key->ending == ENDS_IN_DEADLOCK ? (struct way){}
						       : way_of(finder, key->first, key->rest),
		.is_doubtful = key->is_doubtful,
		.has_waiters_stack = key->has_waiters_stack,
	};

	list_hops(finder, key->first, key->rest, &chain.cause);
	if (key->ahead)
		VECTOR_PUSH(&chain.cause.ahead, key->ahead);
	return chain;
}

static int compare_chains(const void *left, const void *right, void *chains)
{
	const struct chain_key *a = pool_at(chains, *(const u32 *)left);
	const struct chain_key *b = pool_at(chains, *(const u32 *)right);

	return COMPARE(b->ns, a->ns) ?: COMPARE(a, b);
}

/*
 * Numbers the chains by their time. One that has no room goes with a chain of its kind, so that the
 * time of its cause stays right.
 */
static void keep_heaviest_chains(struct divider *divider)
{
	struct wait_parts *parts = divider->result;
	u32 count = divider->chains.count;
	AUTO_FREE u32 *order = xcalloc(count + 1, sizeof(u32));
	AUTO_FREE u32 *ids = xcalloc(count + 1, sizeof(u32));
	AUTO_FREE u32 *of_kinds = xcalloc(2 * (divider->kinds.count + 1UL), sizeof(u32));

	for (u32 id = 0; id < count; id++)
		order[id] = id;
	qsort_r(order, count, sizeof(u32), compare_chains, &divider->chains);
	VECTOR_PUSH(&parts->chains, (struct wait_chain){});
	for (u32 i = 0; i < count; i++) {
		const struct chain_key *key = pool_at(&divider->chains, order[i]);
		u32 *of_kind = &of_kinds[2UL * key->kind + key->is_doubtful];

		ids[order[i]] = i < MAX_WAIT_CHAINS ? parts->chains.count : *of_kind;
		*of_kind = *of_kind ?: ids[order[i]];
		if (i < MAX_WAIT_CHAINS)
			VECTOR_PUSH(&parts->chains, make_chain(&divider->finder, key));
	}
	for (size_t i = 0; i < parts->list.count; i++)
		parts->list.items[i].chain = ids[parts->list.items[i].chain];
}

void wait_parts_find(struct view *view)
{
	struct profile *profile = view->profile;
	struct wait_parts *parts = view->options->analysis;
	AUTO_FREE bool *wanted = samples_passing(profile, view->options);

	hide_frames(view);

	CLEANUP(follower_freep) struct follower *follower = follower_new(view);
	struct divider divider = {
		.finder = finder_make(view, follower),
		.follower = follower,
		.result = parts,
		.chains = POOL_KEYED(struct chain_key, ns),
		.keys = POOL_KEYED(struct known_key, kind),
		.kinds = POOL_OF(struct cause_key),
		.keeps_idle = counts_idle_as_lost(view->options),
	};

	parts->first = xcalloc(profile->samples.count + 1, sizeof(u32));
	parts->quiet = xcalloc(profile->samples.count + 1, sizeof(u8));
	for (u32 i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];
		enum judgement judgement = follower_judgement(follower, i);

		sample->origin = i;
		if (!divider.keeps_idle && sample_state(profile, sample) == STATE_BLOCKED)
			parts->quiet[i] = judgement == JUDGED_IDLE	? QUIET_IDLE
					  : judgement == JUDGED_UNKNOWN ? QUIET_UNJUDGED
									: QUIET_NOT;
		wanted[i] &= sample->ns && sample_state(profile, sample) != STATE_RUNNING &&
			     judgement != JUDGED_UNKNOWN && !parts->quiet[i];
	}
	follow_waits(follower, wanted, view->range, add_part, &divider);
	for (size_t i = 0; i < profile->samples.count; i++)
		parts->first[i + 1] = MAX(parts->first[i + 1], parts->first[i]);
	keep_heaviest_chains(&divider);
	finder_release(&divider.finder);
	pool_release(&divider.chains);
	pool_release(&divider.keys);
	pool_release(&divider.kinds);
}

void wait_parts_release(struct wait_parts *parts)
{
	for (size_t i = 0; i < parts->chains.count; i++)
		cause_release(&parts->chains.items[i].cause);
	free(parts->chains.items);
	free(parts->list.items);
	free(parts->first);
	free(parts->quiet);
}
