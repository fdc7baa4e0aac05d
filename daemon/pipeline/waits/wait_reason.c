#include "daemon/pipeline/waits/wait_reason.h"

#include <linux/futex.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* These have one number on all machines, and older headers lack them. */
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif
#ifndef SYS_futex_wait
#define SYS_futex_wait 455
#endif

#define CONFIGFS_MAGIC 0x62656570
#define MQUEUE_MAGIC 0x19800202

/* What glibc, Rust and most other mutexes put in a futex that is locked and awaited. */
#define MUTEX_CONTENDED 2

static bool is_storage(u32 file_system)
{
	switch (file_system) {
	case 0:
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case SECURITYFS_MAGIC:
	case CONFIGFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
	case BPF_FS_MAGIC:
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
	case HUGETLBFS_MAGIC:
	case MQUEUE_MAGIC:
		return false;
	default:
		return true;
	}
}

static bool is_named(const struct wait_site *site, const char *name)
{
	return strncmp(site->file_name, name, sizeof(site->file_name)) == 0;
}

static enum wait_reason file_reason(const struct wait_site *site)
{
	if (site->file_system == ANON_INODE_FS_MAGIC)
		return is_named(site, "[timerfd]") || is_named(site, "[signalfd]") ? WAIT_SLEEP
										   : WAIT_EVENT;
	switch (site->file_mode & S_IFMT) {
	case S_IFIFO:
		return WAIT_PIPE;
	case S_IFSOCK:
		return WAIT_SOCKET;
	case S_IFCHR:
		return WAIT_DEVICE;
	case S_IFBLK:
		return WAIT_DISK;
	default:
		return is_storage(site->file_system) ? WAIT_DISK : WAIT_OTHER;
	}
}

/* Without names, the value that a thread expects in the futex tells a mutex. */
static enum wait_reason futex_reason(const struct wait_site *site, struct wait_context context)
{
	u32 operation = site->arguments[1] & FUTEX_CMD_MASK, value = site->arguments[2];
	bool is_private = site->arguments[1] & FUTEX_PRIVATE_FLAG;

	if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2)
		return WAIT_LOCK;
	if (context.by_user)
		return context.by_user;
	/* glibc's join expects a tid, which may be 2, in a shared futex and with a bit set. */
	if (value == MUTEX_CONTENDED && (operation == FUTEX_WAIT || is_private))
		return WAIT_LOCK;
	/* A robust mutex, or one of musl's, has its owner there. Rust parks a thread with -1. */
	if (value & FUTEX_WAITERS && value & FUTEX_TID_MASK && value != UINT32_MAX)
		return WAIT_LOCK;
	return WAIT_CONDITION;
}

/* arm64 has only the newer form of each of these calls. */
static int newer_form(int syscall)
{
	switch (syscall) {
#ifdef __x86_64__
	case SYS_poll:
		return SYS_ppoll;
	case SYS_select:
		return SYS_pselect6;
	case SYS_epoll_wait:
		return SYS_epoll_pwait;
	case SYS_pause:
		return SYS_rt_sigsuspend;
	case SYS_fork:
	case SYS_vfork:
		return SYS_clone;
#endif
	default:
		return syscall;
	}
}

static enum wait_reason syscall_reason(int syscall, const struct wait_site *site,
				       struct wait_context context)
{
	switch (newer_form(syscall)) {
	case SYS_futex:
		return futex_reason(site, context);
	case SYS_futex_wait:
	case SYS_futex_waitv:
		return context.by_user ?: WAIT_CONDITION;
	case SYS_semop:
	case SYS_semtimedop:
		return WAIT_CONDITION;
	case SYS_flock:
	case SYS_fcntl:
		return WAIT_LOCK;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		return WAIT_SLEEP;
	/* With no descriptors these are a way to sleep. */
	case SYS_pselect6:
		return site->arguments[0] ? WAIT_POLL : WAIT_SLEEP;
	case SYS_ppoll:
		return context.by_poll ?: site->arguments[1] ? WAIT_POLL : WAIT_SLEEP;
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_io_uring_enter:
		return WAIT_POLL;
	case SYS_wait4:
	case SYS_waitid:
		return WAIT_CHILD;
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
		return WAIT_SOCKET;
	case SYS_msgrcv:
	case SYS_msgsnd:
	case SYS_mq_timedreceive:
	case SYS_mq_timedsend:
		return WAIT_PIPE;
	case SYS_sync:
	case SYS_syncfs:
	case SYS_msync:
	case SYS_io_getevents:
	case SYS_io_pgetevents:
		return WAIT_DISK;
	/* Either of their two descriptors may be the one that blocks. */
	case SYS_splice:
	case SYS_sendfile:
		return context.by_kernel ?: file_reason(site);
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_tee:
	case SYS_vmsplice:
	case SYS_copy_file_range:
	case SYS_ioctl:
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_sync_file_range:
	case SYS_fallocate:
	case SYS_ftruncate:
	case SYS_getdents64:
	case SYS_readahead:
		return file_reason(site);
	default:
		return WAIT_OTHER;
	}
}

/* When they wait for their own ends, these calls can be interrupted. */
static bool is_interruptible(enum wait_reason reason)
{
	return reason == WAIT_CONDITION || reason == WAIT_POLL || reason == WAIT_PIPE ||
	       reason == WAIT_SOCKET || reason == WAIT_EVENT;
}

/* These take the lock of the process's mappings. */
static bool changes_mappings(int syscall)
{
	return syscall == SYS_mmap || syscall == SYS_munmap || syscall == SYS_mremap ||
	       syscall == SYS_mprotect || syscall == SYS_brk || syscall == SYS_madvise;
}

enum wait_reason wait_reason_of(const struct wait_site *site, struct wait_context context)
{
	bool is_renumbered = site->flags & SITE_32_BIT || site->syscall == SYS_restart_syscall;
	int syscall = is_renumbered ? context.syscall : site->syscall;

	/* A restarted sleep is all in the scheduler's functions, which a stack leaves out. */
	if (site->syscall == SYS_restart_syscall && syscall == NO_SYSCALL &&
	    !(site->flags & SITE_32_BIT))
		syscall = SYS_nanosleep;

	enum wait_reason reason = syscall_reason(syscall, site, context);

	if (site->flags & SITE_STOPPED)
		return WAIT_STOPPED;
	/* io_uring says so of any wait for a completion. */
	if (site->flags & SITE_IOWAIT && syscall != SYS_io_uring_enter)
		return WAIT_DISK;
	/* Then it is held up on the way, by a lock in the kernel. */
	if (site->flags & SITE_UNINTERRUPTIBLE &&
	    (is_interruptible(reason) || changes_mappings(syscall)))
		return context.by_kernel == WAIT_DISK ? WAIT_DISK : WAIT_LOCK;
	return reason ?: context.by_kernel;
}
