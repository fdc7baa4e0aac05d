#include "cli/analysis/causes.h"

#include <string.h>

#include "cli/analysis/heavy_path.h"
#include "cli/analysis/shares.h"
#include "cli/view/range.h"
#include "lib/base/text.h"

/* A queue is named if a third of a cause's time was spent behind its head. */
#define QUEUED_PART 3

/* A stack is told as far as it has this share of a cause's time. */
#define TYPICAL 0.2

struct keyed_share {
	struct cause_key key;
	const struct share *share;
};

u32 named_lock(const struct profile *profile, const struct typical_hop *hop)
{
	const char *lock = profile_string(profile, hop->lock);

	return hop->state == STATE_BLOCKED && hop->reason == WAIT_LOCK &&
			       !text_starts_with(lock, "0x")
		       ? hop->lock
		       : 0;
}

static int compare_keys(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct cause_key));
}

/* How many of the sorted shares have the key of the first. */
static size_t run_length(const struct keyed_share *shares, size_t count)
{
	size_t length = 1;

	while (length < count && compare_keys(shares, &shares[length]) == 0)
		length++;
	return length;
}

static u32 heaviest_path(const struct finder *finder, const struct keyed_share *shares,
			 size_t count, double least_share)
{
	AUTO_FREE struct weighted_path *paths = xcalloc(count, sizeof(*paths));

	for (size_t i = 0; i < count; i++)
		paths[i] = (struct weighted_path){ shares[i].share->path, shares[i].share->ns };
	return heavy_path(finder->timelines, paths, count, least_share);
}

/* Threads of one pool that mostly did the same are one cause; one that did something else is not.
 */
static void key_by_pool(struct finder *finder, struct keyed_share *shares, size_t count)
{
	for (size_t length; count; shares += length, count -= length) {
		length = run_length(shares, count);

		struct cause_key key = key_of_pool(finder, shares->key);

		if (key.culprit_state == STATE_RUNNING)
			key.path = path_without_plumbing(
				finder->timelines, heaviest_path(finder, shares, length, 0.5));
		for (size_t i = 0; i < length; i++)
			shares[i].key = key;
	}
}

struct ranked {
	u32 id, zero;
	u64 ns;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->id, b->id);
}

static void rank(struct pool *ranking, u32 id, u64 ns)
{
	((struct ranked *)pool_get(ranking, &id))->ns += ns;
}

/* The ids of a ranking, which it releases, the heaviest first. */
static id_list ranked_ids(struct pool *ranking)
{
	id_list ids = {};

	if (ranking->count)
		qsort(ranking->items, ranking->count, sizeof(struct ranked), compare_ranked);
	for (u32 i = 0; i < ranking->count; i++)
		VECTOR_PUSH(&ids, ((struct ranked *)pool_at(ranking, i))->id);
	pool_release(ranking);
	return ids;
}

static u32 heaviest_id(struct pool *ranking)
{
	id_list ids = ranked_ids(ranking);
	AUTO_FREE u32 *items = ids.items;

	return ids.count ? items[0] : 0;
}

#define RANKING POOL_KEYED(struct ranked, zero)

static size_t count_waiters_of_way(const struct finder *finder, const struct keyed_share *shares,
				   size_t count, struct way told)
{
	AUTO_POOL struct pool waiters = POOL_OF(u32);

	for (size_t i = 0; i < count; i++) {
		const struct share *share = shares[i].share;
		struct way way = way_of(finder, share->first, share->rest);

		/* "A lock" is true of any. */
		if (way.holders == told.holders && (!told.lock || way.lock == told.lock))
			pool_intern(&waiters, &link_at(finder, share->first)->hop.thread);
	}
	return waiters.count;
}

