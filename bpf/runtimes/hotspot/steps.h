/*
 * Walks a thread's Java frames, from the innermost to the first call from native code. Native code
 * that Java has called, and that calls Java again, is passed over by the anchors that the VM keeps.
 */
#pragma once

#include "bpf/runtimes/hotspot/frames.h"

#define MAX_JAVA_STEPS (2 * RUNTIME_MAX_WORDS)

/* How far the call stub extends on either side of its call. */
#define CALL_STUB_REACH 192

/*
 * The word has the offset of the next instruction, as a return address does. What a prologue or a
 * stub does belongs to no inlined method, and has the offset 0.
 */
GLOBAL int enter_compiled(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct hotspot_walk *walk = WALK_OF(unwinder);
	const struct java_frame *frame = &walk->at.frame;
	bool after_call = unwinder->state.after_call;
	__s64 offset = (__s64)(frame->pc - place_in_blob(unwinder, &walk->vm.layout.code));
	bool is_in_prologue = offset < (__s16)member(unwinder, walk->vm.layout.blob_frame_complete);
	bool is_in_stubs = frame->pc >= stubs_of_nmethod(unwinder);
	__u32 situation = after_call ? IN_BUILT_FRAME
				     : arch_method_situation(unwinder, frame, is_in_prologue);

	/* A call passes through a stub of the caller's, which the guess then finds again. */
	if (!is_in_stubs || situation != IN_NO_FRAME)
		add_compiled_word(unwinder, situation != IN_BUILT_FRAME || is_in_prologue
						    ? 0
						    : offset + !after_call);
	begin_guesses(walk, situation);
	return true;
}

INLINE bool enter_stub(struct unwinder *unwinder)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);

	if (walk->at.frame.pc - walk->vm.call_stub_return + CALL_STUB_REACH < 2 * CALL_STUB_REACH &&
	    pass_call_stub(unwinder))
		return true;
	if (!fetch_stub_name(unwinder))
		return false;

	/* The VM calls this one itself. It has no frame. */
	if (STUB_IS(unwinder, "flush_icache")) {
		walk->at.is_in_leaf_stub = true;
		return start_at_anchor(unwinder, walk->at.thread + walk->vm.layout.thread_anchor);
	}

	bool is_adapter = STUB_IS(unwinder, "I2C/C2I") || STUB_IS(unwinder, "MethodHandles");

	add_stub_word(unwinder);
	begin_guesses(walk, is_adapter ? IN_ADAPTER : IN_STUB);
	return true;
}

/* The frame that the native walk has come to. */
INLINE bool enter_java(struct unwinder *unwinder)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);
	struct java_frame *frame = &walk->at.frame;

	frame->pc = unwinder->state.pc;
	frame->sp = unwinder->state.registers[GPR_SP];
	frame->fp = java_register(unwinder, GPR_FP);
	if (is_in_interpreter(&walk->vm, frame->pc)) {
		walk->blob.frame_size = 0;
		begin_guesses(walk, IN_INTERPRETER);
		walk->at.guess.trial = TRIAL_FRAMES;
		return frame->fp - frame->sp >= walk->vm.layout.frame_bytecode &&
		       pass_interpreted(unwinder, 0,
					java_register(unwinder, JAVA_BYTECODE_REGISTER));
	}
	if (!find_code_blob(unwinder, frame->pc))
		return false;
	return blob_is_nmethod(unwinder) ? enter_compiled(unwinder) : enter_stub(unwinder);
}

/* Native code that Java has called has mostly left an anchor, which spares any guess. */
INLINE bool start_java_walk(struct unwinder *unwinder)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);
	const struct unwind_state *state = &unwinder->state;
	bool is_in_java = code_heap_of(unwinder, state->pc);

	if (!unwinder->lane)
		begin_frame_cache(unwinder);
	if ((!is_in_java || state->after_call) &&
	    start_at_anchor(unwinder, walk->at.thread + walk->vm.layout.thread_anchor))
		return true;
	return is_in_java && enter_java(unwinder);
}

INLINE bool java_step(struct unwinder *unwinder)
{
	struct hotspot_progress *at = &WALK_OF(unwinder)->at;
	__u32 phase = at->phase;
	bool has_worked;

	/* One step adds up to two words, and the thread's name needs one. */
	if (at->words + 3 > RUNTIME_MAX_WORDS)
		return true;
	if (phase == PHASE_CALLER) {
		has_worked = pass_cached_caller(unwinder) || pass_caller(unwinder);
		at->guess.reach = 0;
	} else if (phase == PHASE_GUESS) {
		has_worked = guess_caller(unwinder);
	} else if (phase == PHASE_CHUNK) {
		has_worked = enter_next_chunk(unwinder);
	} else {
		has_worked = start_java_walk(unwinder);
	}
	if (has_worked) {
		at->guess.trial -= phase == PHASE_CALLER && at->guess.trial;
		return at->phase == PHASE_DONE;
	}
	if (phase == PHASE_GUESS || !at->guess.trial) {
		at->end = WALK_NO_RULE;
		return true;
	}
	at->chunk = 0;
	at->phase = PHASE_GUESS;
	return false;
}
DEFINE_STEPS(java_step, hotspot)
