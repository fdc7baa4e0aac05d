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

/* The verifier lets a program follow only pointers that the kernel gave it. Others are `probed`. */
#define MEMBER(probed, object, member) ((probed) ? BPF_CORE_READ(object, member) : (object)->member)

INLINE __u64 word_at(const bool probed, const void *address)
{
	__u64 word = 0;

	if (!probed)
		return *(const __u64 *)address;
	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

/* The mark has been in a word of flags, in a bitmap, and apart from the memory. */
INLINE bool is_dumpable(const bool probed, struct task_struct *task)
{
	struct task_struct___with_exec_state *newer = (void *)task;

	if (bpf_core_field_exists(newer->exec_state)) {
		struct task_exec_state *state = MEMBER(probed, newer, exec_state);

		return MEMBER(probed, state, dumpable) == DUMPABLE_BY_OWNER;
	}

	struct mm_struct___word *word = (void *)MEMBER(probed, task, mm);
	struct mm_struct___bitmap *bitmap = (void *)word;
	__u64 flags = 0;

	/* A task that is on its way out has no stack left to show. */
	if (!word)
		return MEMBER(probed, task, flags) & PF_EXITING;
	if (bpf_core_field_exists(word->flags))
		flags = MEMBER(probed, word, flags);
	else if (bpf_core_field_exists(bitmap->flags))
		flags = word_at(probed, &bitmap->flags);
	return (flags & DUMPABLE_MASK) == DUMPABLE_BY_OWNER;
}

INLINE __u32 read_owner(const bool probed, struct task_struct *task)
{
	const struct cred *cred = MEMBER(probed, task, real_cred);
	__u32 user = MEMBER(probed, cred, uid.val), group = MEMBER(probed, cred, gid.val);

	if (!user || (MEMBER(probed, cred, euid.val) ^ user) |
			     (MEMBER(probed, cred, suid.val) ^ user) |
			     (MEMBER(probed, cred, egid.val) ^ group) |
			     (MEMBER(probed, cred, sgid.val) ^ group))
		return 0;

	struct user_namespace *namespace = MEMBER(probed, cred, user_ns);

	/* Capabilities within a user namespace give a process nothing over its user. */
	if (word_at(probed, &cred->cap_permitted) && !MEMBER(probed, namespace, level))
		return 0;
	return is_dumpable(probed, task) ? OWNER(user) : 0;
}

/* That user's OWNER(), or 0. */
INLINE __u32 owner_of(struct task_struct *task)
{
	return read_owner(false, task);
}
