/*
 * A wait is probed at evenly spaced moments. Each probe asks who held the lock at that moment, and
 * what that thread was doing at the same moment, and so on. Walking whole intervals instead would
 * cost the product of the waiters and the holder's samples.
 */
#include "cli/analysis/follow.h"

#include <math.h>

#include "cli/analysis/holders.h"
#include "cli/analysis/stand_ins.h"
#include "cli/view/names.h"
#include "cli/view/range.h"

/* The probes of all waits together, besides the first of each. */
#define MAX_PROBES 400000
#define MAX_STEPS (8 * MAX_CHAIN)
#define MIN_STEP_NS (100 * NS_PER_US)

/* What a thread was last seen to do while another waited for it, at this place. */
struct precedent {
	u32 thread, waiter_path, release_path;
	u32 sample; /* plus one */
};

struct follower {
	const struct profile *profile;
	struct timelines *timelines;
	struct judgements judgements;
	struct holders *holders;
	u64 *weight_before; /* by place among the timelines' points, and one more */
	struct pool precedents;
	struct stand_ins *stand_ins; /* only for the history */
};

struct follower *follower_new(struct view *view)
{
	struct follower *follower = xcalloc(1, sizeof(*follower));

	follower->profile = view->profile;
	follower->timelines = timelines_new(view);
	follower->judgements = judge_waits(follower->timelines);
	follower->holders = holders_new(follower->timelines, &follower->judgements);
	follower->precedents = POOL_KEYED(struct precedent, sample);
	follower->weight_before = time_index_weights(&follower->timelines->points, view->profile);
	if (profile_counter_sum(view->profile, COUNTER_SWEPT))
		follower->stand_ins = stand_ins_new(follower->timelines);
	return follower;
}

void follower_free(struct follower *follower)
{
	if (!follower)
		return;
	stand_ins_free(follower->stand_ins);
	holders_free(follower->holders);
	judgements_release(&follower->judgements);
	timelines_free(follower->timelines);
	free(follower->weight_before);
	pool_release(&follower->precedents);
	free(follower);
}

const struct timelines *follower_timelines(const struct follower *follower)
{
	return follower->timelines;
}

enum judgement follower_judgement(const struct follower *follower, u32 sample)
{
	return follower->judgements.of_samples[sample];
}

/* The exact wait that a thread was in; or POOL_NONE, and `span` is cut to the time between two. */
static u32 wait_at(const struct follower *follower, u32 thread, u64 time_ns, struct holding *span)
{
	const struct time_index *waits = &follower->timelines->waits;
	u32 at = time_index_find(waits, thread, time_ns);

	if (at < waits->first[thread + 1]) {
		u32 number = waits->entries.items[at].sample;
		u64 start_ns = sample_start(&follower->profile->samples.items[number]);

		if (start_ns < time_ns)
			return number;
		span->until_ns = MIN(span->until_ns, start_ns);
	}
	if (at > waits->first[thread])
		span->from_ns = MAX(span->from_ns, waits->entries.items[at - 1].time_ns);
	return POOL_NONE;
}

/* The samples within a span share it by their weights, in their order. POOL_NONE if it has none. */
static u32 point_at(const struct follower *follower, u32 thread, u64 time_ns, struct holding span)
{
	const struct time_index *points = &follower->timelines->points;
	double part = (double)(time_ns - MIN(span.from_ns, time_ns)) /
		      (double)MAX(span.until_ns - span.from_ns, 1);

	return time_index_pick(points, follower->weight_before,
			       time_index_find(points, thread, span.from_ns + 1),
			       time_index_find(points, thread, span.until_ns + 1), part);
}

/*
 * The sample that says what a thread did. Most short spans have none, and the last one that had is
 * a fair stand-in: the clock is as likely to hit one span as another.
 */
static u32 sample_of_holder(struct follower *follower, u32 thread, u64 time_ns,
			    struct holding holding, u32 waiter_stack)
{
	const u32 *paths = follower->timelines->stack_paths;
	u32 number = wait_at(follower, thread, time_ns, &holding);

	if (number != POOL_NONE)
		return number;

	struct precedent *precedent =
		pool_get(&follower->precedents,
			 (u32[]){ thread, paths[waiter_stack], paths[holding.stack] });

	number = point_at(follower, thread, time_ns, holding);
	if (number != POOL_NONE)
		precedent->sample = number + 1;
	return precedent->sample - 1;
}

static struct hop hop_of(const struct profile *profile, u32 number)
{
	const struct profile_sample *sample = &profile->samples.items[number];
	const u32 *values = profile_attributes(profile, sample->attributes)->values;

	return (struct hop){ sample->thread,	  sample->stack,	  values[ATTR_STATE],
			     values[ATTR_REASON], values[ATTR_DIRECTION], values[ATTR_LOCK] };
}

