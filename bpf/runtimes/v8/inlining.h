/*
 * Finds the optimised code at a frame's address, and sends what is inlined into it as a struct
 * v8_code. If anything is amiss, the frame has its function alone. Each phase is a step of
 * replay.h.
 */
#pragma once

#include "bpf/runtimes/v8/sites.h"

/* Code that is entered in mid-loop is not its function's, so only its header tells where it begins.
 */
#define V8_MAX_CODE_OFFSET 65536

/* What one walk may spend on code that is new to it, in reads. */
#define V8_MAX_EFFORT 4096
#define V8_INLINING_EFFORT 16

/* What the cache of names has for an address without a header, or for code without inlining. */
#define V8_NOTHING_INLINED 1

INLINE __u64 v8_address_identity(const struct v8_walk *walk)
{
	return hash_more(walk->thread, walk->at.place.address);
}

GLOBAL int v8_begin_code(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	struct v8_walk *walk = &unwinder->runtime.v8;
	struct v8_progress *at = &walk->at;

	at->site = (struct v8_site){ .key = at->naming.key, .start = at->place.address, .size = 1 };
	if (!at->naming.key || !at->naming.identity)
		return v8_finish_frame(unwinder, false);
	if (!at->place.address || !v8_layout_of(unwinder)->code.type ||
	    cached_name(v8_address_identity(walk)))
		return v8_finish_frame(unwinder, true);
	at->compiled.shared = at->naming.shared;
	at->site.start -= at->site.start % V8_INSTRUCTION_ALIGNMENT;
	at->phase = V8_SEEK_CODE;
	return 0;
}

/* The highest place in a chunk, from `offset` down, that may hold a map; it is negative if none
 * does. */
GLOBAL long v8_find_map(struct unwinder *unwinder, long offset)
{
	for (int i = 0; unwinder && i < OBJECT_SIZE / V8_INSTRUCTION_ALIGNMENT && offset >= 0;
	     i++) {
		__u64 word = member(unwinder, offset);

		if ((word & V8_POINTER_MASK) == V8_TAG)
			break;
		offset -= V8_INSTRUCTION_ALIGNMENT;
	}
	return offset;
}

/* Moves the site's start down to the next that may follow a header. The interpreter has none. */
GLOBAL int v8_seek_code(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	const struct v8_code_layout *layout = &v8_layout_of(unwinder)->code;
	struct v8_progress *at = &unwinder->runtime.v8.at;
	__u64 header = at->site.start - layout->header, chunk = header - header % OBJECT_SIZE;

	if (++at->compiled.effort > V8_MAX_EFFORT)
		return v8_finish_frame(unwinder, false);
	if (at->place.address - at->site.start > V8_MAX_CODE_OFFSET ||
	    !fetch(unwinder, chunk, OBJECT_SIZE)) {
		if (!will_replay(unwinder))
			cache_name(v8_address_identity(&unwinder->runtime.v8), V8_NOTHING_INLINED);
		at->site.start = at->place.address;
		return v8_finish_frame(unwinder, true);
	}

	long offset = v8_find_map(unwinder, (long)(header - chunk));

	at->site.start = chunk + offset + layout->header;
	if (offset < 0)
		return 0;
	if (v8_type(unwinder, chunk + offset + V8_TAG) == layout->type)
		at->phase = V8_OPEN_CODE;
	else
		at->site.start -= V8_INSTRUCTION_ALIGNMENT;
	return 0;
}

INLINE __u64 v8_item(struct unwinder *unwinder, __u64 array, __u64 index)
{
	return v8_field(unwinder, array, V8_ARRAY_ITEMS + index * sizeof(__u64)) & ~V8_WEAK_TAG;
}

INLINE __u32 v8_array_length(struct unwinder *unwinder, __u64 array)
{
	return V8_SMI(v8_field(unwinder, array, V8_ARRAY_LENGTH));
}

/* Finds the arrays of optimised code; false if it is not that of the frame's function. */
GLOBAL int v8_find_arrays(struct unwinder *unwinder, __u64 code)
{
	if (!unwinder)
		return false;

	const struct v8_code_layout *layout = &v8_layout_of(unwinder)->code;
	struct v8_compiled *compiled = &unwinder->runtime.v8.at.compiled;
	__u64 deopt = v8_field(unwinder, code, layout->deopt);
	__u64 positions = v8_field(unwinder, code, layout->deopt + sizeof(__u64));
	__u64 shared = v8_item(unwinder, deopt, layout->shared);
	__u64 inlinings = v8_item(unwinder, deopt, layout->shared + 1);

	compiled->literals = v8_item(unwinder, deopt, layout->literals);
	compiled->inlinings = inlinings - V8_TAG + V8_ARRAY_ITEMS;
	compiled->count = v8_array_length(unwinder, inlinings) / V8_INLINING_SIZE;
	compiled->positions = positions - V8_TAG + V8_ARRAY_ITEMS;
	compiled->positions_size = v8_array_length(unwinder, positions);
	if (layout->is_shared_wrapped)
		shared = v8_field(unwinder, shared, V8_WRAPPER_SHARED);
	return shared == compiled->shared;
}

