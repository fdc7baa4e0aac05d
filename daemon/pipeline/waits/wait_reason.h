/* What a blocked thread waits for: by its system call, and what that call waits on. */
#pragma once

#include "bpf/shared/waits.h"
#include "daemon/pipeline/waits/wait_context.h"

/* The reason for a wait; never WAIT_GIL, which only an interpreter's memory tells. */
enum wait_reason wait_reason_of(const struct wait_site *site, struct wait_context context);
