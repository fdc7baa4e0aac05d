/*
 * Finds the thread states that a CPython thread runs. A state's thread_id says only who made it:
 * servers make states in advance and hand them to their workers. But a running state has an
 * anchor, a variable on the C stack, and that says who runs it. The GIL does not matter.
 */
#pragma once

#include "bpf/runtimes/python/objects.h"
#include "bpf/unwind/vma.h"

#define PYTHON_MAX_THREADS 8192
#define PYTHON_MAX_STEPS 16384

/* Of frames that one sample follows in states that other threads have made, to find anchors. */
#define PYTHON_MAX_FOREIGN_STEPS 1024

/*
 * The state that a thread last ran; since 3.15 its thread-specific data has none. It is mixed with
 * the thread's key, so that no other takes it: after a fork, a new thread may get a dead one's
 * stack.
 */
#define LAST_STATE_BITS 12
static __u64 python_last_states[1 << LAST_STATE_BITS];

/* The kernel chooses no address this close below the main thread's stack for another mapping. */
#define STACK_GUARD_GAP (1 << 20)

/*
 * The main thread's stack ends at the arguments, and another's at its descriptor. Of a fiber's,
 * only the part that the walk has covered is known.
 */
GLOBAL int python_measure_stack(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct python_walk *walk = &unwinder->runtime.python;
	struct task_struct *task = task_of(unwinder);
	const struct task_id *id = &unwinder->event.sample.task;
	__u64 sp = *stack_pointer_of(&unwinder->runtime, 0);
	__u64 walked = *stack_pointer_of(&unwinder->runtime, unwinder->stack.count);
	__u64 arguments = BPF_CORE_READ(task, mm, start_stack);

	walk->stack_start = sp;
	walk->stack_end = arguments;
	walk->is_on_fiber = false;
	if (arguments - sp < STACK_GUARD_GAP)
		return 0;

	__u64 end = find_mapped(&unwinder->search, sp) ? unwinder->search.last : sp;

	if (sp <= arguments && arguments < end)
		return 0;
	if (sp <= walk->self && walk->self < end) {
		walk->stack_end = walk->self;
		/* The main thread's descriptor may merely share a mapping with a fiber's stack. */
		walk->is_on_fiber = id->tid == id->pid;
	} else {
		walk->stack_end = walked < sp ? sp : walked < end ? walked : end;
		walk->is_on_fiber = true;
	}
	return 0;
}

/* Keeps the candidate among the thread's states, in order of anchor, if this thread runs it. */
GLOBAL int python_keep_state(struct unwinder *unwinder, __u64 is_own)
{
	if (!unwinder)
		return false;

	struct python_walk *walk = &unwinder->runtime.python;
	struct python_state *state = &walk->candidate;

	/* Python may have called the code that left the thread's stack for a fiber's. */
	if (!state->anchor ||
	    (state->anchor - walk->stack_start >= walk->stack_end - walk->stack_start &&
	     !(is_own && walk->is_on_fiber)))
		return false;
	for (int i = 0; i < PYTHON_MAX_STATES && state->anchor; i++) {
		struct python_state kept = walk->states[i];

		if (!kept.anchor || state->anchor < kept.anchor) {
			walk->states[i] = *state;
			*state = kept;
		}
	}
	return true;
}

/* Sets the walk on the innermost state that is left; false if none is. */
GLOBAL int python_next_state(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct python_walk *walk = &unwinder->runtime.python;

	if (!walk->states[0].anchor)
		return false;
	walk->cframe = walk->states[0].anchor;
	walk->frame = walk->states[0].frame;
	for (int i = 1; i < PYTHON_MAX_STATES; i++)
		walk->states[i - 1] = walk->states[i];
	walk->states[PYTHON_MAX_STATES - 1].anchor = 0;
	return true;
}

/* Of an entry frame that has been fetched. Since 3.15 all end in one that is in the thread state.
 */
INLINE bool python_is_base_frame(const struct unwinder *unwinder)
{
	const struct python_layout *layout = &unwinder->runtime.python.layout;

	return layout->minor >= 15 && !python_frame_member(unwinder, layout->frame_previous);
}

/* Since 3.13 there is no `cframe`. The anchor is the innermost frame that C has made. */
INLINE bool python_seek_entry(READER, __u32 index __attribute__((unused)))
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;

	walk->steps++;
	if (!walk->frame || !python_fetch_frame(SAME_READER))
		return true;
	if ((__u8)python_frame_member(unwinder, layout->frame_entry) == layout->entry_mark) {
		walk->candidate.anchor = python_is_base_frame(unwinder) ? 0 : walk->frame;
		return true;
	}
	walk->frame = python_frame_member(unwinder, layout->frame_previous);
	return false;
}
DEFINE_READER_LOOP(python_seek_entry)

