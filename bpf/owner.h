/* Whose a task is: the one ordinary user who could look into it with ptrace, if there is one. */
#pragma once

#include "bpf/state.h"

#define DUMPABLE_MASK 3
#define DUMPABLE_BY_OWNER 1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

enum task_dumpable {
	TASK_DUMPABLE_OFF
};

struct task_exec_state {
	enum task_dumpable dumpable;
};

struct task_struct___with_exec_state {
	struct task_exec_state *exec_state;
};

struct mm_struct___word {
	unsigned long flags;
};

typedef struct {
	unsigned long __mm_flags[1];
} mm_flags_t;

struct mm_struct___bitmap {
	mm_flags_t flags;
};

#pragma clang attribute pop

/* The mark has been in a word of flags, in a bitmap, and apart from the memory. */
INLINE bool is_dumpable(struct task_struct *task)
{
	struct task_struct___with_exec_state *newer = (void *)task;

	if (bpf_core_field_exists(newer->exec_state))
		return newer->exec_state->dumpable == DUMPABLE_BY_OWNER;

	struct mm_struct___word *word = (void *)task->mm;
	struct mm_struct___bitmap *bitmap = (void *)word;
	__u64 flags = 0;

	/* A task that is on its way out has no stack left to show. */
	if (!word)
		return task->flags & PF_EXITING;
	if (bpf_core_field_exists(word->flags))
		flags = word->flags;
	else if (bpf_core_field_exists(bitmap->flags))
		flags = *(__u64 *)&bitmap->flags;
	return (flags & DUMPABLE_MASK) == DUMPABLE_BY_OWNER;
}

/* That user's OWNER(), or 0. */
INLINE __u32 owner_of(struct task_struct *task)
{
	const struct cred *cred = task->real_cred;
	__u32 user = cred->uid.val, group = cred->gid.val;

	if (!user || (cred->euid.val ^ user) | (cred->suid.val ^ user) | (cred->egid.val ^ group) |
			     (cred->sgid.val ^ group))
		return 0;
	/* Capabilities within a user namespace give a process nothing over its user. */
	if (*(__u64 *)&cred->cap_permitted && !cred->user_ns->level)
		return 0;
	return is_dumpable(task) ? OWNER(user) : 0;
}
