/* Turns the words of a stack into frames of one profile, and remembers those of each word. */
#pragma once

#include "daemon/pipeline/symbols/id_cache.h"
#include "daemon/runtimes/runtimes.h"

/* A runtime's frame, and the number of the native frame that executes it. */
struct anchored_frame {
	u32 frame, anchor;
};

/* All zero is an empty one. */
struct runtime_frames {
	struct id_cache words; /* where a word's frames are in `known`, after their number */
	id_list known;
	VECTOR(struct anchored_frame) of_stack; /* the outermost first */
};

/* Fills in `of_stack`. `words` are the stack's, with their final anchors. */
void runtime_frames_list(struct runtime_frames *frames, const struct runtimes *runtimes,
			 struct profile *profile, const struct raw_stack *stack, const u64 *words);

/* Frees what it holds. */
void runtime_frames_release(struct runtime_frames *frames);

/* About how many bytes it takes. */
size_t runtime_frames_memory(const struct runtime_frames *frames);
