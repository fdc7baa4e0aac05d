/* Steps from a whole Java frame to its caller, and adds the frame's word. */
#pragma once

#include "bpf/runtimes/hotspot/frame_cache.h"
#include "bpf/runtimes/hotspot/guesses.h"
#include "bpf/runtimes/hotspot/objects.h"

#define MAX_JAVA_FRAME (1 << 20)
#define RECORD_SIZE 16
#define ANCHOR_SIZE 24

/* Above the bytecode pointer in an interpreted frame. A class that is redefined gets a new cache.
 */
#define FRAME_LOCALS 8
#define FRAME_POOL_CACHE 16

/* Sets the walk on the last Java frame that an anchor has; false if it has none. */
GLOBAL int start_at_anchor(struct unwinder *unwinder, __u64 anchor)
{
	if (!unwinder || !fetch(unwinder, anchor, ANCHOR_SIZE) || !member(unwinder, 0))
		return false;

	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	struct hotspot_progress *at = &WALK_OF(unwinder)->at;

	at->frame.sp = member(unwinder, 0);
	at->frame.fp = member(unwinder, layout->anchor_fp);
	at->frame.pc = member(unwinder, layout->anchor_pc) ?: peek(unwinder, at->frame.sp - 8);
	at->phase = PHASE_CALLER;
	return true;
}

/* At a frame that native code has called, whose record ends at `caller_sp`. */
INLINE void leave_java(struct unwinder *unwinder, __u64 caller_sp, __u64 anchor)
{
	struct hotspot_progress *at = &WALK_OF(unwinder)->at;

	add_java_word(unwinder, WORD(WORD_STACK_ANCHOR, caller_sp));
	at->guess.trial = 0;
	if (start_at_anchor(unwinder, anchor))
		return;
	at->phase = PHASE_DONE;
	at->end = WALK_WHOLE;
}

GLOBAL int pass_call_stub(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	const struct java_frame *frame = &WALK_OF(unwinder)->at.frame;
	/* It is a local variable of the caller. */
	__u64 wrapper = peek(unwinder, frame->fp - layout->frame_wrapper);

	if (frame->fp - frame->sp > MAX_TRANSITION_SIZE ||
	    wrapper - frame->fp > MAX_TRANSITION_SIZE)
		return false;
	leave_java(unwinder, frame->fp + RECORD_SIZE, wrapper + layout->wrapper_anchor);
	return true;
}

/* In a stack chunk, and for some slots in newer VMs, a pointer is a number of words from `base`. */
INLINE __u64 absolute(__u64 base, __u64 value)
{
	return value + MAX_JAVA_FRAME < 2 * MAX_JAVA_FRAME ? base + value * sizeof(__u64) : value;
}

/* Goes to the frame whose return address and frame pointer were saved at `record`. */
INLINE void go_to_caller(struct unwinder *unwinder, __u64 record, __u64 fp, __u64 pc, __u64 sp)
{
	struct hotspot_progress *at = &WALK_OF(unwinder)->at;

	at->frame.pc = unwind_strip(&unwinder->state, pc);
	at->frame.fp = at->chunk ? absolute(record, fp) : fp;
	at->frame.sp = sp;
	at->phase = PHASE_CALLER;
}

/*
 * Compiled code leaves the frame pointer at the last interpreted frame. That frame is then in a
 * call, and has noted where its arguments are: if they are out of `reach`, others lie between.
 */
GLOBAL int pass_interpreted(struct unwinder *unwinder, __u64 reach, __u64 live_bytecode)
{
	if (!unwinder)
		return false;

	struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 below = walk->vm.layout.frame_bytecode, fp = walk->at.frame.fp;

	if (fp - walk->at.frame.sp > MAX_JAVA_FRAME || fp % 8 ||
	    !fetch(unwinder, fp - below, below + RECORD_SIZE))
		return false;

	__u64 arguments = member(unwinder, below - FRAME_LAST_SP), saved = member(unwinder, 0);
	__u64 pool_cache = member(unwinder, FRAME_POOL_CACHE);
	bool is_last_of_chunk =
		walk->at.chunk &&
		absolute(fp, member(unwinder, FRAME_LOCALS)) + 8 >= walk->at.chunk_end;

	if (arguments &&
	    (!reach || (__s64)(absolute(fp, arguments) - walk->at.frame.sp) > (__s64)reach))
		return false;
	go_to_caller(unwinder, fp, member(unwinder, below), member(unwinder, below + 8),
		     absolute(fp, member(unwinder, below - FRAME_SENDER_SP)));
	if (is_last_of_chunk)
		walk->at.phase = PHASE_CHUNK;
	if (!read_method(unwinder, member(unwinder, below - FRAME_METHOD)))
		return false;

	const struct java_method *method = &walk->method;
	__u64 index = live_bytecode - method->code;

	index = index < method->code_size ? index : saved - method->code;
	add_code_word(unwinder, HOTSPOT_INTERPRETED, index < method->code_size ? index : 0);
	cache_frame(unwinder, walk->identity.address, method->code, method->code_size,
		    walk->method_tag ^ pool_cache);
	/* A native method has no bytecode. */
	return index < method->code_size || !method->code_size;
}

