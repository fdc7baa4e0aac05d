/* What the walk of any interpreter needs: a process's memory, blobs, and the words of a stack. */
#pragma once

#include "bpf/runtimes/notice.h"
#include "bpf/stacks.h"

/*
 * The memory of `task`, for a program that may sleep, or with NULL that of the current task. All
 * that takes a reader is inlined, so each caller is compiled with only its own way.
 */
struct reader {
	struct unwinder *unwinder;
	struct task_struct *task;
};

#define READ_AHEAD 192

/* The first values of pthread_setspecific() can be found. glibc has them in the thread's
 * descriptor. */
#define SPECIFIC_KEYS 32
#define GLIBC_SPECIFIC_VALUE(key) (ARCH_GLIBC_SPECIFIC + (key)*16)

#define READER struct unwinder *unwinder, struct task_struct *task, const bool foreign
#define SAME_READER unwinder, task, foreign

INLINE bool read_memory(READER, void *to, __u64 size, __u64 address)
{
	(void)unwinder;
	if (foreign)
		return !bpf_copy_from_user_task(to, size, (void *)address, task, 0);
	return !bpf_probe_read_user(to, size, (void *)address);
}

/* 0 if it cannot be read. */
INLINE __u64 read_word(READER, __u64 address)
{
	__u64 word;

	read_memory(SAME_READER, &word, sizeof(word), address);
	return word;
}

/*
 * Calls a function that takes a reader. For the current task it calls the global `function_own`,
 * which is verified once for all its callers.
 */
