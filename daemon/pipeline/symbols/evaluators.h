/* Ties script frames that BPF has found no anchors for to the calls of their evaluator. */
#pragma once

#include "daemon/modules/modules.h"
#include "daemon/pipeline/symbols/runtime_frames.h"

/* Sets the anchors of a stack's frames, or drops the frames if they cannot be this thread's. */
void tie_to_evaluators(struct runtime_frames *frames, const struct modules *modules,
		       const struct raw_stack *stack);
