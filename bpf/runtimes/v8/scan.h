/*
 * The daemon walks a copy of a stack later, and has no heap to read names from. So BPF names all
 * that looks like a frame there: two objects below a pointer further up the stack. That includes
 * the remains of frames that have returned, and the daemon takes those that its walk comes to.
 */
#pragma once

#include "bpf/runtimes/v8/objects.h"
#include "bpf/unwind/copy.h"

#define V8_CHUNK_WORDS 64
#define V8_CHUNK_SIZE (V8_CHUNK_WORDS * sizeof(__u64))
#define V8_MAX_SCAN ((__u64)COPY_MAX_PAGES * COPY_PAGE_SIZE)

_Static_assert(V8_CHUNK_SIZE <= OBJECT_SIZE, "a chunk is read at once");

GLOBAL int v8_begin_scan(struct unwinder *unwinder)
{
	if (!unwinder || unwinder->stack.end != WALK_NEEDS_TABLE)
		return 0;

	__u64 sp = unwinder->state.registers[GPR_SP];
	struct v8_scan *scan = &unwinder->runtime.v8.at.scan;

	choose_stack_range(unwinder, sp);
	scan->chunk = sp - sp % V8_CHUNK_SIZE;
	scan->end = unwinder->copy.end < sp + V8_MAX_SCAN ? unwinder->copy.end : sp + V8_MAX_SCAN;
	return 0;
}

INLINE __u16 *v8_link_to(struct unwinder *unwinder, __u64 target)
{
	__u64 slot = target / sizeof(__u64);

	OPAQUE(slot);
	return &unwinder->runtime.v8.links[slot % V8_RECENT_LINKS];
}

/*
 * Where a frame seems to be in its code, or 0: its callee's record has the nearest link to it, and
 * then the return address. The innermost has the registers.
 */
GLOBAL __u64 v8_guess_address(struct unwinder *unwinder, __u64 frame)
{
	if (!unwinder)
		return 0;

	const struct unwind_state *state = &unwinder->state;
	__u64 record = state->registers[GPR_SP] + *v8_link_to(unwinder, frame) * sizeof(__u64);

	if (state->registers[GPR_FP] == frame && !state->after_call)
		return state->pc;
	if (record >= frame || peek(unwinder, record) != frame)
		return 0;
	return unwind_strip(state, peek(unwinder, record + sizeof(__u64))) - 1;
}

static long v8_sort_word_loop(__u32 index, struct unwinder **unwinder)
{
	struct v8_scan *scan = &(*unwinder)->runtime.v8.at.scan;
	__u64 offset = index * sizeof(__u64), word = member(*unwinder, offset);
	__u64 bit = 1ULL << index % V8_CHUNK_WORDS;

	if (V8_IS_OBJECT(word)) {
		scan->objects |= bit;
	} else if (word % 8 == 0 && word - (scan->chunk + offset) <= MAX_CHAINED_FRAME) {
		scan->links |= bit;
		*v8_link_to(*unwinder, word) =
			(scan->chunk + offset - (*unwinder)->state.registers[GPR_SP]) /
			sizeof(__u64);
	}
	return 0;
}

INLINE void v8_scan_chunk(struct unwinder *unwinder)
{
	struct v8_scan *scan = &unwinder->runtime.v8.at.scan;
	struct unwinder *context = unwinder;
	__u64 below = scan->objects;

	scan->objects = scan->links = 0;
	if (fetch(unwinder, scan->chunk, V8_CHUNK_SIZE))
		bpf_loop(V8_CHUNK_WORDS, v8_sort_word_loop, &context, 0);
	scan->candidates = scan->links & (scan->objects << 1 | below >> (V8_CHUNK_WORDS - 1)) &
			   (scan->objects << 2 | below >> (V8_CHUNK_WORDS - 2));
	scan->address = scan->chunk;
	scan->chunk += V8_CHUNK_SIZE;
}

/* A step of replay.h: reads a chunk, or passes some of its words. */
GLOBAL int v8_scan(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	struct v8_progress *at = &unwinder->runtime.v8.at;
	struct v8_scan *scan = &at->scan;

	if (!scan->candidates) {
		if (scan->chunk >= scan->end)
			return 1;
		v8_scan_chunk(unwinder);
		return 0;
	}
	if (scan->candidates & 1 && scan->address > unwinder->state.registers[GPR_SP]) {
		at->place.function = peek(unwinder, scan->address - V8_FRAME_FUNCTION);
		at->place.address = v8_guess_address(unwinder, scan->address);
		at->anchor = TENTATIVE_ANCHOR(scan->address, at->place.address);
		at->phase = V8_LOOK_UP;
	}

	__u64 passed = (__u8)scan->candidates ? 1 : 8;

	scan->candidates >>= passed;
	scan->address += passed * sizeof(__u64);
	return 0;
}