#define CALL_READER(function, ...)                                                                 \
	(foreign ? function(SAME_READER, __VA_ARGS__) : function##_own(unwinder, __VA_ARGS__))

/* Defines the bpf_loop() callbacks that call `step` with each kind of reader. */
#define DEFINE_READER_LOOP(step)                                                                   \
	static long step##_own(__u32 index, struct reader *reader)                                 \
	{                                                                                          \
		return stop_loop_if(step(reader->unwinder, NULL, false, index));                   \
	}                                                                                          \
	static long step##_foreign(__u32 index, struct reader *reader)                             \
	{                                                                                          \
		return stop_loop_if(step(reader->unwinder, reader->task, true, index));            \
	}

#define READER_LOOP(step, times)                                                                   \
	({                                                                                         \
		struct reader reader_ = { unwinder, task };                                        \
		bpf_loop(times, foreign ? step##_foreign : step##_own, &reader_, 0);               \
	})

#define BLOB_WORDS (BLOB_MAX_SIZE / sizeof(__u64))

/* Most names are this short, and a call for each word would cost more than their hash. */
#define SHORT_BLOB_WORDS 12

static long hash_blob_loop(__u32 index, struct blob_event **blob)
{
	(*blob)->key = hash_more(
		(*blob)->key, ((__u64 *)(*blob)->bytes)[(SHORT_BLOB_WORDS + index) % BLOB_WORDS]);
	return 0;
}

/* Completes a blob whose bytes are there, with its key. */
GLOBAL int hash_blob(struct blob_event *blob, __u64 size, __u64 form)
{
	if (!blob || size > BLOB_MAX_SIZE)
		return 0;

	struct blob_event *context = blob;
	__u64 words = (size + 7) / 8, key = hash_more(hash_seed, size << 16 | form);

	*(__u64 *)(blob->bytes + size) = 0;
	blob->type = EVENT_BLOB;
	blob->size = size;
	blob->form = form;
	for (__u64 i = 0; i < SHORT_BLOB_WORDS && i < words; i++)
		key = hash_more(key, ((__u64 *)blob->bytes)[i]);
	blob->key = key;
	if (words > SHORT_BLOB_WORDS)
		bpf_loop(words - SHORT_BLOB_WORDS, hash_blob_loop, &context, 0);
	blob->key = hash_more(blob->key, 0) >> (64 - BLOB_KEY_BITS) ?: 1;
	return 0;
}

/* Sees to it that the daemon has a hashed blob; the key becomes 0 if it cannot. */
GLOBAL int send_blob(struct blob_event *blob, __u64 size)
{
	if (!blob || size > BLOB_MAX_SIZE)
		return 0;

	__u64 *slot = &blob_map[blob->key % BLOB_SLOTS];

	if (*slot == blob->key)
		return 0;
	if (send_event(blob, offsetof(struct blob_event, bytes) + size, false))
		*slot = blob->key;
	else
		blob->key = 0;
	return 0;
}

INLINE void publish_blob(struct blob_event *blob, __u64 size, __u64 form)
{
	hash_blob(blob, size, form);
	send_blob(blob, size);
}

/* Where read_ahead() leaves a header, until the blob is published. */
INLINE __u8 *header_before_blob(struct unwinder *unwinder, __u64 size)
{
	__u64 skipped = BLOB_MAX_HEADER - size;

	OPAQUE(skipped);
	return unwinder->runtime.blob.bytes - BLOB_MAX_HEADER + skipped % BLOB_MAX_HEADER;
}

/*
 * A read costs more than its bytes do. So this takes an object's header together with what follows
 * it, as far as that is surely mapped, into the blob. Returns how many of those bytes it has, or
 * -1.
 */
INLINE long read_ahead(READER, __u64 address, __u64 header)
{
	__u64 ahead = -(address + header) % COPY_PAGE_SIZE;

	ahead = ahead < READ_AHEAD ? ahead : READ_AHEAD;
	OPAQUE(ahead);
	OPAQUE(header);
	if (ahead > READ_AHEAD || header > BLOB_MAX_HEADER ||
	    !read_memory(SAME_READER, header_before_blob(unwinder, header), header + ahead,
			 address))
		return -1;
	return (long)ahead;
}

/* The key of a blob of the process's memory, cut to BLOB_MAX_SIZE, of which it `has` some; or 0. */
INLINE __u64 read_blob(READER, __u64 address, __u64 size, __u64 has, __u64 form)
{
	struct blob_event *blob = &unwinder->runtime.blob;

	size = size < BLOB_MAX_SIZE ? size : BLOB_MAX_SIZE;
	OPAQUE(size);
	if (size > BLOB_MAX_SIZE ||
	    (size > has && !read_memory(SAME_READER, blob->bytes, size, address)))
		return 0;
	publish_blob(blob, size, form);
	return blob->key;
}

INLINE void push_word_inline(struct stack_event *stack, __u64 word)
{
	__u64 at = (__u64)stack->count + stack->runtime.words;

	OPAQUE(at);
	if (at >= WALK_MAX_FRAMES + RUNTIME_MAX_WORDS)
		return;
	stack->frames[at] = word;
	stack->runtime.words++;
	stack->key = hash_more(stack->key, word);
}

GLOBAL int push_word(struct stack_event *stack, __u64 word)
{
	if (stack)
		push_word_inline(stack, word);
	return 0;
}

/* Whether a frame still fits, with an anchor for it and the thread's name. */
INLINE bool has_room_for_code(const struct stack_event *stack)
{
	return stack->runtime.words + 3 <= RUNTIME_MAX_WORDS;
}

INLINE bool seek_anchor(struct unwinder *unwinder)
{
	struct runtime_walk *walk = &unwinder->runtime;

	if (walk->anchor_frame >= unwinder->stack.count ||
	    (walk->anchor >= *stack_pointer_of(walk, walk->anchor_frame) &&
	     walk->anchor < *stack_pointer_of(walk, walk->anchor_frame + 1)))
		return 1;
	walk->anchor_frame++;
	return 0;
}
DEFINE_LOOP(seek_anchor)

/* Ends a run of frames with the native frame that has a local variable at `address`. */
GLOBAL int push_anchor(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return 0;

	struct runtime_walk *walk = &unwinder->runtime;
	struct stack_event *stack = &unwinder->stack;

	walk->anchor = address;
	LOOP(seek_anchor, WALK_MAX_FRAMES, unwinder);
	if (walk->anchor_frame >= stack->count && stack->end == WALK_NEEDS_TABLE)
		return push_word(stack, WORD(WORD_STACK_ANCHOR, address));
	return push_word(stack, WORD(WORD_ANCHOR, walk->anchor_frame));
}
