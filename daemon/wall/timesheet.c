#include "daemon/wall/timesheet.h"

#include <math.h>

#include "daemon/names/wait_reason.h"

#define REMAINDER_PATIENCE 4 /* snapshots */

_Static_assert((int)SAMPLE_RUNNABLE == STATE_RUNNABLE && (int)SAMPLE_BLOCKED == STATE_BLOCKED,
	       "BPF numbers the states as the profile does");

/* One thread's time in one state, under whichever names. */
struct column {
	u64 start_ns;
	u32 tid, state;
	u64 ns, count;
	struct profile_sample last;
};

struct verdict {
	u64 stack_key;
	int value; /* + 1, so 0 until it is known */
};

struct remainder {
	struct profile_sample sample;
	int patience;
};

struct timesheet {
	struct profile *profile;
	struct namer *namer;
	const struct kernel *kernel;
	struct pool columns, reasons, waker_kinds;
	VECTOR(struct remainder) remainders;
};

struct timesheet *timesheet_new(struct profile *profile, struct namer *namer,
				const struct kernel *kernel)
{
	struct timesheet *timesheet = xcalloc(1, sizeof(*timesheet));

	timesheet->profile = profile;
	timesheet->namer = namer;
	timesheet->kernel = kernel;
	timesheet->columns = POOL_KEYED(struct column, ns);
	timesheet->reasons = timesheet->waker_kinds = POOL_KEYED(struct verdict, value);
	return timesheet;
}

void timesheet_free(struct timesheet *timesheet)
{
	if (!timesheet)
		return;
	pool_release(&timesheet->columns);
	pool_release(&timesheet->reasons);
	pool_release(&timesheet->waker_kinds);
	free(timesheet->remainders.items);
	free(timesheet);
}

/* The golden ratio spreads the columns' phases evenly. */
#define PHASE_STEP 0.6180339887

static struct column *column_of(struct timesheet *timesheet, const struct profile_sample *sample)
{
	const struct profile_thread *thread = profile_thread(timesheet->profile, sample->thread);
	struct column key = { .start_ns = thread->start_ns,
			      .tid = thread->tid,
			      .state = sample->state };

	u32 known = timesheet->columns.count, id = pool_intern(&timesheet->columns, &key);
	struct column *column = pool_at(&timesheet->columns, id);

	/* If all rounded alike, a thousand waits of a third of a period would count as none. */
	if (id == known)
		column->ns = (u64)(fmod(0.5 + id * PHASE_STEP, 1) *
				   (double)timesheet->profile->period_ns);
	return column;
}

/* Rounds the column's total and not each sample, so that no time is rounded away. */
static void enter(struct timesheet *timesheet, struct profile_sample sample, bool takes_remainder)
{
	struct column *column = column_of(timesheet, &sample);
	u64 period = timesheet->profile->period_ns;
	u64 total = (column->ns += sample.ns) / period;

	sample.count = (double)(total - column->count);
	column->count = total;
	if (takes_remainder && sample.time_ns >= column->last.time_ns)
		column->last = sample;
	profile_add_sample(timesheet->profile, &sample);
}

static u32 add_state_marker(struct namer *namer, u32 stack, enum thread_state state)
{
	if (state == STATE_RUNNING)
		return stack;
	return namer_marked_stack(namer, stack,
				  state == STATE_BLOCKED ? MARKER_BLOCKED : MARKER_RUNNABLE);
}

static enum wait_reason reason_of(struct timesheet *timesheet, const struct raw_stack *stack)
{
	struct verdict *verdict = pool_get(&timesheet->reasons, &stack->key);

	if (!verdict->value)
		verdict->value = (int)wait_reason_of(timesheet->kernel, stack) + 1;
	return verdict->value - 1;
}

static u32 waker_of(struct timesheet *timesheet, const struct raw_sample *raw)
{
	struct verdict *verdict = pool_get(&timesheet->waker_kinds, &raw->waker->key);
	const struct task_id *task = &raw->event.wall.waker;

	if (!verdict->value)
		verdict->value = (int)waker_kind_of(timesheet->kernel, raw->waker) + 1;

	enum waker_kind kind = verdict->value - 1;

	if (kind == WAKER_IS_TASK && task->tid)
		return namer_thread(timesheet->namer, task);

	u32 name =
		profile_add_string(timesheet->profile, kind == WAKER_IS_TASK	? WAKER_HIDDEN
						       : kind == WAKER_IS_TIMER ? WAKER_TIMER
										: WAKER_INTERRUPT);

	return profile_add_thread(timesheet->profile,
				  &(struct profile_thread){ .name = name, .process = name });
}

void timesheet_add(struct timesheet *timesheet, const struct raw_sample *raw,
		   struct profile_sample sample)
{
	sample.ns = raw->event.wall.weight_ns & ~(u64)WEIGHT_OF_SHORT_WAITS;
	if (raw->event.wall.is_remainder)
		sample.stack = namer_marked_stack(timesheet->namer, 0, MARKER_UNSAMPLED);
	sample.state = raw->event.wall.state;
	sample.stack = add_state_marker(timesheet->namer, sample.stack, sample.state);
	if (raw->event.wall.is_remainder) {
		VECTOR_PUSH(&timesheet->remainders,
			    (struct remainder){ sample, REMAINDER_PATIENCE });
		return;
	}
	if (sample.state == STATE_BLOCKED && raw->kernel)
		sample.reason = reason_of(timesheet, raw->kernel);
	if (sample.state == STATE_BLOCKED && raw->user &&
	    raw->user->runtime.flags & RUNTIME_AT_GIL && sample.reason != WAIT_STOPPED)
		sample.reason = WAIT_GIL;
	if (raw->waker)
		sample.waker = waker_of(timesheet, raw);
	enter(timesheet, sample,
	      sample.state == STATE_RUNNING || sample.ns != raw->event.wall.weight_ns);
}

void timesheet_settle(struct timesheet *timesheet, bool all)
{
	size_t kept = 0;

	for (size_t i = 0; i < timesheet->remainders.count; i++) {
		struct remainder remainder = timesheet->remainders.items[i];
		struct profile_sample last = column_of(timesheet, &remainder.sample)->last;

		if (last.thread) {
			last.ns = remainder.sample.ns;
			enter(timesheet, last, false);
		} else if (all || !--remainder.patience) {
			enter(timesheet, remainder.sample, false);
		} else {
			timesheet->remainders.items[kept++] = remainder;
		}
	}
	timesheet->remainders.count = kept;
}