static void choose_chain(const struct finder *finder, struct cause *cause,
			 const struct keyed_share *shares, size_t count)
{
	struct pool rests = RANKING, firsts = RANKING, peers = RANKING;
	u32 culprit = cause->culprits.count ? cause->culprits.items[0] : 0;

	for (size_t i = 0; i < count; i++)
		if (last_hop(finder, shares[i].share)->thread == culprit)
			rank(&rests, shares[i].share->rest, shares[i].share->ns);

	u32 rest = heaviest_id(&rests);

	for (size_t i = 0; i < count; i++) {
		const struct share *share = shares[i].share;

		if (share->rest != rest || last_hop(finder, share)->thread != culprit)
			continue;
		rank(&firsts, share->first, share->ns);
		rank(&peers, share->peer, share->ns);
	}
	cause->peer = heaviest_id(&peers);

	u32 first = heaviest_id(&firsts);

	list_hops(finder, first, rest, cause);
	/* A deadlock is told from one waiter's side, and its chain has the others. */
	cause->is_varied = cause->ending != ENDS_IN_DEADLOCK &&
			   count_waiters_of_way(finder, shares, count,
						way_of(finder, first, rest)) < cause->waiters.count;
}

static void choose_titles(const struct finder *finder, struct cause *cause,
			  const struct keyed_share *shares, size_t count)
{
	struct pool titles = RANKING, waiter_titles = RANKING;
	u32 culprit = cause->hops.items[cause->hops.count - 1].thread;

	for (size_t i = 0; i < count; i++) {
		const struct share *share = shares[i].share;

		if (last_hop(finder, share)->thread == culprit)
			rank(&titles, share->title, share->ns);
		rank(&waiter_titles, share->waiter_title, share->ns);
	}
	cause->title = heaviest_id(&titles);
	cause->waiter_title = heaviest_id(&waiter_titles);
}

static id_list heads_of_queue(const struct keyed_share *shares, size_t count, u64 cause_ns)
{
	AUTO_POOL struct pool heads = RANKING;
	u64 queued_ns = 0;

	for (size_t i = 0; i < count; i++) {
		if (!shares[i].share->ahead)
			continue;
		rank(&heads, shares[i].share->ahead, shares[i].share->ns);
		queued_ns += shares[i].share->ns;
	}
	return queued_ns >= cause_ns / QUEUED_PART ? ranked_ids(&heads) : (id_list){};
}

static id_list functions_of(const struct timelines *timelines, u32 path)
{
	id_list functions = {};

	for (; path; path = call_path(timelines, path)->parent)
		VECTOR_PUSH(&functions, call_path(timelines, path)->function);
	ids_reverse(&functions, 0);
	return functions;
}

static id_list stack_of_waiters(const struct finder *finder, const struct keyed_share *shares,
				size_t count)
{
	AUTO_FREE struct weighted_path *paths = xcalloc(count, sizeof(*paths));

	for (size_t i = 0; i < count; i++)
		paths[i] =
			(struct weighted_path){ shares[i].share->waiter_path, shares[i].share->ns };
	return functions_of(finder->timelines,
			    heavy_path(finder->timelines, paths, count, TYPICAL));
}

/*
 * Of a thread without samples only the stacks are known from which it woke others. A child has one
 * at the end of its vfork(), which says nothing of the long wait for its exit.
 */
static bool has_stray_stacks(const struct cause *cause, const struct keyed_share *shares,
			     size_t count)
{
	u64 known_ns = 0;

	for (size_t i = 0; i < count; i++)
		known_ns += shares[i].share->path ? shares[i].share->ns : 0;
	return shares->key.culprit_state == STATE_UNKNOWN && cause->ending == ENDS_IN_THREAD &&
	       (double)known_ns < TYPICAL * (double)cause->ns;
}

static struct cause make_cause(const struct finder *finder, const struct keyed_share *shares,
			       size_t count)
{
	struct pool waiters = RANKING, culprits = RANKING;
	AUTO_POOL struct pool places = RANKING;
	struct cause cause = { .ending = shares->key.ending };

	for (size_t i = 0; i < count; i++) {
		const struct share *share = shares[i].share;
		const struct typical_hop *waiter = &link_at(finder, share->first)->hop;

		cause.ns += share->ns;
		rank(&waiters, waiter->thread, share->ns);
		rank(&culprits, last_hop(finder, share)->thread, share->ns);
		rank(&places, waiter->place, share->ns);
	}
	cause.waiters = ranked_ids(&waiters);
	cause.culprits = ranked_ids(&culprits);
	cause.ahead = heads_of_queue(shares, count, cause.ns);
	cause.place_count = places.count;
	choose_chain(finder, &cause, shares, count);
	choose_titles(finder, &cause, shares, count);
	cause.waiter_stack = stack_of_waiters(finder, shares, count);
	if (has_stray_stacks(&cause, shares, count))
		return cause;

	/* The threads of a deadlock each stand somewhere else. */
	size_t first = 0;

	if (cause.ending == ENDS_IN_DEADLOCK && cause.culprits.count) {
		while (last_hop(finder, shares[first].share)->thread != cause.culprits.items[0])
			first++;
		count = 1;
	}
	cause.stack = functions_of(finder->timelines,
				   heaviest_path(finder, shares + first, count, TYPICAL));
	return cause;
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->culprits.items[0], b->culprits.items[0]);
}

