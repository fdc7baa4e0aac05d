/* What BPF sees of a blocked thread. The daemon makes a reason of it. */
#pragma once

#include <linux/types.h>

#define NO_SYSCALL (-1)

enum wait_site_flag {
	SITE_STOPPED = 1 << 0, /* by a signal, a debugger or the freezer */
	SITE_UNINTERRUPTIBLE = 1 << 1,
	SITE_IOWAIT = 1 << 2,
	SITE_32_BIT = 1 << 3, /* its system calls have other numbers */
	SITE_KERNEL_THREAD = 1 << 4,
	/* Of the socket that it waits on, or polls alone: */
	SITE_LISTENING = 1 << 5,
	SITE_ACCEPTED = 1 << 6,
	SITE_CONNECTED = 1 << 7,
	SITE_POLLS_OUTPUT = 1 << 8,
	SITE_THROTTLED = 1 << 9, /* a runnable thread, by its cgroup's CPU limit */
};

/* Where BPF has found a holder. The daemon checks by the stack that the lock is of that kind. */
enum holder_source {
	HOLDER_NONE,
	HOLDER_CERTAIN, /* the CPU, the GIL, a file lock, a futex with its owner in it */
	HOLDER_OF_MUTEX,
	HOLDER_OF_RWLOCK,
	HOLDER_OF_MMAP_LOCK,
};

enum java_lock {
	JAVA_LOCK_NONE,
	JAVA_LOCK_MONITOR,
	JAVA_LOCK_BLOCKER, /* what a thread has parked for, which need not be a lock */
};

#define LOCK_NAME_SIZE 48

struct awaited_lock {
	__u64 address; /* of a futex, in the process */
	/* If that is in a file's data: the file's id, and the offset there as if .bss were in it.
	 */
	__u64 offset;
	__u32 file;
	__u16 holder_source;
	__u16 java;		   /* enum java_lock; the address is then that lock's */
	char name[LOCK_NAME_SIZE]; /* of a locked file, or the end of that of a Java lock's class */
};

/* Of a wait that went on as one for an interpreter's lock, with no wake-up in between. */
struct gil_handover {
	__u64 gil; /* its address; 0 for any other wait */
	/* When the first wait ended, by its holder if any. 0 if the waker has just ended both. */
	__u64 ready_ns;
};

struct wait_site {
	__s32 syscall;	    /* or NO_SYSCALL */
	__u32 arguments[3]; /* their lower halves */
	__u16 flags;	    /* enum wait_site_flag */
	/* If the first argument is an open descriptor, of its file: */
	__u16 file_mode;
	__u32 file_system; /* the magic number */
	char file_name[8]; /* its start, which tells the kind of an anonymous inode */
};
