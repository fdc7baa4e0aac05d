/* Walks the frames of a CPython thread. It is stopped or interrupted, so they stand still. */
#pragma once

#include "bpf/runtimes/python/threads.h"
#include "bpf/shared/python_layouts.h"

#define PYTHON_MAX_INTERPRETERS 1024

/* Where the bytecode of the frame that has been fetched begins. */
INLINE __u64 python_bytecode(READER, __u64 code)
{
	const struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 copy = (__u32)python_frame_member(unwinder, layout->frame_copy);

	if (!layout->frame_copy || !copy)
		return code + layout->code_size;
	/* The copies follow their number. */
	return read_word(SAME_READER, read_word(SAME_READER, code + layout->code_copies) +
					      (1 + copy) * sizeof(__u64));
}

/*
 * Each call of the C function that runs bytecode has a variable on its stack: up to 3.11 a link of
 * the chain of `cframe`, and since 3.12 a frame without code. That ties the two stacks together.
 * 3.9 has neither, but each of its frames is one such call.
 */
INLINE bool python_step(READER, __u32 index __attribute__((unused)))
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	struct stack_event *stack = &unwinder->stack;

	walk->is_complete = false;
	if (!python_fetch_frame(SAME_READER))
		return true;

	__u64 previous = python_frame_member(unwinder, layout->frame_previous);
	__u64 code = UNTAGGED(python_frame_member(unwinder, layout->frame_code));
	__u64 at = python_frame_member(unwinder, layout->frame_instruction);
	bool is_entry =
		layout->minor <= 10 ||
		(__u8)python_frame_member(unwinder, layout->frame_entry) == layout->entry_mark;

	at = layout->minor <= 10 ? (__u32)at : (at - python_bytecode(SAME_READER, code)) / 2;
	if (is_entry && layout->minor >= 12) {
		if (!python_is_base_frame(unwinder))
			push_anchor(unwinder, walk->frame);
	} else if (has_room_for_code(stack)) {
		__u64 key = python_code(SAME_READER, code);

		if (!key)
			return true;
		walk->bootstrap = key & IS_BOOTSTRAP ? walk->frame : 0;
		push_word_inline(
			stack, WORD(WORD_CODE,
				    key << WORD_INSTRUCTION_BITS |
					    (at < WORD_NO_INSTRUCTION ? at : WORD_NO_INSTRUCTION)));
	} else {
		stack->runtime.flags |= RUNTIME_TOO_DEEP;
	}
	walk->frame = previous;
	if (!is_entry)
		return !previous;
	if (layout->thread_cframe && layout->minor < 12) {
		push_anchor(unwinder, walk->cframe);
		if (previous)
			walk->cframe =
				read_word(SAME_READER, walk->cframe + layout->cframe_previous);
	}

	bool goes_on = previous || python_next_state(unwinder);

	if (goes_on && !has_room_for_code(stack))
		stack->runtime.flags |= RUNTIME_TOO_DEEP;
	walk->is_complete = !goes_on || stack->runtime.flags & RUNTIME_TOO_DEEP;
	return walk->is_complete;
}
DEFINE_READER_LOOP(python_step)

/* Since 3.11 a thread state has the kernel's id after its pthread_t. */
INLINE __u32 python_gil_holder(READER, __u64 gil)
{
	const struct python_layout *layout = &unwinder->runtime.python.layout;
	__u64 id = read_word(SAME_READER, gil + PYTHON_GIL_LAST_HOLDER) + layout->thread_id;

	return read_word(SAME_READER, layout->minor <= 10
					      ? read_word(SAME_READER, id) + GLIBC_THREAD_ID
					      : id + sizeof(__u64));
}

/* Marks the stack if the thread's futex is in the interpreter's GIL, or steps to the next one. */
INLINE bool python_try_gil(READER, __u32 index __attribute__((unused)))
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 gil = layout->runtime_gil
			    ? walk->runtime + layout->runtime_gil
			    : read_word(SAME_READER, walk->interpreter + layout->interpreter_gil);

	if (arch_futex_address(&unwinder->saved) - gil < layout->gil_size + 2 * ARCH_MUTEX_SIZE) {
		unwinder->stack.runtime.flags |= RUNTIME_AT_GIL;
		unwinder->runtime.global_lock = gil;
		unwinder->runtime.lock_holder = python_gil_holder(SAME_READER, gil);
		return true;
	}
	walk->interpreter = read_word(SAME_READER, walk->interpreter + layout->interpreter_next);
	return !walk->interpreter;
}
DEFINE_READER_LOOP(python_try_gil)

/* A thread that is new, or calls in from C, waits for the GIL before it has a frame. */
INLINE void python_mark_gil(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;

	if (!arch_futex_address(&unwinder->saved))
		return;
	walk->interpreter =
		read_word(SAME_READER, walk->runtime + walk->layout.runtime_interpreters);
	READER_LOOP(python_try_gil, PYTHON_MAX_INTERPRETERS);
}

/* `self` in threading.Thread._bootstrap() is the thread's object. */
INLINE void python_name_thread(READER)
{
	const struct python_walk *walk = &unwinder->runtime.python;
	__u64 object =
		UNTAGGED(read_word(SAME_READER, walk->bootstrap + walk->layout.frame_locals));
	__u64 key = CALL_READER(python_string, python_name_attribute(SAME_READER, object));

	if (key)
		push_word(&unwinder->stack, WORD(WORD_THREAD_NAME, key));
}

GLOBAL int python_begin(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct python_walk *walk = &unwinder->runtime.python;
	const struct runtime_file *file = &unwinder->runtime.met[RUNTIME_PYTHON];
	__u64 number = file->version;

	OPAQUE(number);
	if (number >= sizeof(python_layouts) / sizeof(python_layouts[0]))
		return false;
	walk->runtime = file->addresses[PYTHON_RUNTIME];
	walk->code_type = file->addresses[PYTHON_CODE_TYPE];
	walk->self = arch_thread_pointer(task_of(unwinder));
	walk->bootstrap = 0;
	empty_window(&unwinder->frames);
	empty_window(&walk->codes);
	python_empty_text_windows(unwinder);
	walk->seed = name_cache_seed(unwinder);
	walk->thread_key =
		hash_more(hash_more(walk->seed, unwinder->event.sample.task.start_ns), walk->self);
	walk->serial = hash_more(walk->seed, bpf_ktime_get_ns());
	bpf_probe_read_kernel(&walk->layout, sizeof(walk->layout), &python_layouts[number]);
	bpf_probe_read_kernel(&walk->layout, sizeof(file->offsets), file->offsets);
	walk->frame_size = walk->layout.minor <= 10 ? walk->layout.frame_instruction + sizeof(__u64)
						    : walk->layout.frame_locals;
	return true;
}

GLOBAL int python_end(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;
	if (unwinder->stack.runtime.words && unwinder->runtime.python.layout.minor == 9)
		unwinder->stack.runtime.flags |= RUNTIME_UNANCHORED;
	unwinder->window.reach = 0;
	return 0;
}

/* Adds the thread's Python frames to the stack: all of them, or none if they make no sense. */
INLINE void python_walk(READER)
{
	const struct python_walk *walk = &unwinder->runtime.python;
	struct runtime_part *part = &unwinder->stack.runtime;

	if (!python_begin(unwinder))
		return;
	if (python_find_thread(SAME_READER)) {
		READER_LOOP(python_step, PYTHON_MAX_STEPS);
		if (!walk->is_complete)
			part->words = part->flags = 0;
		else if (walk->bootstrap)
			python_name_thread(SAME_READER);
	}
	python_end(unwinder);
	python_mark_gil(SAME_READER);
}
