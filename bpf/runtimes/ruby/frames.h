/*
 * Steps through the control frames of an execution context. Naming one takes some twenty reads, so
 * the words of recent frames are cached, and most take none.
 */
#pragma once

#include "bpf/runtimes/ruby/objects.h"

#define RUBY_CACHE_BITS 13

/*
 * The key is a frame's pc, iseq and method entry. What is in a stack is freed only by a collection
 * that starts later, so they mean the same within an `epoch`. After that the `stamp` must agree.
 * It is of the method's serial number, which is never reused, and a method keeps its code alive.
 * All CPUs write here, and `check` shows a torn entry too.
 */
static struct ruby_cached_frame {
	__u64 check, word, stamp;
	__u64 epoch; /* mixed with `check` */
} ruby_cache[1 << RUBY_CACHE_BITS];

INLINE bool ruby_is_c_frame(const struct ruby_position *at)
{
	return RUBY_MAGIC(at->flags) == RUBY_MAGIC_CFUNC;
}

/* For the frame's function at a pc, or at the odd address ruby_position.code for its name alone. */
INLINE __u64 ruby_key(const struct ruby_walk *walk, __u64 pc)
{
	return hash_more(hash_more(hash_more(walk->program, pc), walk->at.iseq),
			 walk->at.environment.method);
}

INLINE struct ruby_cached_frame *ruby_cached_at(__u64 key)
{
	return &ruby_cache[key >> (64 - RUBY_CACHE_BITS)];
}

GLOBAL int ruby_cache_word(struct unwinder *unwinder, __u64 pc, __u64 word)
{
	if (!unwinder || will_replay(unwinder))
		return 0;

	const struct ruby_walk *walk = RUBY_OF(unwinder);
	/* Only the pc tells a method's blocks apart for good: compaction moves their iseqs. */
	__u64 stamp = pc || RUBY_MAGIC(walk->at.flags) == RUBY_MAGIC_METHOD || !walk->at.iseq
			      ? walk->at.stamp
			      : 0;
	__u64 key = ruby_key(walk, pc), check = hash_more(hash_more(key, word), stamp);

	*ruby_cached_at(key) =
		(struct ruby_cached_frame){ check, word, stamp, check ^ walk->epoch };
	return 0;
}

INLINE __u64 ruby_stamp(__u64 owner, __u64 serial)
{
	return hash_more(hash_more(hash_seed, owner), serial) | 1;
}

INLINE int ruby_skip_frame(struct ruby_walk *walk)
{
	walk->at.frame += walk->layout.frame_size;
	return RUBY_READ_FRAME;
}

/* Ends the frame with its word, and returns the next stage. */
GLOBAL int ruby_add_frame(struct unwinder *unwinder, __u64 word)
{
	if (!unwinder || will_replay(unwinder))
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	struct stack_event *stack = &unwinder->stack;
	bool is_c = ruby_is_c_frame(&walk->at);

	/* This frame may bring two anchors, and the walk ends with one and a name. */
	if (stack->runtime.words + 5 > RUNTIME_MAX_WORDS) {
		stack->runtime.flags |= RUNTIME_TOO_DEEP;
		return RUBY_NAME_THREAD;
	}
	if (is_c && walk->is_after_c && (word & WORD_NO_INSTRUCTION) == RUBY_IN_EXTENSION)
		push_word(stack, WORD(WORD_ANCHOR, RUBY_AT_CALLBACK));
	push_word(stack, word);
	if (walk->at.flags & RUBY_IS_FINISH)
		push_word(stack, WORD(WORD_ANCHOR, RUBY_AT_EVALUATOR));
	walk->is_after_c = is_c;
	return ruby_skip_frame(walk);
}

/* The innermost frame may be half written. Any other that makes no sense is there, but unknown. */
INLINE int ruby_give_up_frame(struct unwinder *unwinder)
{
	struct ruby_walk *walk = RUBY_OF(unwinder);

	return walk->at.frame == walk->top_frame ? ruby_skip_frame(walk)
						 : ruby_add_frame(unwinder, WORD(WORD_CODE, 0));
}

/*
 * The word that the cache has, or 0. For a word it also sets the stamp. These are a step's last
 * reads, so the cache may change before the step is taken again.
 */
GLOBAL __u64 ruby_cached_word(struct unwinder *unwinder, __u64 pc)
{
	if (!unwinder)
		return 0;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 key = ruby_key(walk, pc);
	struct ruby_cached_frame *slot = ruby_cached_at(key), cached = *slot;
	__u64 blob = cached.word >> WORD_INSTRUCTION_BITS;

	if (cached.check != hash_more(hash_more(key, cached.word), cached.stamp))
		return 0;
	if (cached.epoch == (cached.check ^ walk->epoch)) {
		walk->at.stamp = cached.stamp;
		return cached.word;
	}
	/* The daemon keeps a blob for much longer than an epoch after it has left the map. */
	if (!cached.stamp || blob_map[blob % BLOB_SLOTS] != blob ||
	    !fetch(unwinder, walk->at.environment.method, RUBY_SLOT_SIZE) ||
	    (member(unwinder, 0) & RUBY_IMEMO_MASK) != RUBY_IMEMO_METHOD ||
	    ruby_stamp(member(unwinder, RUBY_METHOD_OWNER),
		       peek(unwinder, member(unwinder, RUBY_METHOD_DEFINITION) +
					      RUBY_DEFINITION_SERIAL)) != cached.stamp)
		return 0;
	slot->epoch = cached.check ^ walk->epoch;
	walk->at.stamp = cached.stamp;
	return cached.word;
}

