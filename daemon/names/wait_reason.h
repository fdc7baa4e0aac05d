/* What a kernel stack says of a wait, or of the wake-up that ends one. */
#pragma once

#include "daemon/monitor/kernel.h"
#include "daemon/samples/raw_stack.h"
#include "lib/profile/profile.h"

enum waker_kind {
	WAKER_IS_TASK,
	WAKER_IS_TIMER,
	WAKER_IS_INTERRUPT,
};

/* What the thread with this stack is blocked on. */
enum wait_reason wait_reason_of(const struct kernel *kernel, const struct raw_stack *stack);

/* Whether the task with this stack woke another, or an interrupt that happened to find it running.
 */
enum waker_kind waker_kind_of(const struct kernel *kernel, const struct raw_stack *stack);
