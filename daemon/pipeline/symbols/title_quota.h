/* Bounds the number of titles that a process has in a profile. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/profile/profile.h"

struct title_quota {
	struct pool processes, granted;
};

/* No process has a title yet. */
void title_quota_init(struct title_quota *quota);

/* Frees what it holds. */
void title_quota_release(struct title_quota *quota);

/*
 * The profile's string for a title of a task's process. One that has had many gets a star for each
 * number in a new title, and after as many of those, one title for all further ones.
 */
u32 title_quota_admit(struct title_quota *quota, struct profile *profile,
		      const struct task_id *task, const char *title);
