/* The descendants that a session's processes have already. BPF adds later ones as they are forked.
 */
#pragma once

#include "daemon/sessions/thread_scan.h"
#include "lib/base/log.h"

/* Adds them to the filter of a session that follows forks; 0, or a negative errno and why. */
int descendants_install(const struct target_handles *bpf, u32 session, struct error *error);

/* The living children that the filter lacks, of those that a viewer, or 0, may see. */
size_t descendants_count_children(const struct target_handles *bpf, u32 session, u32 viewer,
				  const struct thread_scan *scan);