static void group_shares(struct finder *finder, struct causes *causes)
{
	size_t count = finder->shares.count;
	AUTO_FREE struct keyed_share *shares = xcalloc(count + 1, sizeof(*shares));
	struct pool waiters = RANKING;

	for (size_t i = 0; i < count; i++) {
		const struct share *share = pool_at(&finder->shares, i);

		shares[i] = (struct keyed_share){ key_of(finder, share), share };
		rank(&waiters, link_at(finder, share->first)->hop.thread, share->ns);
		causes->lost_ns += share->ns;
	}
	causes->waiters = ranked_ids(&waiters);
	qsort(shares, count, sizeof(*shares), compare_keys);
	key_by_pool(finder, shares, count);
	qsort(shares, count, sizeof(*shares), compare_keys);
	for (size_t at = 0, length; at < count; at += length) {
		length = run_length(shares + at, count - at);
		VECTOR_PUSH(&causes->list, make_cause(finder, shares + at, length));
	}
	VECTOR_SORT(&causes->list, compare_causes);
}

static void add_chain(void *context, UNUSED u32 sample, const struct chain *chain, u64 ns)
{
	struct finder *finder = context;
	struct share key = share_of(finder, chain);

	((struct share *)pool_get(&finder->shares, &key))->ns += ns;
}

static void add_causes(struct causes *causes, struct view *view, struct follower *follower,
		       const bool *waits)
{
	CLEANUP(finder_release) struct finder finder = finder_make(view, follower);

	follow_waits(follower, waits, view->range, add_chain, &finder);
	group_shares(&finder, causes);
}

struct causes causes_find(struct view *view, const bool *selected, bool keeps_idle)
{
	const struct profile *profile = view->profile;
	CLEANUP(follower_freep) struct follower *follower = follower_new(view);
	AUTO_FREE bool *lost = xcalloc(profile->samples.count, sizeof(bool));
	AUTO_FREE bool *doubtful = xcalloc(profile->samples.count, sizeof(bool));
	struct causes causes = {};
	bool has_doubts = false;

	for (u32 i = 0; i < profile->samples.count; i++) {
		struct profile_sample part = profile->samples.items[i];
		enum judgement judgement = follower_judgement(follower, i);

		if (!selected[i] || !part.ns || !range_cut_sample(profile, view->range, &part))
			continue;
		if (sample_state(profile, &part) == STATE_RUNNING)
			causes.running_ns += part.ns;
		else if (judgement == JUDGED_UNKNOWN)
			causes.unjudged_ns += part.ns;
		else if (judgement == JUDGED_IDLE && !keeps_idle)
			causes.idle_ns += part.ns;
		else if (judgement == JUDGED_DOUBTFUL && !keeps_idle)
			has_doubts = doubtful[i] = true;
		else
			lost[i] = true;
	}
	add_causes(&causes, view, follower, lost);
	if (has_doubts) {
		causes.doubtful = xcalloc(1, sizeof(*causes.doubtful));
		add_causes(causes.doubtful, view, follower, doubtful);
	}
	return causes;
}

void cause_release(struct cause *cause)
{
	free(cause->hops.items);
	free(cause->waiters.items);
	free(cause->culprits.items);
	free(cause->ahead.items);
	free(cause->stack.items);
	free(cause->waiter_stack.items);
}

static void free_lists(struct causes *causes)
{
	for (size_t i = 0; i < causes->list.count; i++)
		cause_release(&causes->list.items[i]);
	free(causes->list.items);
	free(causes->waiters.items);
}

void causes_release(struct causes *causes)
{
	if (causes->doubtful)
		free_lists(causes->doubtful);
	free(causes->doubtful);
	free_lists(causes);
}
