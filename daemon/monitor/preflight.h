/* Checks what the daemon needs of its host, to name the cause before the kernel refuses. */
#pragma once

#include "lib/base/base.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* Logs what is missing; false if the daemon cannot work without it. */
bool preflight(void);