/* Ends the work on code that is known in full. */
INLINE int v8_finish_code(struct unwinder *unwinder, __u64 key)
{
	struct v8_progress *at = &unwinder->runtime.v8.at;

	if (key != V8_NOTHING_INLINED) {
		at->site.key = key;
		at->site.header = at->compiled.header;
	}
	return v8_finish_frame(unwinder, true);
}

INLINE __u64 v8_code_identity(const struct v8_progress *at)
{
	return hash_more(hash_more(at->compiled.identity, at->site.start), at->compiled.header);
}

GLOBAL int v8_open_code(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	const struct v8_code_layout *layout = &v8_layout_of(unwinder)->code;
	struct v8_progress *at = &unwinder->runtime.v8.at;
	__u64 code = at->site.start - layout->header + V8_TAG;

	if (layout->code)
		code = v8_field(unwinder, code, layout->code);
	at->site.size = v8_field(unwinder, code, layout->size);
	if (at->place.address - at->site.start >= at->site.size)
		return v8_finish_frame(unwinder, false);
	if ((v8_field(unwinder, code, layout->flags) & V8_CODE_KIND_MASK) <= layout->baseline_kind)
		return v8_finish_frame(unwinder, true);
	at->compiled.header = v8_hash_header(unwinder, at->site.start);

	__u64 key = cached_name(v8_code_identity(at));

	if (key)
		return v8_finish_code(unwinder, key);
	if (!v8_find_arrays(unwinder, code))
		return v8_finish_frame(unwinder, false);
	if (!at->compiled.count)
		return v8_finish_frame(unwinder, true);
	at->size = at->compiled.next = 0;
	at->phase = V8_COPY_POSITIONS;
	return 0;
}

GLOBAL int v8_copy_positions(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	struct v8_walk *walk = &unwinder->runtime.v8;
	struct v8_progress *at = &walk->at;
	__u64 left = at->compiled.positions_size - at->size;

	if (left && at->size < BLOB_MAX_SIZE)
		return v8_append(unwinder, at->compiled.positions + at->size,
				 left < OBJECT_SIZE ? left : OBJECT_SIZE)
			       ? 0
			       : v8_finish_frame(unwinder, false);
	publish_blob(&unwinder->runtime.blob, at->size, v8_layout_of(unwinder)->code.offset_shift);
	walk->code.function = at->site.key;
	walk->code.positions = at->naming.key = unwinder->runtime.blob.key;
	at->compiled.effort += at->size / sizeof(__u64) / V8_INLINING_EFFORT;
	at->phase = V8_NEXT_INLINING;
	return 0;
}

INLINE int v8_publish_code(struct unwinder *unwinder, __u64 count)
{
	struct v8_walk *walk = &unwinder->runtime.v8;
	struct blob_event *blob = &unwinder->runtime.blob;

	bpf_probe_read_kernel(blob->bytes, sizeof(walk->code), &walk->code);
	publish_blob(blob, offsetof(struct v8_code, inlinings) + count * sizeof(__u64),
		     V8_OPTIMISED);
	if (!blob->key)
		return v8_finish_frame(unwinder, false);
	cache_name(v8_code_identity(&walk->at), blob->key);
	return v8_finish_code(unwinder, blob->key);
}

/* Takes the key of the last inlining's function, and has that of the next named. */
GLOBAL int v8_next_inlining(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	struct v8_walk *walk = &unwinder->runtime.v8;
	struct v8_progress *at = &walk->at;
	struct v8_compiled *compiled = &at->compiled;
	__u64 next = compiled->next++, last = next - 1;

	compiled->effort += V8_INLINING_EFFORT;
	if (!at->naming.key || compiled->effort > V8_MAX_EFFORT)
		return v8_finish_frame(unwinder, false);
	OPAQUE(last);
	if (last < V8_MAX_INLININGS)
		walk->code.inlinings[last] =
			(__u64)compiled->caller << BLOB_KEY_BITS | at->naming.key;
	if (next >= compiled->count || next >= V8_MAX_INLININGS)
		return v8_publish_code(unwinder, next);

	__u64 inlining = compiled->inlinings + next * V8_INLINING_SIZE;
	__s32 literal = (__s32)peek(unwinder, inlining + sizeof(__u64));

	compiled->caller = V8_INLINING_AT(peek(unwinder, inlining));
	if (!v8_identify(unwinder, literal < 0 ? compiled->shared
					       : v8_item(unwinder, compiled->literals, literal)))
		return v8_finish_frame(unwinder, false);
	v8_name_and_go_to(at, V8_NEXT_INLINING);
	return 0;
}
