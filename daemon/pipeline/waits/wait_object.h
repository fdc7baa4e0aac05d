/* What exactly a thread waits for: which lock and whose, or which way on a socket. */
#pragma once

#include "daemon/modules/modules.h"
#include "daemon/pipeline/waits/wait_context.h"

/* The name of the lock, to be freed, or NULL. It tells a user nothing of a file that they cannot
 * read. */
char *awaited_lock_name(const struct modules *modules, const struct sample_event *sample,
			struct wait_context context);

/* Whether BPF has found a holder, in a lock of the kind that the stack waits for. */
bool has_true_holder(const struct sample_event *sample, struct wait_context context);

/* For a wait that has this reason. */
enum wait_direction wait_direction_of(const struct wait_site *site, enum wait_reason reason);
