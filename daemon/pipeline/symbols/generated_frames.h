/* Names the frames in code that a process has generated. */
#pragma once

#include "daemon/modules/modules.h"

/* For a stack's frame with an address. It is not to be remembered: other code may come there. */
u32 generated_frame(struct profile *profile, const struct modules *modules,
		    const struct raw_stack *user, size_t i);

/* The function of FRAME_GENERATED. */
u32 generated_code_function(struct profile *profile);
