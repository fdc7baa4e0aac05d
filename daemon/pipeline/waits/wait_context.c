#include "daemon/pipeline/waits/wait_context.h"

#include <string.h>
#include <sys/syscall.h>

#include "bpf/shared/waits.h"
#include "daemon/runtimes/table.h"
#include "lib/base/text.h"

/* Whole names of functions, each between spaces. */
struct names {
	int meaning;
	const char *list;
};

/* For the waits in page faults, in calls that take a path, and in kernel threads. */
static const struct names kernel_waits[] = {
	{ WAIT_LOCK,
	  " lock_mm_and_find_vma mmap_read_lock_killable mmap_write_lock_killable do_user_addr_fault do_page_fault dup_mmap " },
	{ WAIT_EVENT, " handle_userfault " },
	{ WAIT_PIPE,
	  " fifo_open wait_for_partner pipe_wait_readable pipe_wait_writable ipipe_prep opipe_prep " },
	{ WAIT_SOCKET,
	  " sk_wait_data sk_stream_wait_memory sock_alloc_send_pskb unix_stream_data_wait unix_stream_read_generic " },
	{ WAIT_DISK,
	  " jbd2_log_wait_commit wait_transaction_locked xlog_wait_on_iclog xlog_grant_head_wait xlog_cil_force_seq xfs_buf_lock xfs_buf_iowait btrfs_commit_transaction wait_current_trans btrfs_start_ordered_extent rpc_wait_bit_killable request_wait_answer fuse_simple_request __fuse_simple_request submit_bio_wait wb_wait_for_completion " },
	{},
};

/* Likewise a wait for the lock of a process's mappings. */
#define MMAP_LOCK_WAITS                                                                            \
	" lock_mm_and_find_vma mmap_read_lock_killable mmap_write_lock_killable get_mmap_lock_carefully do_user_addr_fault do_page_fault dup_mmap vm_mmap_pgoff __vm_munmap do_mprotect_pkey __do_sys_brk __do_sys_mremap do_mremap do_madvise madvise_lock __mm_populate "

/* A wait for a child's exec is in these themselves, not in what they call. */
#define VFORK_WAITS " wait_for_vfork_done kernel_clone "

/* For a call that was restarted after a stop, and for 32-bit code. */
static const struct names kernel_calls[] = {
	{ SYS_futex, " futex_wait futex_wait_restart futex_lock_pi do_futex " },
	{ SYS_ppoll, " do_sys_poll do_restart_poll " },
	{ SYS_pselect6, " do_select " },
	{ SYS_epoll_pwait, " do_epoll_wait " },
	{ SYS_nanosleep, " hrtimer_nanosleep do_cpu_nanosleep alarmtimer_do_nsleep " },
	{ SYS_rt_sigsuspend, " sigsuspend do_sigtimedwait __do_sys_pause " },
	{ SYS_wait4, " do_wait " },
	{ SYS_recvmsg,
	  " sock_recvmsg __sys_recvfrom __sys_recvmsg do_accept __sys_connect __sys_sendto __sys_sendmsg " },
	{ SYS_readv, " vfs_read vfs_write vfs_readv vfs_writev do_fsync " },
	{},
};

/* The innermost frames that may belong to a library's locks. */
#define LIBRARY_FRAMES 10

/*
 * Globs of names, without leading "_" and "<". A lock may be built on a condition variable, and a
 * condition variable takes its mutex back, so a lock in any of the frames decides.
 */
static const char *const lock_functions[] = {
	"pthread_mutex_*",
	"pthread_rwlock_*",
	"lll_lock_wait*",
	"lll_clocklock_wait*",
	"mtx_lock*",
	"mtx_timedlock*",
	"GI___lll_lock_wait*",
	"GI___pthread_mutex_*",
	"GI___pthread_rwlock_*",
	"g_mutex_lock*",
	"g_rw_lock_*",
	"absl::*Mutex::Lock*",
	"QBasicMutex::lockInternal*",
	"folly::SharedMutexImpl*",
	"parking_lot::raw_mutex::RawMutex*::lock_slow*",
	"parking_lot::raw_rwlock::RawRwLock*::lock_*",
	"std::sys::*::Mutex*",
	"std::sys::*::RwLock*",
	"runtime.lock2",
	"LWLockAcquire*",
	"PyThread_acquire_lock*",
	"PyMutex_Lock*",
	NULL,
};