/* Goes on from the environment that has been read. Only a local one has the method. */
INLINE int ruby_look_up(struct unwinder *unwinder)
{
	struct ruby_position *at = &RUBY_OF(unwinder)->at;

	at->is_in_eval |= RUBY_MAGIC(at->environment.flags) == RUBY_MAGIC_EVAL;
	if (!(at->environment.flags & RUBY_IS_LOCAL))
		return RUBY_LEAVE_BLOCK;

	__u64 word = ruby_cached_word(unwinder, at->pc);

	return word ? ruby_add_frame(unwinder, word) : RUBY_READ_METHOD;
}

INLINE __u8 *ruby_window(struct unwinder *unwinder, __u64 window)
{
	return unwinder->runtime.blob.bytes + RUBY_MAX_BLOB + window * RUBY_WINDOW_SIZE;
}

/* Moves a window to an address within the context's stack. */
GLOBAL int ruby_move_window(struct unwinder *unwinder, __u64 window, __u64 start)
{
	if (!unwinder || window > RUBY_VALUES)
		return false;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 left = walk->stack_end - start;

	if (!fetch(unwinder, start, left < RUBY_WINDOW_SIZE ? left : RUBY_WINDOW_SIZE))
		return false;
	bpf_probe_read_kernel(ruby_window(unwinder, window), RUBY_WINDOW_SIZE,
			      unwinder->runtime.replay.object);
	walk->at.window_starts[window] = start;
	return true;
}

INLINE bool ruby_window_has(const struct ruby_walk *walk, const enum ruby_window window,
			    __u64 address, __u64 size)
{
	return address - walk->at.window_starts[window] <= RUBY_WINDOW_SIZE - size;
}

INLINE const __u64 *ruby_in_window(struct unwinder *unwinder, const enum ruby_window window,
				   __u64 address)
{
	__u64 offset = address - RUBY_OF(unwinder)->at.window_starts[window];

	OPAQUE(offset);
	return (const __u64 *)(ruby_window(unwinder, window) + offset % RUBY_WINDOW_SIZE);
}

/* One that a Proc has captured is on the heap. */
GLOBAL int ruby_read_environment(struct unwinder *unwinder, __u64 pointer)
{
	if (!unwinder)
		return false;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 address = pointer - offsetof(struct ruby_environment, flags);
	const void *bytes = unwinder->runtime.replay.object;

	if (ruby_window_has(walk, RUBY_VALUES, address, sizeof(struct ruby_environment)))
		bytes = ruby_in_window(unwinder, RUBY_VALUES, address);
	else if (!fetch(unwinder, address, sizeof(struct ruby_environment)))
		return false;
	walk->at.environment = *(const struct ruby_environment *)bytes;
	return true;
}

/* The callers' environments lie below this one. */
INLINE void ruby_follow_values(struct unwinder *unwinder, __u64 pointer)
{
	const struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 height = pointer + sizeof(__u64) - walk->stack;

	if (height < walk->stack_end - walk->stack &&
	    !ruby_window_has(walk, RUBY_VALUES, pointer - offsetof(struct ruby_environment, flags),
			     sizeof(struct ruby_environment)))
		ruby_move_window(
			unwinder, RUBY_VALUES,
			walk->stack + (height > RUBY_WINDOW_SIZE ? height - RUBY_WINDOW_SIZE : 0));
}

GLOBAL int ruby_read_frame(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	struct ruby_position *at = &walk->at;

	if (at->frame >= walk->stack_end)
		return RUBY_NAME_THREAD;
	if (!ruby_window_has(walk, RUBY_FRAMES, at->frame, walk->layout.frame_size) &&
	    !ruby_move_window(unwinder, RUBY_FRAMES, at->frame))
		return RUBY_FAILED;

	__u64 pointer = *ruby_in_window(unwinder, RUBY_FRAMES, at->frame + RUBY_FRAME_ENVIRONMENT);

	at->pc = *ruby_in_window(unwinder, RUBY_FRAMES, at->frame + RUBY_FRAME_PC);
	at->iseq = *ruby_in_window(unwinder, RUBY_FRAMES, at->frame + RUBY_FRAME_ISEQ);
	ruby_follow_values(unwinder, pointer);
	at->flags = ruby_read_environment(unwinder, pointer) ? at->environment.flags : 0;
	at->is_in_eval = false;
	switch (RUBY_MAGIC(at->flags)) {
	case RUBY_MAGIC_IFUNC:
	case RUBY_MAGIC_DUMMY:
		return ruby_skip_frame(walk);
	case RUBY_MAGIC_CFUNC:
		at->pc = at->iseq = 0;
		break;
	case RUBY_MAGIC_METHOD:
	case RUBY_MAGIC_BLOCK:
	case RUBY_MAGIC_CLASS:
	case RUBY_MAGIC_TOP:
	case RUBY_MAGIC_EVAL:
	case RUBY_MAGIC_RESCUE:
		/* Compiled code writes the pc only before a call. */
		if (at->frame == walk->top_frame && unwinder->runtime.saw_jit)
			at->pc = 0;
		break;
	default:
		return at->frame == walk->top_frame ? ruby_skip_frame(walk) : RUBY_FAILED;
	}
	return ruby_look_up(unwinder);
}

GLOBAL int ruby_leave_block(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;
	return ruby_read_environment(unwinder,
				     RUBY_OF(unwinder)->at.environment.outer & ~RUBY_OUTER_TAG)
		       ? ruby_look_up(unwinder)
		       : ruby_give_up_frame(unwinder);
}
