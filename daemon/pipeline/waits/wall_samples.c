#include "daemon/pipeline/waits/wall_samples.h"

#include <math.h>

#include "daemon/pipeline/waits/wait_object.h"
#include "daemon/pipeline/waits/wait_reason.h"
#include "daemon/pipeline/waits/waker_kind.h"

#define REMAINDER_TIMEOUT 4 /* snapshots */

/* However brief, a wait for the GIL shows who held it until then. */
#define LEAST_GIL_WAIT_NS NS_PER_US

_Static_assert((int)SAMPLE_RUNNABLE == STATE_RUNNABLE && (int)SAMPLE_BLOCKED == STATE_BLOCKED &&
		       (int)SAMPLE_UNKNOWN == STATE_UNKNOWN,
	       "BPF numbers the states as the profile does");

/* One thread's time in one state, under whichever names. */
struct column {
	u64 start_ns;
	u32 tid, state;
	u64 ns, count;
	u64 phase_ns; /* in `ns` from the start */
	struct profile_sample last;
};

struct verdict {
	u64 stack_key;
	int value; /* + 1, so 0 until it is known */
};

struct known_context {
	u32 stack;
	struct wait_context context;
};

struct remainder {
	struct profile_sample sample;
	int snapshots_left;
	u32 peer_stack;
};

/*
 * Threads with the same names that ran about as long. A CPU sample is as likely to hit one as
 * another, so those that it hits are a fair sample of those that it misses.
 */
struct peers {
	u32 process, name, magnitude;
	u32 stack; /* of the last one that was sampled */
};

struct wall_samples {
	struct profile *profile;
	struct symbolizer *symbolizer;
	const struct kallsyms_handles *kallsyms;
	const struct modules *modules;
	bool names_holders;
	struct pool columns, contexts, waker_kinds, peers;
	VECTOR(struct remainder) remainders;
};

struct wall_samples *wall_samples_new(struct profile *profile, struct symbolizer *symbolizer,
				      const struct kallsyms_handles *kallsyms,
				      const struct modules *modules, bool names_holders)
{
	struct wall_samples *wall_samples = xcalloc(1, sizeof(*wall_samples));

	wall_samples->profile = profile;
	wall_samples->symbolizer = symbolizer;
	wall_samples->kallsyms = kallsyms;
	wall_samples->modules = modules;
	wall_samples->names_holders = names_holders;
	wall_samples->columns = POOL_KEYED(struct column, ns);
	wall_samples->contexts = POOL_KEYED(struct known_context, context);
	wall_samples->waker_kinds = POOL_KEYED(struct verdict, value);
	wall_samples->peers = POOL_KEYED(struct peers, stack);
	return wall_samples;
}

void wall_samples_free(struct wall_samples *wall_samples)
{
	if (!wall_samples)
		return;
	pool_release(&wall_samples->columns);
	pool_release(&wall_samples->contexts);
	pool_release(&wall_samples->waker_kinds);
	pool_release(&wall_samples->peers);
	free(wall_samples->remainders.items);
	free(wall_samples);
}

static struct column *column_of(struct wall_samples *wall_samples,
				const struct profile_sample *sample)
{
	const struct profile_thread *thread = profile_thread(wall_samples->profile, sample->thread);
	struct column key = { .start_ns = thread->start_ns,
			      .tid = thread->tid,
			      .state = sample_state(wall_samples->profile, sample) };

	u32 known = wall_samples->columns.count, id = pool_intern(&wall_samples->columns, &key);
	struct column *column = pool_at(&wall_samples->columns, id);

	/* If all rounded alike, a thousand waits of a third of a period would count as none. */
	if (id == known)
		column->ns = column->phase_ns = (u64)(fmod(0.5 + id * PHASE_STEP, 1) *
						      (double)wall_samples->profile->period_ns);
	return column;
}

/* Rounds the column's total and not each sample, so that no time is rounded away. */
static void enter(struct wall_samples *wall_samples, struct profile_sample sample,
		  bool takes_remainder)
{
	struct column *column = column_of(wall_samples, &sample);
	u64 period = wall_samples->profile->period_ns;
	u64 total = (column->ns += sample.ns) / period;

	sample.count = (double)(total - column->count);
	column->count = total;
	if (takes_remainder && sample.time_ns >= column->last.time_ns)
		column->last = sample;
	profile_add_sample(wall_samples->profile, &sample);
}

