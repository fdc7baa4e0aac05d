#include "daemon/names/wait_reason.h"

#include <string.h>

#include "daemon/names/kernel_names.h"

/* Parts of the names of kernel functions, each followed by a space. */
struct clue {
	int verdict;
	const char *parts;
};

static const struct clue wait_clues[] = {
	{ WAIT_LOCK,
	  "futex locks_lock_ flock_lock fcntl_setlk semtimedop mmap_read_lock mmap_write_lock lock_mm_and_find_vma " },
	{ WAIT_SLEEP, "nanosleep sys_pause sigsuspend sigtimedwait timerfd_read " },
	{ WAIT_POLL,
	  "ep_poll epoll_wait epoll_pwait sys_poll restart_poll do_select sys_select io_cqring_wait " },
	{ WAIT_PIPE, "pipe_read pipe_write pipe_wait fifo_open splice_from_pipe " },
	{ WAIT_DISK,
	  "folio_wait folio_lock blk_ blkdev_ submit_bio wait_on_buffer jbd2_ xlog_ fsync ksys_sync balance_dirty_pages iomap_ filemap_ ext4_ xfs_ btrfs_ nfs_ swap_page getevents " },
	{ WAIT_SOCKET,
	  "sock_recvmsg sock_sendmsg sock_read_iter sock_write_iter sk_wait sk_stream_wait inet_ unix_ tcp_ udp_ sys_accept sys_connect sys_recv sys_send " },
	{ WAIT_CHILD, "do_wait kernel_wait4 wait_for_vfork kernel_clone " },
	{ WAIT_STOPPED, "do_signal_stop ptrace_stop freezer_trap refrigerator " },
	{},
};

/*
 * A task that sends on a loopback socket serves the soft interrupt itself, by do_softirq, and so
 * stays the waker. One that follows a hard interrupt has that further out on the stack.
 */
static const struct clue waker_clues[] = {
	{ WAKER_IS_TIMER, "hrtimer_wakeup hrtimer_run_ process_timeout call_timer_fn " },
	{ WAKER_IS_INTERRUPT, "sysvec_ common_interrupt gic_handle_irq irq_exit run_ksoftirqd " },
	{},
};

static bool has_part(const char *name, const char *parts)
{
	for (const char *end; (end = strchr(parts, ' ')); parts = end + 1)
		if (memmem(name, strlen(name), parts, end - parts))
			return true;
	return false;
}

/* The verdict of the innermost frame that gives a clue, or 0. */
static int judge(const struct kernel *kernel, const struct raw_stack *stack,
		 const struct clue *clues)
{
	for (size_t i = 0; i < stack->count; i++) {
		const char *name = kernel_name_of(kernel, stack->frames[i] - 1).function;

		for (const struct clue *clue = clues; name && clue->parts; clue++)
			if (has_part(name, clue->parts))
				return clue->verdict;
	}
	return 0;
}

enum wait_reason wait_reason_of(const struct kernel *kernel, const struct raw_stack *stack)
{
	return judge(kernel, stack, wait_clues);
}

enum waker_kind waker_kind_of(const struct kernel *kernel, const struct raw_stack *stack)
{
	return judge(kernel, stack, waker_clues);
}