/* Steps over a whole frame of the last blob. */
GLOBAL int pass_sized_frame(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 sp = walk->at.frame.sp + walk->blob.frame_size;

	if (!walk->blob.frame_size || !fetch(unwinder, sp - RECORD_SIZE, RECORD_SIZE))
		return false;
	go_to_caller(unwinder, sp - RECORD_SIZE, member(unwinder, 0), member(unwinder, 8), sp);
	if (walk->at.chunk && sp + RECORD_SIZE >= walk->at.chunk_end)
		walk->at.phase = PHASE_CHUNK;
	return true;
}

INLINE __u64 stubs_of_nmethod(const struct unwinder *unwinder)
{
	return WALK_OF(unwinder)->blob.start +
	       (__u32)member(unwinder, LAYOUT_OF(unwinder)->nmethod_stubs);
}

/* A deoptimised frame returns to a handler among its method's stubs, and has the true place. */
GLOBAL int pass_compiled(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	const struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 pc = walk->at.frame.pc, code = place_in_blob(unwinder, &walk->vm.layout.code);

	if (pc >= stubs_of_nmethod(unwinder))
		pc = peek(unwinder,
			  walk->at.frame.sp +
				  (__s32)member(unwinder, walk->vm.layout.nmethod_original_pc));
	add_compiled_word(unwinder, pc - code < walk->blob.size ? pc - code : 0);
	if (pc == walk->at.frame.pc && walk->blob.frame_size)
		cache_frame(unwinder, pc, walk->blob.start + walk->vm.layout.nmethod_id,
			    walk->identity.check << 32 | walk->blob.frame_size, walk->code_tag);
	return (walk->at.chunk || walk->at.frame.sp % CALL_ALIGNMENT == 0) &&
	       pass_sized_frame(unwinder);
}

INLINE void add_stub_word(struct unwinder *unwinder)
{
	long size = bpf_probe_read_kernel_str(unwinder->runtime.blob.bytes, STUB_NAME_SIZE,
					      unwinder->runtime.replay.object);
	__u64 key = publish_object(unwinder, size - 1, HOTSPOT_STUB);

	if (key)
		add_java_word(unwinder, WORD(WORD_CODE, key << WORD_INSTRUCTION_BITS));
}

/*
 * A virtual thread that is mounted again gets its frames back a few at a time. The last of those
 * returns to a barrier, and the others are still in the heap, in a list of stack chunks.
 */
GLOBAL int enter_next_chunk(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	struct hotspot_progress *at = &WALK_OF(unwinder)->at;

	if (at->chunk) {
		at->chunk = read_reference(unwinder, at->chunk, layout->chunk_parent);
	} else {
		__u64 carrier = read_root(unwinder, at->thread + layout->thread_object);
		__u64 continuation = read_reference(unwinder, carrier, layout->java_continuation);

		if (!continuation)
			return false;
		at->chunk_resume = at->frame.sp;
		at->chunk = read_reference(unwinder, continuation, layout->continuation_tail);
	}
	if (!at->chunk) {
		at->frame.sp = at->chunk_resume;
		WALK_OF(unwinder)->blob.frame_size = 0;
		begin_guesses(WALK_OF(unwinder), IN_CONTINUATION_ENTRY);
		return true;
	}
	if (!fetch(unwinder, at->chunk, layout->chunk_stack))
		return false;

	__u64 stack = at->chunk + layout->chunk_stack;
	__u64 sp = stack + (__u32)member(unwinder, layout->chunk_sp) * sizeof(__u64);
	__u32 bottom = member(unwinder, layout->chunk_bottom);

	if (has_trait(unwinder, HOTSPOT_CHUNK_ARGUMENTS))
		bottom = member(unwinder, layout->chunk_size) - bottom;
	at->chunk_end = stack + bottom * sizeof(__u64);
	if (sp >= at->chunk_end)
		return true;
	if (!fetch(unwinder, sp - RECORD_SIZE, RECORD_SIZE))
		return false;
	go_to_caller(unwinder, sp - RECORD_SIZE, member(unwinder, 0), member(unwinder, 8), sp);
	return true;
}