static bool waits_for_a_thread(const struct hop *hop)
{
	return hop->state == STATE_BLOCKED && (hop->reason == WAIT_LOCK || hop->reason == WAIT_GIL);
}

/* A thread that still waits for the same lock is not its holder, but will pass it on. */
static bool is_ahead_in_queue(const struct hop *hop, const struct hop *next)
{
	return waits_for_a_thread(hop) && waits_for_a_thread(next) && hop->lock &&
	       hop->lock == next->lock;
}

/* Whether only the end of such a wait shows whom it is for. */
static bool is_signalled(const struct hop *hop)
{
	return hop->state == STATE_BLOCKED && !hop->direction &&
	       (hop->reason == WAIT_CONDITION || hop->reason == WAIT_POLL ||
		hop->reason == WAIT_EVENT);
}

/* The place of a thread in the chain, or its length. */
static u32 find_hop(const struct follower *follower, const struct chain *chain, u32 thread)
{
	u32 at = 0;

	while (at < chain->length &&
	       real_thread(follower->timelines, chain->hops[at].thread) != thread)
		at++;
	return at;
}

/* Adds a thread of which there is no sample for the moment. */
static void end_outside(struct chain *chain, struct holding holding, bool is_recorded)
{
	const struct hop *last = &chain->hops[chain->length - 1];
	bool has_run = is_recorded || last->state == STATE_RUNNABLE;

	/* A client that was not recorded says less than the server thread that waited for it. */
	if (!has_run && !waits_for_a_thread(last) && chain->length > 1) {
		chain->peer = holding.thread;
		return;
	}
	chain->hops[chain->length++] = (struct hop){
		.thread = holding.thread,
		.stack = holding.stack,
		.state = has_run ? STATE_RUNNING : STATE_UNKNOWN,
	};
}

/* Whether a thread's sample may be of a moment at which it held the lock that a hop waits for. */
static bool may_hold(const struct follower *follower, u32 number, const struct hop *hop)
{
	if (number == POOL_NONE)
		return false;

	const struct profile_sample *sample = &follower->profile->samples.items[number];
	struct hop next = hop_of(follower->profile, number);

	/* Time that the history has no stack for is not known to be of that moment. */
	if (function_is_marker(
		    follower->profile,
		    call_path(follower->timelines, follower->timelines->stack_paths[sample->stack])
			    ->function,
		    MARKER_UNSAMPLED))
		return false;
	return !is_ahead_in_queue(hop, &next) &&
	       (is_exact_wait(follower->profile, sample) ||
		follower_judgement(follower, number) == JUDGED_WORKING);
}

/* For a lock's wait in the history: the holder, or one that stands in for it. See stand_ins.h. */
static struct holding swept_holder(struct follower *follower, u32 wait, u64 time_ns,
				   struct holding holding, u32 *sample)
{
	struct hop hop = hop_of(follower->profile, wait);
	u32 thread = real_thread(follower->timelines, holding.thread);

	*sample = POOL_NONE;
	if (thread && !follower->timelines->threads[thread].from_ns)
		return holding;
	if (thread)
		*sample = sample_of_holder(follower, thread, time_ns, holding, hop.stack);
	if (may_hold(follower, *sample, &hop))
		return holding;

	u32 stand_in = stand_ins_find(follower->stand_ins, wait, time_ns);
	bool is_in_queue = *sample != POOL_NONE &&
			   sample_get(follower->profile, &follower->profile->samples.items[*sample],
				      ATTR_LOCK) == hop.lock;

	if (stand_in != POOL_NONE)
		holding.thread = follower->profile->samples.items[stand_in].thread;
	else if (is_in_queue)
		holding.thread = 0;
	*sample = stand_in;
	return holding;
}

