#include "daemon/pipeline/waits/waker_kind.h"

#include <string.h>

#include "daemon/pipeline/symbols/kernel_names.h"

/* Parts of the names of kernel functions, each followed by a space. */
#define TIMER_PARTS "hrtimer_wakeup hrtimer_run_ process_timeout call_timer_fn "

/*
 * A task that sends on a loopback socket serves the soft interrupt itself, by do_softirq, and so
 * stays the waker. One that follows a hard interrupt has that further out on the stack.
 */
#define INTERRUPT_PARTS "sysvec_ common_interrupt gic_handle_irq irq_exit run_ksoftirqd "

static bool has_part(const char *name, const char *parts)
{
	for (const char *end; (end = strchr(parts, ' ')); parts = end + 1)
		if (memmem(name, strlen(name), parts, end - parts))
			return true;
	return false;
}

enum waker_kind waker_kind_of(const struct kallsyms_handles *kallsyms,
			      const struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		const char *name = kernel_name_of(kallsyms, stack->frames[i] - 1).function;

		if (name && has_part(name, TIMER_PARTS))
			return WAKER_IS_TIMER;
		if (name && has_part(name, INTERRUPT_PARTS))
			return WAKER_IS_INTERRUPT;
	}
	return WAKER_IS_TASK;
}