INLINE bool python_has_made(READER, __u64 thread)
{
	struct python_walk *walk = &unwinder->runtime.python;
	__u64 id = read_word(SAME_READER, thread + walk->layout.thread_id);

	return id == walk->self || (id && arch_is_near_thread_register(task_of(unwinder), id));
}

/* Takes a thread state if it is running Python code in this thread. */
INLINE bool python_adopt_state(READER, __u64 thread, bool is_own)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	struct python_state *state = &walk->candidate;

	state->thread = thread;
	state->anchor =
		layout->thread_cframe ? read_word(SAME_READER, thread + layout->thread_cframe) : 0;
	state->frame =
		read_word(SAME_READER, layout->thread_frame ? thread + layout->thread_frame
							    : state->anchor + layout->cframe_frame);
	if (!state->frame)
		return false;
	/* 3.9 has no anchors, so who made the state is all that there is to go by. */
	if (layout->minor == 9) {
		state->anchor = is_own ? walk->stack_start : 0;
	} else if (!layout->thread_cframe && (is_own || walk->steps < PYTHON_MAX_FOREIGN_STEPS)) {
		walk->frame = state->frame;
		READER_LOOP(python_seek_entry,
			    is_own ? PYTHON_MAX_STEPS : PYTHON_MAX_FOREIGN_STEPS);
	}
	return python_keep_state(unwinder, is_own);
}

INLINE __u64 *python_last_state(const struct python_walk *walk)
{
	return &python_last_states[walk->thread_key >> (64 - LAST_STATE_BITS)];
}

/* Tries the state that the thread last ran, and then its thread-specific data. */
INLINE bool python_try_specific(READER, __u32 index)
{
	const struct python_walk *walk = &unwinder->runtime.python;
	__u64 thread = index ? read_word(SAME_READER, walk->self + GLIBC_SPECIFIC_VALUE(index - 1))
			     : *python_last_state(walk) ^ walk->thread_key;

	return thread && python_has_made(SAME_READER, thread) &&
	       python_adopt_state(SAME_READER, thread, true);
}
DEFINE_READER_LOOP(python_try_specific)

/* Goes on to the next state of the interpreter, or to the next interpreter. */
INLINE bool python_try_listed(READER, __u32 index __attribute__((unused)))
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 thread = walk->thread, interpreter = walk->interpreter;

	if (thread) {
		walk->thread = read_word(SAME_READER, thread + layout->thread_next);
		return python_adopt_state(SAME_READER, thread,
					  python_has_made(SAME_READER, thread)) &&
		       !walk->has_subinterpreters;
	}
	if (!interpreter)
		return true;
	walk->thread = read_word(SAME_READER, interpreter + layout->interpreter_threads);
	walk->interpreter = read_word(SAME_READER, interpreter + layout->interpreter_next);
	return false;
}
DEFINE_READER_LOOP(python_try_listed)

/*
 * Sets the walk on the thread's innermost state. One interpreter may have called another, so with
 * several all the lists are searched. They are also the way for any C library but glibc.
 */
INLINE bool python_find_thread(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;

	python_measure_stack(unwinder);
	for (int i = 0; i < PYTHON_MAX_STATES; i++)
		walk->states[i].anchor = 0;
	walk->thread = walk->steps = 0;
	walk->interpreter = read_word(SAME_READER, walk->runtime + layout->runtime_interpreters);
	if (!walk->interpreter)
		return false;
	walk->has_subinterpreters =
		read_word(SAME_READER, walk->interpreter + layout->interpreter_next);
	if (!walk->has_subinterpreters)
		READER_LOOP(python_try_specific, 1 + SPECIFIC_KEYS);
	if (!walk->states[0].anchor)
		READER_LOOP(python_try_listed, PYTHON_MAX_THREADS);
	/* Without anchors, nothing tells which of two states is the thread's. */
	if (!walk->states[0].anchor || walk->states[0].anchor == walk->states[1].anchor)
		return false;
	/* Nor whether it has been freed. */
	*python_last_state(walk) =
		walk->thread_key ^ (layout->minor == 9 ? 0 : walk->states[0].thread);
	return python_next_state(unwinder);
}
