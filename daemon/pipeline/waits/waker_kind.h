/* What a kernel stack says of the wake-up that ends a wait. */
#pragma once

#include "daemon/base/raw_stack.h"
#include "daemon/ipc/bpf_handles.h"

enum waker_kind {
	WAKER_IS_TASK,
	WAKER_IS_TIMER,
	WAKER_IS_INTERRUPT,
};

/* Whether the task with this stack woke another, or an interrupt that found it running. */
enum waker_kind waker_kind_of(const struct kallsyms_handles *kallsyms,
			      const struct raw_stack *stack);
