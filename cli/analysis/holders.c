#include "cli/analysis/holders.h"

/* A thread that waits again so soon, at the same place, after a timeout, is still waiting. */
#define RETRY_GAP_NS (5 * NS_PER_MS)

/* So many of a waker's last waits are searched for the one in which it got the lock. */
#define HANDOVER_DEPTH 8

struct holders {
	const struct timelines *timelines;
	const struct profile *profile;
	const struct judgements *judgements;
	u32 *last_try; /* by sample: the wait that ends its series of timed retries, or itself */
	u32 *locks;    /* by sample: a number for its lock, or 0 */
	u32 lock_count;
	/* By lock: the waits whose ends show who held it until then. */
	struct time_index releases;
};

static const struct profile_sample *sample_at(const struct holders *holders, u32 number)
{
	return &holders->profile->samples.items[number];
}

static u32 get(const struct holders *holders, u32 number, enum attribute attribute)
{
	return sample_get(holders->profile, sample_at(holders, number), attribute);
}

static u32 path_of(const struct holders *holders, u32 number)
{
	return holders->timelines->stack_paths[sample_at(holders, number)->stack];
}

/* Whom the sample itself names. A thread that wakes a lock's waiter has just held the lock. */
static struct holding as_recorded(const struct holders *holders, u32 number)
{
	const struct profile_sample *sample = sample_at(holders, number);
	const u32 *values = profile_attributes(holders->profile, sample->attributes)->values;
	struct holding holding = { wait_start(holders->profile, sample), sample->time_ns,
				   values[ATTR_WAKER], values[ATTR_WAKER_STACK], 0 };

	if (values[ATTR_HOLDER] && !real_thread(holders->timelines, holding.thread)) {
		holding.thread = values[ATTR_HOLDER];
		holding.stack = 0;
	}
	return holding;
}

static u32 real_holder(const struct holders *holders, u32 number)
{
	return real_thread(holders->timelines, as_recorded(holders, number).thread);
}

static void join_retries(struct holders *holders, u32 thread)
{
	const struct time_index *waits = &holders->timelines->waits;
	u32 next = POOL_NONE;
	u64 queued_ns = 0;

	for (u32 at = waits->first[thread + 1]; at-- > waits->first[thread];) {
		u32 number = waits->entries.items[at].sample;
		const struct profile_sample *sample = sample_at(holders, number);

		if (get(holders, number, ATTR_STATE) != STATE_BLOCKED) {
			queued_ns += sample->ns;
			continue;
		}
		if (next != POOL_NONE && !get(holders, number, ATTR_HOLDER) &&
		    get(holders, number, ATTR_WAKER) == holders->timelines->timer &&
		    get(holders, number, ATTR_REASON) != WAIT_SLEEP &&
		    path_of(holders, number) == path_of(holders, next) &&
		    sample_start(sample_at(holders, next)) <
			    sample->time_ns + queued_ns + RETRY_GAP_NS)
			holders->last_try[number] = holders->last_try[next];
		next = number;
		queued_ns = 0;
	}
}

static void add_release(struct holders *holders, u32 lock, u32 number)
{
	if (real_holder(holders, number))
		VECTOR_PUSH(
			&holders->releases.entries,
			(struct time_entry){ sample_at(holders, number)->time_ns, lock, number });
}

/* An address or a symbol is one process's, unless the holder is in another. */
static void number_named_locks(struct holders *holders)
{
	const struct profile *profile = holders->profile;
	AUTO_POOL struct pool locks = POOL_OF(u32[2]);

	for (u32 i = 0; i < profile->samples.count; i++) {
		u32 name = get(holders, i, ATTR_LOCK), reason = get(holders, i, ATTR_REASON);

		if (!name || (reason != WAIT_LOCK && reason != WAIT_GIL))
			continue;

		u32 pid = profile_thread(profile, sample_at(holders, i)->thread)->pid;
		u32 holder = real_holder(holders, holders->last_try[i]);
		bool is_shared = holder && profile_thread(profile, holder)->pid != pid;

		holders->locks[i] = pool_intern(&locks, (u32[]){ name, is_shared ? 0 : pid }) + 1;
		add_release(holders, holders->locks[i], i);
	}
	holders->lock_count = locks.count + 1;
}

static bool may_be_for_a_lock(const struct holders *holders, u32 number)
{
	u32 reason = get(holders, number, ATTR_REASON);

	return get(holders, number, ATTR_STATE) == STATE_BLOCKED &&
	       holders->judgements->of_samples[number] == JUDGED_WORKING &&
	       (reason == WAIT_LOCK || reason == WAIT_GIL || reason == WAIT_CONDITION ||
		reason == WAIT_POLL || reason == WAIT_EVENT) &&
	       !get(holders, number, ATTR_DIRECTION) && real_holder(holders, number);
}

