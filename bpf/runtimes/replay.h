/*
 * Lets a runtime's steps be global functions, which the verifier checks once, and still read
 * another task's memory, which only the iterator itself can. A step that makes a new read fails
 * there. The iterator does the read and logs it, and the step is taken again, with its reads from
 * the log.
 */
#pragma once

#include "bpf/runtimes/reader.h"

#define REPLAYED_READS 32

struct replay_log {
	__u32 is_read[REPLAYED_READS];
	__u8 bytes[REPLAYED_READS][OBJECT_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SCRATCH_LANES);
	__type(key, __u32);
	__type(value, struct replay_log);
} replay_logs SEC(".maps");

INLINE struct replay_log *replay_log_of(const struct unwinder *unwinder)
{
	__u32 lane = unwinder->lane; /* on the stack, where Linux 6.1 wants a map's key */

	return bpf_map_lookup_elem(&replay_logs, &lane);
}

/* Reads into the object or, for one word, behind it. */
GLOBAL int replay_read(struct unwinder *unwinder, __u64 address, __u64 size, __u64 is_word)
{
	if (!unwinder || size > OBJECT_SIZE)
		return false;

	struct replay *replay = &unwinder->runtime.replay;
	__u64 number = replay->next;

	if (!unwinder->lane)
		return !(
			is_word ? bpf_probe_read_user(&replay->word, sizeof(__u64), (void *)address)
				: bpf_probe_read_user(replay->object, size, (void *)address));
	replay->next++;
	if (number >= REPLAYED_READS || number > replay->logged)
		return false;
	if (number == replay->logged) {
		replay->missed_address = address;
		replay->missed_size = size;
		return false;
	}

	const struct replay_log *log = replay_log_of(unwinder);

	if (!log || !log->is_read[number])
		return false;
	if (is_word)
		replay->word = *(__u64 *)log->bytes[number];
	else
		bpf_probe_read_kernel(replay->object, size, log->bytes[number]);
	return true;
}

/* Reads an object, whose members can be had until the next one is read. */
INLINE bool fetch(struct unwinder *unwinder, __u64 address, __u64 size)
{
	return replay_read(unwinder, address, size, false);
}

INLINE __u64 member(const struct unwinder *unwinder, __u64 offset)
{
	OPAQUE(offset);
	return *(__u64 *)(unwinder->runtime.replay.object + offset % OBJECT_SIZE);
}

/* The word at an address, or 0. */
INLINE __u64 peek(struct unwinder *unwinder, __u64 address)
{
	__u64 mask = -(__u64)(replay_read(unwinder, address, sizeof(__u64), true) & 1);

	OPAQUE(mask); /* a branch would double the verifier's paths */
	return unwinder->runtime.replay.word & mask;
}

/* Whether the step will be taken again, so that it must send nothing. */
INLINE bool will_replay(const struct unwinder *unwinder)
{
	return unwinder->runtime.replay.missed_size;
}

INLINE bool log_missed_read(struct unwinder *unwinder, struct task_struct *task)
{
	struct replay *replay = &unwinder->runtime.replay;
	struct replay_log *log = replay_log_of(unwinder);
	__u64 number = replay->logged, size = replay->missed_size;

	replay->next = replay->missed_size = replay->logged = 0;
	OPAQUE(number);
	OPAQUE(size);
	if (!log || !size || size > OBJECT_SIZE || number >= REPLAYED_READS)
		return false;
	log->is_read[number] = !bpf_copy_from_user_task(log->bytes[number], size,
							(void *)replay->missed_address, task, 0);
	replay->logged = number + 1;
	return true;
}

/*
 * Defines the loop that calls `step` with the unwinder until it returns non-zero. What a step goes
 * on from must all be in the member `at` of its runtime's scratch memory, which has a like
 * `before`.
 */
#define DEFINE_STEPS(step, prefix)                                                                 \
	static long step##_own(__u32 index __attribute__((unused)), struct reader *reader)         \
	{                                                                                          \
		return stop_loop_if(step(reader->unwinder));                                       \
	}                                                                                          \
	static long step##_foreign(__u32 index __attribute__((unused)), struct reader *reader)     \
	{                                                                                          \
		struct prefix##_walk *walk = &reader->unwinder->runtime.prefix;                    \
                                                                                                   \
		bpf_probe_read_kernel(&walk->before, sizeof(walk->at), &walk->at);                 \
                                                                                                   \
		long is_done = step(reader->unwinder);                                             \
                                                                                                   \
		if (!log_missed_read(reader->unwinder, reader->task))                              \
			return stop_loop_if(is_done);                                              \
		bpf_probe_read_kernel(&walk->at, sizeof(walk->at), &walk->before);                 \
		return 0;                                                                          \
	}

#define TAKE_STEPS(step, times)                                                                    \
	({                                                                                         \
		struct replay *replay_ = &unwinder->runtime.replay;                                \
                                                                                                   \
		replay_->next = replay_->missed_size = replay_->logged = 0;                        \
		READER_LOOP(step, foreign ? (times) * (REPLAYED_READS + 1) : (times));             \
	})
