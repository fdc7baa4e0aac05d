/* The stack map: a stack's frames go to the daemon once, and after that only its key. */
#pragma once

#include "bpf/ring.h"

INLINE __u64 hash_more(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

INLINE void begin_stack(struct stack_event *stack, bool is_kernel)
{
	stack->type = EVENT_STACK;
	stack->count = 0;
	stack->runtime = (struct runtime_part){};
	stack->end = WALK_GOES_ON;
	stack->is_kernel = is_kernel;
	stack->key = hash_seed + is_kernel;
}

/* False if the stack is full. */
INLINE bool push_frame(struct stack_event *stack, __u64 frame)
{
	__u64 count = stack->count;

	OPAQUE(count);
	if (count >= WALK_MAX_FRAMES)
		return false;
	stack->frames[count] = frame;
	stack->count = count + 1;
	stack->key = hash_more(stack->key, frame);
	return true;
}

/* Completes the key, and sees to it that the daemon has the frames; false if the ring is full. */
GLOBAL int publish_stack(struct stack_event *stack)
{
	if (!stack)
		return false;
	stack->key = hash_more(hash_more(stack->key, stack->end), stack->count) ?: 1;

	__u64 *slot = &stack_map[stack->key % STACK_SLOTS];
	__u64 size = offsetof(struct stack_event, frames) +
		     ((__u64)stack->count + stack->runtime.words) * sizeof(__u64);

	if (*slot == stack->key)
		return true;
	OPAQUE(size);
	if (size > sizeof(*stack) || !send_event(stack, size, false))
		return false;
	*slot = stack->key;
	return true;
}

INLINE __u32 kernel_frames_size(void)
{
	return max_kernel_frames * sizeof(__u64);
}

/* Takes over the `size` bytes of kernel frames that a helper has put in the stack. */
GLOBAL int adopt_kernel_frames(struct stack_event *stack, long size)
{
	if (!stack || size <= 0)
		return 0;
	begin_stack(stack, true);
	stack->count = (__u64)size / sizeof(__u64);
	stack->end = stack->count < max_kernel_frames ? WALK_WHOLE : WALK_TOO_DEEP;

	__u64 key = stack->key, count = stack->count;

	for (__u64 i = 0; i < WALK_MAX_FRAMES && i < count; i++)
		key = hash_more(key, stack->frames[i]);
	stack->key = key;
	return stack->count;
}

/* Publishes the kernel stack of a task that is not running; false if the ring is full. */
INLINE bool take_task_kernel_stack(struct stack_event *stack, struct task_struct *task, __u64 *key)
{
	*key = 0;
	if (!adopt_kernel_frames(stack,
				 bpf_get_task_stack(task, stack->frames, kernel_frames_size(), 0)))
		return true;

	bool published = publish_stack(stack);

	*key = stack->key;
	return published;
}
