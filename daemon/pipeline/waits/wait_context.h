/* What the stack of a wait says, for the cases that its system call leaves open. */
#pragma once

#include "lib/profile/profile.h"

/* The locks whose layout is known. */
enum lock_type {
	LOCK_OTHER,
	LOCK_MUTEX, /* glibc's */
	LOCK_RWLOCK,
	LOCK_MMAP,
};

struct wait_context {
	u8 lock_type;
	u8 by_kernel; /* enum wait_reason: for a wait that its system call does not explain */
	u8 by_user;   /* likewise: what a futex is used for, or WAIT_OTHER */
	u8 by_poll;   /* likewise for a ppoll() in which a runtime lets a thread sleep */
	s16 syscall;  /* the call whose work the kernel's frames do, or NO_SYSCALL */
};

/* Of a stack with its kernel frames. */
struct wait_context wait_context_of(const struct profile *profile, u32 stack);