/* A stub that has called something. */
INLINE bool pass_stub(struct unwinder *unwinder)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);
	const struct java_frame *frame = &walk->at.frame;
	__u64 anchor = frame->sp + (__u32)member(unwinder, walk->vm.layout.upcall_anchor);

	if (walk->at.chunk || !fetch_stub_name(unwinder))
		return pass_sized_frame(unwinder);
	if (STUB_IS(unwinder, "StubRoutines (con")) {
		walk->at.phase = PHASE_CHUNK;
		return true;
	}
	if (STUB_IS(unwinder, "upcall_stub") && walk->vm.layout.upcall_anchor) {
		leave_java(unwinder, frame->fp + RECORD_SIZE, anchor);
		return true;
	}
	/* Only the innermost frame can be a stub's, or one that an anchor has. */
	if (walk->at.guess.trial && walk->at.guess.situation != IN_STUB)
		return false;
	add_stub_word(unwinder);
	if (walk->blob.frame_size || walk->at.guess.trial)
		return pass_sized_frame(unwinder);
	begin_guesses(walk, IN_STUB);
	return true;
}

INLINE bool pass_caller(struct unwinder *unwinder)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 pc = walk->at.frame.pc, reach = walk->at.guess.reach ?: ~0ULL >> 1;

	if (pc == walk->vm.call_stub_return)
		return pass_call_stub(unwinder);
	if (is_in_interpreter(&walk->vm, pc))
		return pass_interpreted(unwinder, reach, 0);
	if (!find_code_blob(unwinder, pc))
		return false;
	return blob_is_nmethod(unwinder) ? pass_compiled(unwinder) : pass_stub(unwinder);
}

/* So many bytes of the current task's stack, or NULL. */
INLINE const __u64 *stack_bytes(struct unwinder *unwinder, __u64 address, const __u64 size)
{
	struct stack_window *window = &unwinder->window;

	if (address < window->start ||
	    address + size - sizeof(__u64) - window->start >= window->reach)
		move_window(unwinder, address);

	__u64 offset = address - window->start;

	OPAQUE(offset);
	if (offset > sizeof(window->bytes) - size || offset + size - sizeof(__u64) >= window->reach)
		return NULL;
	return (const __u64 *)(window->bytes + offset);
}

INLINE bool pass_cached_compiled(struct unwinder *unwinder)
{
	struct java_frame *frame = &WALK_OF(unwinder)->at.frame;
	struct cached_frame cached;

	if (frame->sp % CALL_ALIGNMENT ||
	    !find_cached_frame(&cached, WALK_OF(unwinder)->code_tag, frame->pc) ||
	    !is_same_nmethod(WALK_OF(unwinder), &cached, frame->pc))
		return false;

	__u64 sp = frame->sp + cached.size;
	const __u64 *record = stack_bytes(unwinder, sp - RECORD_SIZE, RECORD_SIZE);

	if (!record)
		return false;
	add_java_word(unwinder, cached.word);
	*frame = (struct java_frame){ unwind_strip(&unwinder->state, record[1]), sp, record[0] };
	return true;
}

/* The words below an interpreted frame's pointer that may be needed. */
#define FRAME_WORDS 9

INLINE bool pass_cached_interpreted(struct unwinder *unwinder)
{
	const struct hotspot_walk *walk = WALK_OF(unwinder);
	struct java_frame *frame = &WALK_OF(unwinder)->at.frame;
	const __u64 *words = stack_bytes(unwinder, frame->fp - FRAME_WORDS * sizeof(__u64),
					 FRAME_WORDS * sizeof(__u64) + RECORD_SIZE);
	__u64 first = FRAME_WORDS - walk->vm.layout.frame_bytecode / sizeof(__u64);
	struct cached_frame cached;

	OPAQUE(first);
	if (!words || first > 2 || frame->fp - frame->sp > MAX_JAVA_FRAME)
		return false;

	const __u64 *record = words + FRAME_WORDS;

	if (!find_cached_frame(&cached, walk->method_tag ^ words[first + FRAME_POOL_CACHE / 8],
			       record[-FRAME_METHOD / 8]) ||
	    words[first] - cached.address >= cached.size)
		return false;
	add_java_word(unwinder, (cached.word & ~(__u64)WORD_NO_INSTRUCTION) |
					(words[first] - cached.address));
	*frame = (struct java_frame){ unwind_strip(&unwinder->state, record[1]),
				      record[-FRAME_SENDER_SP / 8], record[0] };
	return true;
}

/* As pass_caller(), for the current task and an ordinary frame; false if that is needed. */
INLINE bool pass_cached_caller(struct unwinder *unwinder)
{
	const struct hotspot_walk *walk = WALK_OF(unwinder);

	if (unwinder->lane || walk->at.chunk)
		return false;
	if (is_in_interpreter(&walk->vm, walk->at.frame.pc))
		return !walk->at.guess.reach && pass_cached_interpreted(unwinder);
	return pass_cached_compiled(unwinder);
}
