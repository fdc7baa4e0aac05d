/* Adds to a walked user stack what the runtimes that the walk has noticed know of it. */
#pragma once

#include "bpf/runtimes/forks.h"
#include "bpf/runtimes/hotspot/hotspot.h"
#include "bpf/runtimes/php/php.h"
#include "bpf/runtimes/python/python.h"
#include "bpf/runtimes/ruby/ruby.h"
#include "bpf/runtimes/v8/v8.h"

#define JIT_SLOTS 256

/* The processes whose first stack with generated code has woken the daemon. */
static __u64 jit_processes[JIT_SLOTS];

/* An address in generated code means something only in its process. */
INLINE void add_jit_process(struct unwinder *unwinder)
{
	const struct task_id *task = &unwinder->event.sample.task;
	struct jit_event event = { EVENT_JIT, task->pid, task->process_start_ns };
	__u64 *slot = &jit_processes[task->pid % JIT_SLOTS];

	unwinder->stack.runtime.jit_pid = task->pid;
	unwinder->stack.runtime.jit_start_ns = task->process_start_ns;
	if (*slot != event.start_ns && send_event(&event, sizeof(event), true))
		*slot = event.start_ns;
}

/* A stack has the words of one runtime, so a walk adds none to those of another. */
#define WALK_RUNTIME(runtime_id, prefix)                                                           \
	if (!(refused_runtimes >> (runtime_id)&1) && unwinder->runtime.met[runtime_id].id &&       \
	    !stack->runtime.words) {                                                               \
		prefix##_walk(SAME_READER);                                                        \
		if (stack->runtime.words)                                                          \
			stack->runtime.walker = runtime_id;                                        \
	}

INLINE void add_runtime_words(READER)
{
	struct stack_event *stack = &unwinder->stack;

	notice_frame(unwinder);
	unwinder->runtime.anchor_frame = 0;
	FOR_EACH_RUNTIME(WALK_RUNTIME)
}

INLINE void finish_runtime_part(struct unwinder *unwinder)
{
	struct stack_event *stack = &unwinder->stack;

	if (unwinder->runtime.saw_jit &&
	    (!unwinder->runtime.generator || unwinder->runtime.unclaimed ||
	     stack->end == WALK_NEEDS_TABLE))
		add_jit_process(unwinder);
	stack->key = hash_more(hash_more(stack->key, stack->runtime.jit_start_ns),
			       (__u64)stack->runtime.jit_pid << 32 | stack->runtime.walker << 24 |
				       stack->runtime.words << 8 | stack->runtime.flags);
}

INLINE void walk_runtimes(READER)
{
	add_runtime_words(SAME_READER);
	finish_runtime_part(unwinder);
}

GLOBAL int walk_met_runtimes(struct unwinder *unwinder)
{
	if (unwinder)
		add_runtime_words(unwinder, NULL, false);
	return 0;
}

/* For the current task. */
INLINE void walk_own_runtimes(struct unwinder *unwinder)
{
	if (!unwinder->runtime.has_met && !unwinder->runtime.saw_jit)
		return;
	walk_met_runtimes(unwinder);
	finish_runtime_part(unwinder);
}
