/*
 * A thread that serves requests runs a loop, in which one call waits for work and the others do it.
 * This finds those others, the work branches: a wait within one is in the middle of work.
 */
#pragma once

#include "cli/view/idle/idle.h"

struct work_branches;

/* Blocked samples that are not JUDGED_WORKING or JUDGED_UNKNOWN may be waits for work. */
struct work_branches *work_branches_find(const struct timelines *timelines,
					 const struct judgements *so_far);

void work_branches_free(struct work_branches *branches);
DEFINE_CLEANUP(struct work_branches, work_branches_free)

/* Whether a wait is within a work branch. */
bool work_branches_hold(const struct work_branches *branches, const struct profile_sample *sample);
