#include "lib/profile/long_waits.h"

/* Times are stored in microseconds, and lengths in nanoseconds. */
#define SEAM_NS NS_PER_US
#define HISTORY_SEAM_NS (20 * NS_PER_MS)

/* No wait is cut sooner. */
#define SHORTEST_PIECE_NS NS_PER_SEC

#define MAX_KERNEL_DEPTH 128

struct piece {
	struct profile_sample sample; /* without a thread if there is none */
	u32 kept_stack;
	struct attribute_set kept_attributes; /* with kept stacks in place of the profile's */
	u64 numbering;			      /* in which the sample's own stacks are valid */
	size_t row;
};

/* A thread under all its names. */
struct waiter {
	u64 start_ns, tid;
	u64 latest_ns; /* the end of its last sample */
	/* A blocked wait may be sent after the runnable one that follows it, so each has a place.
	 */
	struct piece blocked, runnable;
};

struct kept_id {
	u32 stack, kept;
};

struct long_waits {
	struct profile *profile;
	struct pool waiters;
	VECTOR(u32) by_thread; /* a waiter's number plus one, or 0 */
	/* The stacks of pieces, since the profile's may get other ids meanwhile. */
	VECTOR(struct profile_stack) kept;
	struct pool kept_ids;
	u64 numbering;
	VECTOR(u32) path;
	/* For long_waits_add_all(): each wait goes back to the row of its last piece. */
	struct profile_sample *rows;
	bool *is_wait;
	size_t row;
};

struct long_waits *long_waits_new(struct profile *profile)
{
	struct long_waits *waits = xcalloc(1, sizeof(*waits));

	waits->profile = profile;
	waits->waiters = POOL_KEYED(struct waiter, latest_ns);
	waits->kept_ids = POOL_KEYED(struct kept_id, kept);
	VECTOR_PUSH(&waits->kept, (struct profile_stack){});
	return waits;
}

void long_waits_free(struct long_waits *waits)
{
	if (!waits)
		return;
	pool_release(&waits->waiters);
	free(waits->by_thread.items);
	pool_release(&waits->kept_ids);
	free(waits->kept.items);
	free(waits->path.items);
	free(waits);
}

void long_waits_forget_ids(struct long_waits *waits)
{
	pool_release(&waits->kept_ids);
	waits->numbering++;
}

static u32 *kept_id(struct long_waits *waits, u32 stack)
{
	return &((struct kept_id *)pool_get(&waits->kept_ids, &stack))->kept;
}

static u32 keep_stack(struct long_waits *waits, u32 stack)
{
	for (; stack && !*kept_id(waits, stack);
	     stack = profile_stack(waits->profile, stack)->parent)
		VECTOR_PUSH(&waits->path, stack);

	u32 kept = *kept_id(waits, stack);

	while (waits->path.count) {
		stack = waits->path.items[--waits->path.count];
		VECTOR_PUSH(&waits->kept,
			    (struct profile_stack){
				    .parent = kept,
				    .frame = profile_stack(waits->profile, stack)->frame });
		*kept_id(waits, stack) = kept = waits->kept.count - 1;
	}
	return kept;
}

static u32 restore_stack(struct long_waits *waits, u32 kept)
{
	u32 stack = 0;

	for (; kept; kept = waits->kept.items[kept].parent)
		VECTOR_PUSH(&waits->path, waits->kept.items[kept].frame);
	while (waits->path.count)
		stack = profile_add_stack(waits->profile, stack,
					  waits->path.items[--waits->path.count]);
	return stack;
}

static void hold(struct long_waits *waits, struct piece *piece, const struct profile_sample *wait)
{
	*piece = (struct piece){ *wait, keep_stack(waits, wait->stack),
				 *profile_attributes(waits->profile, wait->attributes),
				 waits->numbering, waits->row };
	for (int i = 0; i < ATTRIBUTES; i++)
		if (attribute_table[i].type == ATTRIBUTE_STACK)
			piece->kept_attributes.values[i] =
				keep_stack(waits, piece->kept_attributes.values[i]);
}

/* Takes the sample out of its place, with the ids that its stacks have now. */
static struct profile_sample take(struct long_waits *waits, struct piece *piece)
{
	struct profile_sample sample = piece->sample;
	struct attribute_set set = piece->kept_attributes;

	piece->sample.thread = 0;
	if (piece->numbering == waits->numbering)
		return sample;
	for (int i = 0; i < ATTRIBUTES; i++)
		if (attribute_table[i].type == ATTRIBUTE_STACK)
			set.values[i] = restore_stack(waits, set.values[i]);
	sample.stack = restore_stack(waits, piece->kept_stack);
	sample.attributes = profile_add_attributes(waits->profile, &set);
	return sample;
}

static struct waiter *waiter_of(struct long_waits *waits, u32 id)
{
	const struct profile_thread *thread = profile_thread(waits->profile, id);

	while (waits->by_thread.count <= id)
		VECTOR_PUSH(&waits->by_thread, 0);
	if (!waits->by_thread.items[id])
		waits->by_thread.items[id] =
			1 + pool_intern(&waits->waiters, (u64[]){ thread->start_ns, thread->tid });
	return pool_at(&waits->waiters, waits->by_thread.items[id] - 1);
}

