/* What a session samples, and how BPF is told. */
#pragma once

#include "daemon/ipc/bpf_handles.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"

struct target {
	enum target_kind kind;
	VECTOR(u32) ids;  /* processes, threads, or the one whose descendants to come are meant */
	bool is_launched; /* that one is meant too, from its next exec on */
	bool children;	  /* of the processes: all their descendants too, present and future */
	u64 cgroup;
	const char *glob, *unit;
	bool system_only; /* of the units with that name */
	u32 viewer;	  /* only the tasks with this owner, unless it is 0 */
};

/*
 * Sets up the kernel's filter for a session, and counts the children of its processes that are no
 * part of it; 0, or a negative errno and why for the user.
 */
int target_install(const struct target *target, const struct target_handles *bpf, u32 session,
		   size_t *children_left_out, struct error *error);

/* Removes a session's entries from the kernel's filter. */
void target_remove(const struct target_handles *bpf, u32 session);
