/*
 * Caches what a step has found out about recent callers. A read of the process costs as much as all
 * the rest of a step, and with this most frames take none.
 */
#pragma once

#include "bpf/runtimes/hotspot/code.h"

#define FRAME_CACHE_BITS 13

/* An entry lasts up to 17 s. The slow step then sees to it that the daemon still has its blob. */
#define FRAME_CACHE_TIME_SHIFT 34

/* An nmethod's compile id is read again after 67 ms at most. */
#define CONFIRMED_TIME_SHIFT 26

/* A CodeHeap has its counters and the head of its free list after the size of its segments. */
#define HEAP_STATE_WORDS 10

/* All CPUs write here, and `check` shows a torn entry too. */
static struct cached_frame {
	__u64 check, word;
	__u64 address;	 /* of the compile id, or of the bytecode */
	__u32 id, size;	 /* of the frame, or of the bytecode */
	__u64 confirmed; /* when the id was last seen there: the walk's `code_epoch`, mixed with
			    `check` */
} frame_cache[1 << FRAME_CACHE_BITS];

/*
 * A class that is in a stack can be unloaded only by a collection that starts later. So until one
 * does, a Method stays what it was. So does an nmethod, while no code is added or freed either.
 */
GLOBAL int begin_frame_cache(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 now = bpf_ktime_get_ns();

	walk->code_tag = hash_more(walk->vm.id, now >> FRAME_CACHE_TIME_SHIFT);
	walk->method_tag =
		hash_more(walk->code_tag,
			  walk->vm.collections ? (__u32)peek(unwinder, walk->vm.collections) : now);
	walk->code_epoch = hash_more(walk->method_tag, now >> CONFIRMED_TIME_SHIFT);
	for (int i = 0; i < MAX_CODE_HEAPS && walk->vm.heaps[i].size; i++) {
		fetch(unwinder, walk->vm.heaps[i].state, HEAP_STATE_WORDS * sizeof(__u64));
		for (int word = 0; word < HEAP_STATE_WORDS; word++)
			walk->code_epoch = hash_more(
				walk->code_epoch, ((__u64 *)unwinder->runtime.replay.object)[word]);
	}
	return 0;
}

INLINE struct cached_frame *cached_frame_at(__u64 place)
{
	return &frame_cache[hash_more(hash_seed, place) >> (64 - FRAME_CACHE_BITS)];
}

INLINE __u64 check_of_frame(const struct cached_frame *frame, __u64 tag, __u64 place)
{
	return hash_more(hash_more(hash_more(tag + place, frame->word), frame->address),
			 (__u64)frame->id << 32 | frame->size);
}

/* For the walk's last word. The place is a return address or a Method. */
GLOBAL int cache_frame(struct unwinder *unwinder, __u64 place, __u64 address, __u64 id_and_size,
		       __u64 tag)
{
	if (!unwinder || unwinder->lane)
		return 0;

	struct cached_frame frame = {
		0,	     *java_word(unwinder, WALK_OF(unwinder)->at.words - 1),
		address,     id_and_size >> 32,
		id_and_size, 0
	};
	__u64 key = WORD_VALUE(frame.word) >> WORD_INSTRUCTION_BITS;

	frame.check = check_of_frame(&frame, tag, place);
	if (blob_map[key % BLOB_SLOTS] == key)
		*cached_frame_at(place) = frame;
	return 0;
}

INLINE bool find_cached_frame(struct cached_frame *frame, __u64 tag, __u64 place)
{
	*frame = *cached_frame_at(place);
	return frame->check == check_of_frame(frame, tag, place);
}

INLINE bool is_same_nmethod(const struct hotspot_walk *walk, const struct cached_frame *frame,
			    __u64 pc)
{
	__u32 id;

	if (frame->confirmed == (frame->check ^ walk->code_epoch))
		return true;
	if (bpf_probe_read_user(&id, sizeof(id), (void *)frame->address) || id != frame->id)
		return false;
	cached_frame_at(pc)->confirmed = frame->check ^ walk->code_epoch;
	return true;
}
