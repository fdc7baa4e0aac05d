/* A sample with its frames. */
#pragma once

#include "daemon/base/raw_stack.h"

/* Any of the stacks may be NULL. */
struct raw_sample {
	struct sample_event event;
	struct raw_stack *user, *kernel;
	struct raw_stack *waker, *waker_user; /* the stacks of whoever ended a blocked wait */
};
