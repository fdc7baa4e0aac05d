/* Checks what the daemon needs of its host, to name the cause before the kernel refuses. */
#pragma once

#include "lib/base/base.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* Logs what is missing; false if the daemon cannot work without it. */
bool preflight(void);

/* Whether the calling thread has a capability in effect. */
bool has_capability(int capability);
