/* Finds a thread's execution context, and reads its name and the lock that it waits for. */
#pragma once

#include "bpf/runtimes/programs.h"
#include "bpf/runtimes/ruby/handover.h"

/*
 * The context is a thread-local variable, which a stripped Ruby has no symbol for. But Ruby is the
 * program or among its first libraries, so the variable is this near to the thread register.
 */
#define RUBY_THREAD_LOCALS 128

#define RUBY_PROGRAM_SLOTS 1024

/* An epoch lasts 268 ms at most, for an object may die in the collection that is under way. */
#define RUBY_EPOCH_TIME_SHIFT 28

/* The id of a program, with the number of that variable in place of its lowest bits. */
static __u64 ruby_programs[RUBY_PROGRAM_SLOTS];

INLINE __u64 ruby_thread_local(struct unwinder *unwinder, __u64 number)
{
#ifdef __TARGET_ARCH_x86
	__u64 address = arch_thread_pointer(task_of(unwinder)) - (number + 1) * sizeof(__u64);
#else
	__u64 address =
		BPF_CORE_READ((struct task_struct___arm64 *)task_of(unwinder), thread.uw.tp_value) +
		number * sizeof(__u64);
#endif

	return peek(unwinder, address);
}

/* Sets the walk on a context, if that is one and its thread is running it. */
INLINE bool ruby_adopt_context(struct unwinder *unwinder, __u64 context)
{
	struct ruby_walk *walk = RUBY_OF(unwinder);

	if (!ruby_is_pointer(context) || !fetch(unwinder, context, RUBY_CONTEXT_SIZE))
		return false;
	walk->context = context;
	walk->thread = member(unwinder, RUBY_CONTEXT_THREAD);
	walk->stack = member(unwinder, RUBY_CONTEXT_STACK);
	walk->stack_end = walk->stack + member(unwinder, RUBY_CONTEXT_STACK_WORDS) * sizeof(__u64);
	walk->at.frame = walk->top_frame = member(unwinder, RUBY_CONTEXT_FRAME);
	if (walk->top_frame <= walk->stack || walk->top_frame > walk->stack_end ||
	    (walk->stack_end - walk->top_frame) % walk->layout.frame_size ||
	    !fetch(unwinder, walk->thread, walk->layout.thread_context + sizeof(__u64)))
		return false;
	walk->vm = member(unwinder, RUBY_THREAD_VM);
	return member(unwinder, walk->layout.thread_context) == context;
}

/* It changes when a collection starts or, if they cannot be counted, with each walk. */
INLINE __u64 ruby_epoch(struct unwinder *unwinder)
{
	const struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 now = bpf_ktime_get_ns();

	if (!ruby_offset(unwinder, RUBY_OBJSPACE_COUNT))
		return now;

	__u64 objspace = peek(unwinder, walk->vm + ruby_offset(unwinder, RUBY_VM_OBJSPACE));

	return hash_more(hash_more(hash_seed, now >> RUBY_EPOCH_TIME_SHIFT),
			 peek(unwinder, objspace + ruby_offset(unwinder, RUBY_OBJSPACE_COUNT)));
}

INLINE bool records_waits(void)
{
	__u32 any = 0;

	for (int slot = 0; slot < MAX_WALL_SESSIONS; slot++)
		any |= wall_sessions[slot];
	return any;
}

/* Tries one variable: the one that the program is known to have it in, or else the next. */
GLOBAL int ruby_find_context(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 *slot = &ruby_programs[(walk->program >> 32) % RUBY_PROGRAM_SLOTS];
	__u64 id = walk->program - walk->program % RUBY_THREAD_LOCALS;

	/* A step that is taken again must make the same reads, so it looks there only once. */
	if (!walk->at.tries++) {
		walk->known_local = *slot - id;
		return RUBY_FIND_CONTEXT;
	}

	bool is_known = walk->known_local < RUBY_THREAD_LOCALS;
	__u64 number = is_known ? walk->known_local : walk->at.tries - 2;

	if (!ruby_adopt_context(unwinder, ruby_thread_local(unwinder, number)))
		return is_known || number == RUBY_THREAD_LOCALS - 1 ? RUBY_FAILED
								    : RUBY_FIND_CONTEXT;
	if (!is_known)
		*slot = id + number;
	walk->epoch = ruby_epoch(unwinder);
	return walk->series >= RUBY_3_3 && records_waits() ? RUBY_OPEN_QUEUE : RUBY_READ_WAIT;
}