static bool follows(const struct profile *profile, const struct profile_sample *sample,
		    const struct profile_sample *piece)
{
	/* The history dates each segment anew, and keeps waits to the millisecond. */
	u64 seam_ns = sample_state(profile, sample) == STATE_BLOCKED &&
				      sample->ns % NS_PER_MS == 0 &&
				      !sample_get(profile, sample, ATTR_LENGTH)
			      ? HISTORY_SEAM_NS
			      : SEAM_NS;

	return piece->thread &&
	       sample->time_ns - sample->ns - piece->time_ns + seam_ns <= 2 * seam_ns;
}

/* Whether it is only markers and the kernel's frames, as when the thread moved on. */
static bool lacks_user_frames(const struct profile *profile, u32 stack)
{
	for (int depth = 0; stack && depth < MAX_KERNEL_DEPTH; depth++) {
		u32 frame = profile_stack(profile, stack)->frame;
		u32 kind = profile_function(profile, profile_frame(profile, frame)->function)->kind;

		if (kind != FUNCTION_MARKER && kind != FUNCTION_KERNEL)
			return false;
		stack = profile_stack(profile, stack)->parent;
	}
	return !stack;
}

static void pass_on(struct long_waits *waits, const struct profile_sample *sample, size_t row)
{
	if (!waits->rows) {
		profile_add_sample(waits->profile, sample);
		return;
	}
	waits->rows[row] = *sample;
	waits->is_wait[row] = true;
}

static void release(struct long_waits *waits, const struct waiter *waiter, struct piece *piece)
{
	struct profile *profile = waits->profile;

	if (!piece->sample.thread)
		return;

	struct profile_sample wait = take(waits, piece);

	/* The thread went on, so the end of its wait was lost. */
	if (sample_state(profile, &wait) == STATE_BLOCKED && wait.ns >= SHORTEST_PIECE_NS &&
	    waiter->latest_ns > wait.time_ns + SEAM_NS)
		sample_set(profile, &wait, ATTR_WAKER, profile_add_waker(profile, WAKER_UNKNOWN));
	pass_on(waits, &wait, piece->row);
}

static bool is_piece(const struct profile *profile, const struct profile_sample *sample)
{
	/* `top` saves a part of a recording, which may begin with any part of a piece. */
	if (sample_state(profile, sample) == STATE_BLOCKED)
		return !sample_get(profile, sample, ATTR_WAKER);
	return sample->ns >= SHORTEST_PIECE_NS;
}

static void join(struct profile *profile, struct profile_sample *wait,
		 struct profile_sample earlier)
{
	struct attribute_set set = *profile_attributes(profile, wait->attributes);

	wait->ns += earlier.ns;
	wait->count += earlier.count;
	if (lacks_user_frames(profile, wait->stack)) {
		wait->stack = earlier.stack;
		set.values[ATTR_REASON] = sample_get(profile, &earlier, ATTR_REASON);
	}
	for (int i = 0; i < ATTRIBUTES; i++)
		if (!set.values[i] && attribute_table[i].type != ATTRIBUTE_ENUM)
			set.values[i] = sample_get(profile, &earlier, i);
	wait->attributes = profile_add_attributes(profile, &set);
}

void long_waits_add(struct long_waits *waits, const struct profile_sample *sample)
{
	struct profile *profile = waits->profile;
	enum thread_state state = sample_state(profile, sample);
	struct waiter *waiter =
		sample->thread && sample->time_ns ? waiter_of(waits, sample->thread) : NULL;

	if (waiter)
		waiter->latest_ns = MAX(waiter->latest_ns, sample->time_ns);
	if (!waiter || (state != STATE_BLOCKED && state != STATE_RUNNABLE) ||
	    profile_stack_is_lost(profile, sample->stack)) {
		pass_on(waits, sample, waits->row);
		return;
	}

	struct piece *piece = state == STATE_BLOCKED ? &waiter->blocked : &waiter->runnable;
	struct profile_sample wait = *sample;

	if (follows(profile, sample, &piece->sample))
		join(profile, &wait, take(waits, piece));
	if (is_piece(profile, sample)) {
		release(waits, waiter, piece);
		hold(waits, piece, &wait);
	} else {
		pass_on(waits, &wait, waits->row);
	}
}

void long_waits_finish(struct long_waits *waits)
{
	for (u32 i = 0; i < waits->waiters.count; i++) {
		struct waiter *waiter = pool_at(&waits->waiters, i);

		release(waits, waiter, &waiter->blocked);
		release(waits, waiter, &waiter->runnable);
	}
}

void long_waits_add_all(struct profile *profile, struct profile_sample *samples, size_t count)
{
	CLEANUP(long_waits_freep) struct long_waits *waits = long_waits_new(profile);
	AUTO_FREE bool *is_wait = xcalloc(count, sizeof(bool));

	waits->rows = samples;
	waits->is_wait = is_wait;
	for (; waits->row < count; waits->row++)
		long_waits_add(waits, &samples[waits->row]);
	long_waits_finish(waits);
	for (size_t i = 0; i < count; i++)
		if (is_wait[i])
			profile_add_sample(profile, &samples[i]);
}
