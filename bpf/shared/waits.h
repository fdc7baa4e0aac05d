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