/* Marks the stack as waiting for a lock. The thread that holds it may be 0. */
GLOBAL int ruby_mark_lock(struct unwinder *unwinder, __u64 flag, __u64 lock, __u64 holder)
{
	if (!unwinder)
		return RUBY_FAILED;

	__u32 id = holder ? peek(unwinder, ruby_native_thread(unwinder, holder) +
						   RUBY_OF(unwinder)->layout.native_id)
			  : 0;

	if (will_replay(unwinder))
		return RUBY_FAILED;
	unwinder->stack.runtime.flags |= flag;
	unwinder->runtime.global_lock = lock;
	unwinder->runtime.lock_holder = id;
	return RUBY_READ_FRAME;
}

GLOBAL __u64 ruby_mutex_holder(struct unwinder *unwinder, __u64 object)
{
	if (!unwinder)
		return 0;

	const struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 mutex = peek(unwinder, object + RUBY_DATA_POINTER);

	if (walk->series >= RUBY_4_0)
		return peek(unwinder, mutex) ? peek(unwinder, mutex + RUBY_4_0_MUTEX_THREAD) : 0;

	/* A fiber contains its context. */
	__u64 offset = walk->context - peek(unwinder, walk->context + RUBY_CONTEXT_FIBER);
	__u64 fiber = peek(unwinder, mutex);

	return fiber ? peek(unwinder, fiber + offset + RUBY_CONTEXT_THREAD) : 0;
}

/*
 * A thread has one condition variable for all its waits. In any but that for the GVL it has a
 * function by which others can wake it. Since 3.3 they clear it and set an interrupt, and the
 * thread sleeps on until it has the GVL: see handover.h.
 */
GLOBAL int ruby_read_wait(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;
	if (!arch_futex_address(&unwinder->saved) && unwinder->saved.syscall != SYSCALL_PPOLL)
		return RUBY_READ_FRAME;

	const struct ruby_walk *walk = RUBY_OF(unwinder);
	const struct ruby_layout *layout = &walk->layout;
	__u64 queue = walk->thread + layout->thread_queue, unblock = queue + RUBY_QUEUE_TO_UNBLOCK;
	__u64 futex = arch_futex_address(&unwinder->saved), gvl = ruby_find_gvl(unwinder);
	bool sleeps_on = walk->series >= RUBY_3_3;

	/* These members lie deep, so a release may have moved them. */
	if (!gvl || (ruby_fetch(unwinder, peek(unwinder, queue)) & RUBY_TYPE_MASK) != RUBY_T_ARRAY)
		return RUBY_READ_FRAME;

	__u64 holder = peek(unwinder, gvl + sleeps_on * ARCH_MUTEX_SIZE);
	__u64 condition = ruby_native_thread(unwinder, walk->thread) + layout->native_condition;

	if (futex - gvl < layout->gvl_size + ARCH_MUTEX_SIZE ||
	    (futex - condition < RUBY_CONDITION_SIZE && !peek(unwinder, unblock) &&
	     !(sleeps_on && holder == walk->thread &&
	       peek(unwinder, walk->context + RUBY_CONTEXT_INTERRUPTS) & RUBY_WAKING_INTERRUPTS)))
		return ruby_mark_lock(unwinder, RUNTIME_AT_GIL, gvl, holder);

	__u64 mutex = peek(unwinder, ruby_awaited_mutex(unwinder, walk->thread));

	if (mutex)
		ruby_mark_lock(unwinder, RUNTIME_AT_LOCK, mutex,
			       ruby_mutex_holder(unwinder, mutex));
	return sleeps_on && holder == walk->thread && futex - condition < RUBY_CONDITION_SIZE
		       ? ruby_mark_handover(unwinder, gvl, mutex)
		       : RUBY_READ_FRAME;
}

/* The kernel has the start of Thread#name. This adds the whole, if it is longer and agrees. */
GLOBAL int ruby_name_thread(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 start[TASK_NAME_SIZE / sizeof(__u64)];
	const __u64 *text = (const __u64 *)unwinder->runtime.blob.bytes;

	bpf_core_read(start, sizeof(start), &task_of(unwinder)->comm);
	walk->at.size = walk->at.form = 0;
	if (!((const char *)start)[TASK_NAME_SIZE - 2] ||
	    !ruby_append(unwinder, peek(unwinder, ruby_awaited_mutex(unwinder, walk->thread) +
							  walk->layout.mutex_to_name)) ||
	    walk->at.size <= TASK_NAME_SIZE || text[0] != start[0] || (text[1] ^ start[1]) << 8)
		return RUBY_DONE;
	walk->thread_name = ruby_publish(unwinder);
	return RUBY_DONE;
}
