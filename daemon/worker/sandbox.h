/* Confines the worker, which reads what any user can write. */
#pragma once

#include "lib/base/base.h"

/* Closes all descriptors but the standard three and these, which it sorts; negative ones are none.
 */
int sandbox_close_others(int *kept, size_t count);

/* Gives up all capabilities for good, before any thread is started; 0 or a negative errno. */
int sandbox_drop_privilege(void);

/* Leaves all threads only the system calls for descriptors that they hold; the same results. */
int sandbox_filter_calls(pid_t monitor);