u32 wall_stack_in_state(struct symbolizer *symbolizer, u32 stack, enum thread_state state)
{
	static const char *const markers[THREAD_STATES] = {
		[STATE_RUNNABLE] = MARKER_RUNNABLE,
		[STATE_BLOCKED] = MARKER_BLOCKED,
		[STATE_UNKNOWN] = MARKER_UNKNOWN_STATE,
	};

	return markers[state] ? symbolizer_marked_stack(symbolizer, stack, markers[state]) : stack;
}

static struct wait_context context_of(struct wall_samples *wall_samples, u32 stack)
{
	u32 count = wall_samples->contexts.count, id = pool_intern(&wall_samples->contexts, &stack);
	struct known_context *known = pool_at(&wall_samples->contexts, id);

	if (id == count)
		known->context = wait_context_of(wall_samples->profile, stack);
	return known->context;
}

static enum wait_reason reason_of(const struct raw_sample *raw, struct wait_context context)
{
	enum wait_reason reason = wait_reason_of(&raw->event.wall.site, context);
	u32 flags = raw->user ? raw->user->runtime.flags : 0;

	if (reason == WAIT_STOPPED)
		return reason;
	if (raw->event.wall.handover.gil &&
	    raw->event.wall.handover.gil == raw->event.wall.lock.address)
		return WAIT_GIL;
	if (raw->event.wall.lock.java == JAVA_LOCK_MONITOR || flags & RUNTIME_AT_LOCK)
		return WAIT_LOCK;
	return flags & RUNTIME_AT_GIL ? WAIT_GIL : reason;
}

static u32 holder_of(struct wall_samples *wall_samples, const struct raw_sample *raw)
{
	const struct task_id *task = &raw->event.wall.holder;

	if (!wall_samples->names_holders)
		return 0;
	return task->pid ? symbolizer_thread(wall_samples->symbolizer, task)
			 : profile_add_waker(wall_samples->profile, WAKER_HIDDEN);
}

static u32 waker_of(struct wall_samples *wall_samples, const struct raw_sample *raw)
{
	if (raw->event.wall.end == WAIT_GOES_ON)
		return 0;
	if (raw->event.wall.handover.ready_ns)
		return has_true_holder(&raw->event, (struct wait_context){})
			       ? holder_of(wall_samples, raw)
			       : profile_add_waker(wall_samples->profile, WAKER_UNKNOWN);
	if (raw->event.wall.end == WAIT_WOKEN_UNSEEN || !raw->waker)
		return profile_add_waker(wall_samples->profile, WAKER_UNKNOWN);

	struct verdict *verdict = pool_get(&wall_samples->waker_kinds, &raw->waker->key);
	const struct task_id *task = &raw->event.wall.waker;

	if (!verdict->value)
		verdict->value = (int)waker_kind_of(wall_samples->kallsyms, raw->waker) + 1;

	enum waker_kind kind = verdict->value - 1;

	if (kind == WAKER_IS_TASK && task->tid)
		return symbolizer_thread(wall_samples->symbolizer, task);
	if (kind == WAKER_IS_TASK)
		return profile_add_waker(wall_samples->profile, WAKER_HIDDEN);
	return profile_add_waker(wall_samples->profile,
				 kind == WAKER_IS_TIMER ? WAKER_TIMER : WAKER_INTERRUPT);
}

