/* What the programs know of the machine that they are built for. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "bpf/arch/arm64.h"
#else
#include "bpf/arch/x86_64.h"
#endif