static const char *const condition_functions[] = {
	"pthread_cond_*",
	"pthread_barrier_wait*",
	"pthread_join*",
	"pthread_timedjoin*",
	"pthread_clockjoin*",
	"GI___pthread_cond_*",
	"sem_*",
	"new_sem_wait*",
	"cnd_*",
	"g_cond_wait*",
	"gomp_*",
	"std::sys::*::Condvar*",
	"runtime.note*",
	NULL,
};

static bool is_listed(const char *list, const char *function)
{
	/* The compiler adds suffixes such as ".isra.0". */
	size_t length = strcspn(function, ".");

	for (const char *at = list; length && (at = strchr(at, ' ')); at++)
		if (strncmp(at + 1, function, length) == 0 && at[1 + length] == ' ')
			return true;
	return false;
}

static int meaning_of(const struct names *names, const char *function, int otherwise)
{
	while (names->list && !is_listed(names->list, function))
		names++;
	return names->list ? names->meaning : otherwise;
}

static const struct profile_function *innermost(const struct profile *profile, u32 stack)
{
	u32 frame = profile_stack(profile, stack)->frame;

	return profile_function(profile, profile_frame(profile, frame)->function);
}

static enum wait_reason futex_use(const struct profile *profile, u32 top)
{
	enum wait_reason use = WAIT_OTHER;
	u32 stack = top;

	for (int depth = 0; stack; stack = profile_stack(profile, stack)->parent, depth++) {
		const struct profile_function *function = innermost(profile, stack);
		const char *name = profile_string(profile, function->name);

		if (kind_is_script(function->kind))
			return runtime_futex_use(function->kind, profile, top, use);
		if (depth >= LIBRARY_FRAMES)
			continue;
		name += strspn(name, "_<");
		if (text_matches_any(name, lock_functions))
			use = WAIT_LOCK;
		else if (!use && text_matches_any(name, condition_functions))
			use = WAIT_CONDITION;
	}
	return use;
}

static enum wait_reason poll_use(const struct profile *profile, u32 stack)
{
	for (; stack; stack = profile_stack(profile, stack)->parent)
		if (kind_is_script(innermost(profile, stack)->kind))
			return runtime_poll_use(profile, innermost(profile, stack));
	return WAIT_OTHER;
}

/* The innermost function that the C library exports decides. A condition takes its mutex back. */
static enum lock_type library_lock_type(const struct profile *profile, u32 stack)
{
	for (int depth = 0; stack && depth < LIBRARY_FRAMES / 2; depth++) {
		const char *name = profile_string(profile, innermost(profile, stack)->name);

		if (strstr(name, "pthread_rwlock_"))
			return LOCK_RWLOCK;
		if (strstr(name, "pthread_mutex_") || strstr(name, "pthread_cond_"))
			return LOCK_MUTEX;
		stack = profile_stack(profile, stack)->parent;
	}
	return LOCK_OTHER;
}

struct wait_context wait_context_of(const struct profile *profile, u32 stack)
{
	struct wait_context context = { .syscall = NO_SYSCALL };

	for (int depth = 0; stack && innermost(profile, stack)->kind == FUNCTION_KERNEL; depth++) {
		const char *name = profile_string(profile, innermost(profile, stack)->name);
		int reason = meaning_of(kernel_waits, name, WAIT_OTHER);

		/* A function that takes a lock waits for it only if it has called nothing else. */
		if (!context.by_kernel && (reason != WAIT_LOCK || !depth))
			context.by_kernel = reason;
		if (!depth && is_listed(MMAP_LOCK_WAITS, name))
			context.lock_type = LOCK_MMAP;
		if (!depth && is_listed(VFORK_WAITS, name))
			context.by_kernel = WAIT_CHILD;
		if (context.syscall == NO_SYSCALL)
			context.syscall = (s16)meaning_of(kernel_calls, name, NO_SYSCALL);
		stack = profile_stack(profile, stack)->parent;
	}
	context.by_user = futex_use(profile, stack);
	context.by_poll = poll_use(profile, stack);
	context.lock_type = context.lock_type ?: library_lock_type(profile, stack);
	return context;
}