/* `values` have the waker. */
static void describe_blocked(struct wall_samples *wall_samples, const struct raw_sample *raw,
			     u32 stack, u32 *values)
{
	struct profile *profile = wall_samples->profile;
	struct wait_context context = context_of(wall_samples, stack);
	enum wait_reason reason = values[ATTR_REASON] = reason_of(raw, context);
	bool is_woken_by_thread = profile_thread(profile, values[ATTR_WAKER])->tid;

	values[ATTR_DIRECTION] = wait_direction_of(&raw->event.wall.site, reason);
	if (is_woken_by_thread && raw->waker_user && !raw->event.wall.handover.ready_ns)
		values[ATTR_WAKER_STACK] =
			symbolizer_stack(wall_samples->symbolizer, raw->waker_user, NULL);
	if (reason != WAIT_LOCK && reason != WAIT_GIL)
		return;

	AUTO_FREE char *lock = awaited_lock_name(wall_samples->modules, &raw->event, context);

	values[ATTR_LOCK] = lock ? profile_add_string(profile, lock) : 0;
	if (!is_woken_by_thread && has_true_holder(&raw->event, context))
		values[ATTR_HOLDER] = holder_of(wall_samples, raw);
}

static void describe_runnable(struct wall_samples *wall_samples, const struct raw_sample *raw,
			      u32 *values)
{
	const struct wall_part *wall = &raw->event.wall;

	values[ATTR_REASON] = wall->site.flags & SITE_THROTTLED ? WAIT_THROTTLED : 0;
	values[ATTR_HOLDER] = wall->lock.holder_source ? holder_of(wall_samples, raw) : 0;
}

void wall_samples_describe(struct wall_samples *wall_samples, const struct raw_sample *raw,
			   struct profile_sample *wait)
{
	struct attribute_set set = { .values[ATTR_STATE] = raw->event.wall.state };

	if (raw->event.wall.state == STATE_BLOCKED)
		describe_blocked(wall_samples, raw, wait->stack, set.values);
	else
		describe_runnable(wall_samples, raw, set.values);
	wait->attributes = profile_add_attributes(wall_samples->profile, &set);
	wait->stack =
		wall_stack_in_state(wall_samples->symbolizer, wait->stack, raw->event.wall.state);
}

/* Three bits of the microseconds are kept, or each length would make an attribute set of its own.
 */
u32 wall_length_value(u64 length_ns)
{
	u32 length = MIN(length_ns / NS_PER_US, INT32_MAX);
	int dropped = MAX(ilogb(length + 1) - 2, 0);

	return (length >> dropped << dropped) + 1;
}

static void add_interval(struct wall_samples *wall_samples, const struct raw_sample *raw,
			 struct profile_sample sample)
{
	const struct wall_part *wall = &raw->event.wall;
	struct attribute_set set = *profile_attributes(wall_samples->profile, sample.attributes);

	sample.ns = wall->weight_ns & ~(u64)WEIGHT_OF_SHORT_WAITS;
	set.values[ATTR_STATE] = wall->state;
	if (wall->kind != WALL_SAMPLED)
		sample.stack =
			symbolizer_marked_stack(wall_samples->symbolizer, 0, MARKER_UNSAMPLED);
	if (wall->state == STATE_BLOCKED) {
		set.values[ATTR_REASON] = WAIT_UNKNOWN;
		set.values[ATTR_WAKER] =
			wall->kind == WALL_REMAINDER ? 0 : waker_of(wall_samples, raw);
		if (wall->kind == WALL_SAMPLED)
			describe_blocked(wall_samples, raw, sample.stack, set.values);
	} else if (wall->state == STATE_RUNNABLE && wall->kind == WALL_SAMPLED) {
		describe_runnable(wall_samples, raw, set.values);
	}
	if (wall->state != STATE_RUNNING &&
	    (wall->kind == WALL_REMAINDER ||
	     (sample.ns != wall->weight_ns && sample.ns != wall->length_ns)))
		set.values[ATTR_LENGTH] = wall_length_value(wall->length_ns);
	sample.attributes = profile_add_attributes(wall_samples->profile, &set);
	sample.stack = wall_stack_in_state(wall_samples->symbolizer, sample.stack, wall->state);
	if (wall->kind == WALL_MISSED)
		profile_count(wall_samples->profile, COUNTER_INFERRED_WAITS, 1);
	if (wall->kind == WALL_REMAINDER)
		VECTOR_PUSH(&wall_samples->remainders,
			    (struct remainder){ .sample = sample,
						.snapshots_left = REMAINDER_TIMEOUT });
	else
		enter(wall_samples, sample,
		      wall->kind == WALL_SAMPLED &&
			      (wall->state == STATE_RUNNING || sample.ns != wall->weight_ns));
}