static void probe(struct follower *follower, u32 number, u64 time_ns, struct chain *chain)
{
	const struct profile *profile = follower->profile;
	const struct timelines *timelines = follower->timelines;
	u32 steps = 0, stuck_from = 0; /* from this hop on, none was woken */

	chain->hops[0] = hop_of(profile, number);
	chain->length = 1;
	chain->ending = ENDS_IN_THREAD;
	chain->peer = chain->ahead = 0;
	for (const struct hop *last = chain->hops;
	     last->state == STATE_BLOCKED || last->state == STATE_RUNNABLE;
	     last = &chain->hops[chain->length - 1]) {
		struct holding holding = holder_at(follower->holders, number, time_ns);
		bool is_swept = follower->stand_ins && last->reason == WAIT_LOCK && last->lock;
		u32 swept = POOL_NONE;

		if (is_swept)
			holding = swept_holder(follower, number, time_ns, holding, &swept);

		u32 thread = real_thread(timelines, holding.thread);
		/* In a convoy the waiter itself may stand in, at another moment. */
		bool is_loop = swept == POOL_NONE ||
			       sample_get(profile, &profile->samples.items[swept], ATTR_REASON) ==
				       WAIT_LOCK;
		u32 seen = is_loop ? find_hop(follower, chain, thread) : chain->length;
		const struct timeline *timeline = &timelines->threads[thread];

		if (!steps)
			chain->ahead = holding.ahead;
		if (sample_get(profile, &profile->samples.items[number], ATTR_WAKER) ||
		    !waits_for_a_thread(last))
			stuck_from = chain->length;
		if (!thread || seen < chain->length || chain->length == MAX_CHAIN ||
		    ++steps > MAX_STEPS) {
			chain->peer = holding.thread;
			if (thread && seen < chain->length && seen >= stuck_from)
				chain->ending = ENDS_IN_DEADLOCK;
			else if (thread || waits_for_a_thread(last) ||
				 (!holding.thread && is_signalled(last)))
				chain->ending = ENDS_UNKNOWN;
			return;
		}
		if (swept == POOL_NONE && (is_swept || time_ns < timeline->from_ns ||
					   time_ns > timeline->until_ns + profile->period_ns))
			return end_outside(chain, holding, false);
		number = is_swept ? swept
				  : sample_of_holder(follower, thread, time_ns, holding,
						     last->stack);
		/* Whoever took the CPU ran; if a sample says otherwise, it had the CPU only later.
		 */
		if (number == POOL_NONE ||
		    (last->state == STATE_RUNNABLE &&
		     sample_state(profile, &profile->samples.items[number]) != STATE_RUNNING))
			return end_outside(chain, holding, true);

		struct hop next = hop_of(profile, number);

		if (!is_ahead_in_queue(last, &next))
			chain->hops[chain->length++] = next;

		const struct profile_sample *sample = &profile->samples.items[number];

		/* A sample of short waits is followed at the moment at which it was taken. */
		if (!is_exact_wait(profile, sample))
			time_ns = sample->time_ns -
				  (sample->time_ns - wait_start(profile, sample)) / 2;
	}
}

/* The distance between probes, if they are to cover these waits. */
static double step_for(const struct profile *profile, const bool *waits, struct time_range range)
{
	double total_ns = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample part = profile->samples.items[i];

		if (waits[i] && range_cut_sample(profile, range, &part))
			total_ns += (double)part.ns;
	}
	return MAX(total_ns / MAX_PROBES, MIN_STEP_NS);
}

/* For each sample whether it is a wait that loses time, or may; to be freed. */
static bool *find_losses(const struct follower *follower)
{
	const struct profile *profile = follower->profile;
	bool *losses = xcalloc(profile->samples.count, sizeof(bool));

	for (u32 i = 0; i < profile->samples.count; i++)
		losses[i] = profile->samples.items[i].ns &&
			    sample_state(profile, &profile->samples.items[i]) != STATE_RUNNING &&
			    (follower_judgement(follower, i) == JUDGED_WORKING ||
			     follower_judgement(follower, i) == JUDGED_DOUBTFUL);
	return losses;
}

/*
 * The waits that are not wanted are probed too, for the precedents that they set. So a wait has the
 * same cause whoever else is selected.
 */
void follow_waits(struct follower *follower, const bool *wanted, struct time_range range,
		  chain_visitor *visit, void *context)
{
	const struct profile *profile = follower->profile;
	AUTO_FREE bool *losses = find_losses(follower);
	double wanted_step_ns = step_for(profile, wanted, range);
	double other_step_ns = step_for(profile, losses, ALL_TIME);
	double phase = 0.5;
	struct chain chain;

	pool_release(&follower->precedents);
	for (u32 i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct profile_sample part = *sample;
		bool is_wanted = wanted[i] && range_cut_sample(profile, range, &part);

		if (!is_wanted && !losses[i])
			continue;

		/* Of several short waits, only the one that was seen can be probed. */
		const struct profile_sample *probed =
			is_exact_wait(profile, sample) ? &part : sample;
		u64 start_ns = wait_start(profile, probed), length_ns = probed->time_ns - start_ns;
		u64 count = 1 + (u64)((double)MIN(length_ns, part.ns) /
				      (is_wanted ? wanted_step_ns : other_step_ns));

		for (u64 j = 0; j < count; j++) {
			u64 offset_ns =
				(u64)(((double)j + phase) / (double)count * (double)length_ns);

			probe(follower, i, start_ns + MIN(offset_ns + 1, length_ns), &chain);
			if (is_wanted)
				visit(context, i, &chain, part.ns / count + (j < part.ns % count));
		}
		phase = fmod(phase + PHASE_STEP, 1);
	}
}
