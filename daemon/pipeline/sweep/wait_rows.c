#include "daemon/pipeline/sweep/wait_rows.h"

#include "daemon/pipeline/waits/wall_samples.h"

/* A piece is written once it is this long, and this part of its wait. A crash loses no more. */
#define SHORTEST_PIECE_NS (2 * NS_PER_SEC)
#define PIECE_SHARE 4

/* A stack that has not come by then is given up. */
#define STACK_PATIENCE_NS (10 * NS_PER_SEC)

/* Less than this waits for more, since its row would cost more than it says. */
#define LEAST_PENDING_NS (5 * NS_PER_MS)

static u64 whole_ms(u64 ns)
{
	return ns - ns % NS_PER_MS;
}

static struct profile_sample unsampled(const struct sweep_output *output, u32 thread,
				       enum thread_state state)
{
	struct profile_sample wait = {
		.thread = thread,
		.stack = wall_stack_in_state(
			output->symbolizer,
			symbolizer_marked_stack(output->symbolizer, 0, MARKER_UNSAMPLED), state),
	};

	sample_set(output->profile, &wait, ATTR_STATE, state);
	sample_set(output->profile, &wait, ATTR_REASON, state == STATE_BLOCKED ? WAIT_UNKNOWN : 0);
	return wait;
}

static void add_row(const struct sweep_output *output, struct profile_sample wait, u64 from_ns,
		    u64 until_ns, u64 ns)
{
	wait.time_ns = until_ns + output->to_epoch_ns;
	wait.count = (double)(MAX(until_ns - MIN(from_ns, until_ns), NS_PER_MS) / NS_PER_MS);
	wait.ns = ns;
	VECTOR_PUSH(&output->profile->waits, wait);
}

/* Without a waker, it would be taken for a piece of the next wait. */
static void mark_ended(const struct sweep_output *output, struct profile_sample *wait)
{
	if (sample_state(output->profile, wait) == STATE_BLOCKED)
		sample_set(output->profile, wait, ATTR_WAKER,
			   profile_add_waker(output->profile, WAKER_UNKNOWN));
}

struct long_wait long_wait_begin(u64 switches, u64 from_ns)
{
	return (struct long_wait){ .switches = switches,
				   .from_ns = from_ns,
				   .written_ns = whole_ms(from_ns) };
}

bool long_wait_is_due(const struct long_wait *wait, u64 time_ns, bool all)
{
	if (!wait->from_ns || time_ns < wait->from_ns + LONG_WAIT_NS)
		return false;

	u64 age_ns = time_ns - wait->from_ns, piece_ns = whole_ms(time_ns) - wait->written_ns;

	if (all)
		return piece_ns;
	return piece_ns >= MAX(SHORTEST_PIECE_NS, age_ns / PIECE_SHARE) &&
	       (wait->seen.thread || age_ns > STACK_PATIENCE_NS);
}

void long_wait_write(struct long_wait *wait, const struct sweep_output *output, u32 thread,
		     u64 time_ns)
{
	struct profile_sample piece =
		wait->seen.thread ? wait->seen : unsampled(output, thread, STATE_BLOCKED);
	u64 until_ns = MAX(whole_ms(time_ns), wait->written_ns + NS_PER_MS);

	if (wait->until_ns)
		mark_ended(output, &piece);
	add_row(output, piece, wait->written_ns, until_ns, until_ns - wait->written_ns);
	wait->written_ns = until_ns;
}

void long_wait_drop_holder(struct long_wait *wait, const struct sweep_output *output, u64 time_ns)
{
	if (!wait->from_ns || !sample_get(output->profile, &wait->seen, ATTR_HOLDER))
		return;
	if (long_wait_is_due(wait, time_ns, true))
		long_wait_write(wait, output, wait->seen.thread, time_ns);
	sample_set(output->profile, &wait->seen, ATTR_HOLDER, 0);
}

/* Returns what is left over of `ns`. */
static u64 add_short_row(struct short_waits *waits, const struct sweep_output *output,
			 struct profile_sample wait, u64 until_ns, u64 ns)
{
	if (!whole_ms(ns))
		return ns;
	mark_ended(output, &wait);
	sample_set(output->profile, &wait, ATTR_LENGTH, wall_length_value(wait.ns));
	add_row(output, wait, MIN(waits->from_ns, until_ns - MIN(until_ns, ns)), until_ns,
		whole_ms(ns));
	waits->from_ns = until_ns;
	return ns % NS_PER_MS;
}

/* The row has the very time of the sample, since that is when its holder is known to have held on.
 */
static void write_seen(struct short_waits *waits, const struct sweep_output *output)
{
	waits->pending_ns +=
		add_short_row(waits, output, waits->seen, waits->seen.time_ns, waits->seen_ns);
	waits->seen_ns = 0;
}

void short_waits_see(struct short_waits *waits, const struct sweep_output *output,
		     const struct profile_sample *wait)
{
	if (wait->stack != waits->seen.stack || wait->attributes != waits->seen.attributes ||
	    wait->thread != waits->seen.thread)
		write_seen(waits, output);
	waits->seen = *wait;
	waits->seen_ns += waits->pending_ns;
	waits->pending_ns = 0;
}

void short_waits_write(struct short_waits *waits, const struct sweep_output *output, u32 thread,
		       enum thread_state state, u64 time_ns)
{
	write_seen(waits, output);
	if (waits->pending_ns < LEAST_PENDING_NS)
		return;

	struct profile_sample wait =
		waits->seen.thread ? waits->seen : unsampled(output, thread, state);

	sample_set(output->profile, &wait, ATTR_HOLDER, 0);
	waits->pending_ns = add_short_row(waits, output, wait, time_ns, waits->pending_ns);
}