/* The end of a wait that was for the GIL alone. A sample of short waits is not divided. */
static u64 gil_part_of(const struct sample_event *event)
{
	const struct wall_part *wall = &event->wall;
	u64 ready_ns = MIN(wall->handover.ready_ns ?: event->time_ns, event->time_ns);

	if (!wall->handover.gil || wall->kind != WALL_SAMPLED || wall->end == WAIT_GOES_ON ||
	    wall->weight_ns & WEIGHT_OF_SHORT_WAITS || wall->weight_ns <= 2 * LEAST_GIL_WAIT_NS)
		return 0;
	return MIN(MAX(event->time_ns - ready_ns, LEAST_GIL_WAIT_NS),
		   wall->weight_ns - LEAST_GIL_WAIT_NS) &
	       ~(u64)WEIGHT_OF_SHORT_WAITS;
}

void wall_samples_add(struct wall_samples *wall_samples, const struct raw_sample *raw,
		      struct profile_sample sample)
{
	u64 gil_ns = gil_part_of(&raw->event);

	if (!gil_ns)
		return add_interval(wall_samples, raw, sample);

	struct raw_sample part = *raw;
	struct wall_part *wall = &part.event.wall;

	wall->length_ns = wall->weight_ns -= gil_ns;
	sample.time_ns -= gil_ns;
	add_interval(wall_samples, &part, sample);

	wall->length_ns = wall->weight_ns = gil_ns;
	wall->lock = (struct awaited_lock){ .address = wall->handover.gil };
	wall->handover.ready_ns = 0;
	sample.time_ns += gil_ns;
	add_interval(wall_samples, &part, sample);
}

/* Lends the stack of a thread that was sampled to its peers, or borrows one for it. */
static void share_stack(struct wall_samples *wall_samples, struct remainder *remainder)
{
	const struct profile_sample *sample = &remainder->sample;
	const struct profile_thread *thread = profile_thread(wall_samples->profile, sample->thread);
	const struct column *column = column_of(wall_samples, sample);
	struct peers key = { .process = thread->process,
			     .name = thread->name,
			     .magnitude = ilogb(
				     (double)(column->ns - column->phase_ns + sample->ns) + 1) };
	struct peers *peers = pool_get(&wall_samples->peers, &key);

	if (column->last.thread)
		peers->stack = column->last.stack;
	else if (!remainder->peer_stack)
		remainder->peer_stack = peers->stack;
}

void wall_samples_settle(struct wall_samples *wall_samples, bool all)
{
	size_t kept = 0;

	/* The second pass is for those that came before the first of their peers. */
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < wall_samples->remainders.count; i++)
			if (sample_state(wall_samples->profile,
					 &wall_samples->remainders.items[i].sample) ==
			    STATE_RUNNING)
				share_stack(wall_samples, &wall_samples->remainders.items[i]);
	for (size_t i = 0; i < wall_samples->remainders.count; i++) {
		struct remainder remainder = wall_samples->remainders.items[i];
		struct profile_sample last = column_of(wall_samples, &remainder.sample)->last;

		if (last.thread) {
			if (sample_state(wall_samples->profile, &last) != STATE_RUNNING &&
			    !sample_get(wall_samples->profile, &last, ATTR_LENGTH))
				sample_set(wall_samples->profile, &last, ATTR_LENGTH,
					   wall_length_value(last.ns));
			last.ns = remainder.sample.ns;
			enter(wall_samples, last, false);
		} else if (all || !--remainder.snapshots_left) {
			if (sample_state(wall_samples->profile, &remainder.sample) == STATE_BLOCKED)
				sample_set(wall_samples->profile, &remainder.sample, ATTR_WAKER,
					   profile_add_waker(wall_samples->profile, WAKER_UNKNOWN));
			if (remainder.peer_stack)
				remainder.sample.stack = symbolizer_stack_under(
					wall_samples->symbolizer, MARKER_UNSAMPLED,
					remainder.peer_stack);
			enter(wall_samples, remainder.sample, false);
		} else {
			wall_samples->remainders.items[kept++] = remainder;
		}
	}
	wall_samples->remainders.count = kept;
}
