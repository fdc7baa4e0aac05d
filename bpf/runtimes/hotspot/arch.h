/* How HotSpot's generated code builds and leaves its frames, on the machine at hand. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "bpf/runtimes/hotspot/arm64.h"
#else
#include "bpf/runtimes/hotspot/x86_64.h"
#endif