/* The wait in which the waker of a wait had got the same lock, within that wait; or POOL_NONE. */
static u32 find_handover(const struct holders *holders, u32 number, u64 since_ns)
{
	const struct time_index *waits = &holders->timelines->waits;
	const struct site *sites = holders->judgements->sites;
	u32 waker = real_holder(holders, number), path = path_of(holders, number);
	u32 at = time_index_find(waits, waker, sample_at(holders, number)->time_ns);

	for (int i = 0; i < HANDOVER_DEPTH && at-- > waits->first[waker]; i++) {
		u32 earlier = waits->entries.items[at].sample, other = path_of(holders, earlier);

		if (waits->entries.items[at].time_ns <= since_ns)
			break;
		if (may_be_for_a_lock(holders, earlier) &&
		    (other == path ||
		     (sites[path].hint == HINT_LOCK && sites[other].hint == HINT_LOCK)))
			return earlier;
	}
	return POOL_NONE;
}

/*
 * A database's row lock has no address in the recording: each waiter sleeps on a latch of its own.
 * But it goes from hand to hand, and the waits in one such line are for one lock.
 */
static void number_handed_locks(struct holders *holders, u32 first_unnamed)
{
	const struct time_index *waits = &holders->timelines->waits;
	CLEANUP(time_index_release) struct time_index in_order = {};
	AUTO_FREE bool *is_handed_on = xcalloc(holders->profile->samples.count, sizeof(bool));

	for (size_t i = 0; i < waits->entries.count; i++) {
		struct time_entry entry = waits->entries.items[i];

		if (!holders->locks[entry.sample] && may_be_for_a_lock(holders, entry.sample))
			VECTOR_PUSH(&in_order.entries,
				    (struct time_entry){ entry.time_ns, 0, entry.sample });
	}
	time_index_sort(&in_order, 1);
	for (size_t i = 0; i < in_order.entries.count; i++) {
		u32 number = in_order.entries.items[i].sample;
		u32 earlier =
			find_handover(holders, number, sample_start(sample_at(holders, number)));

		if (earlier == POOL_NONE ||
		    (holders->locks[earlier] && holders->locks[earlier] < first_unnamed))
			continue;

		/* A thread that passes on two locks starts a new line with the second. */
		u32 lock = is_handed_on[earlier] ? 0 : holders->locks[earlier];

		if (!lock)
			add_release(holders, lock = holders->lock_count++, earlier);
		is_handed_on[earlier] = true;
		add_release(holders, holders->locks[number] = lock, number);
	}
}

struct holders *holders_new(const struct timelines *timelines, const struct judgements *judgements)
{
	const struct profile *profile = timelines->profile;
	struct holders *holders = xcalloc(1, sizeof(*holders));

	*holders = (struct holders){
		.timelines = timelines,
		.profile = profile,
		.judgements = judgements,
		.last_try = xcalloc(profile->samples.count, sizeof(u32)),
		.locks = xcalloc(profile->samples.count, sizeof(u32)),
	};
	for (u32 i = 0; i < profile->samples.count; i++)
		holders->last_try[i] = i;
	for (u32 thread = 1; thread < profile->threads.count; thread++)
		join_retries(holders, thread);
	number_named_locks(holders);
	number_handed_locks(holders, holders->lock_count);
	time_index_sort(&holders->releases, holders->lock_count);
	return holders;
}

void holders_free(struct holders *holders)
{
	if (!holders)
		return;
	free(holders->last_try);
	free(holders->locks);
	time_index_release(&holders->releases);
	free(holders);
}

struct holding holder_at(const struct holders *holders, u32 wait, u64 time_ns)
{
	const struct time_index *releases = &holders->releases;
	u32 last = holders->last_try[wait], lock = holders->locks[last];
	u64 from_ns = wait_start(holders->profile, sample_at(holders, wait));
	struct holding holding = as_recorded(holders, last);

	if (lock) {
		/* Until a release, the lock was held by whoever released it then. */
		u32 at = time_index_find(releases, lock, time_ns);
		const struct time_entry *next = &releases->entries.items[at];

		if (at < releases->first[lock + 1] && next->time_ns < holding.until_ns) {
			holding = as_recorded(holders, next->sample);
			if (!get(holders, next->sample, ATTR_LOCK))
				holding.ahead =
					real_thread(holders->timelines,
						    sample_at(holders, next->sample)->thread);
		}
		if (at > releases->first[lock])
			from_ns = MAX(from_ns, next[-1].time_ns);
	}
	holding.from_ns = from_ns;
	return holding;
}
