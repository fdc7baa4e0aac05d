/* What it takes to read the symbols of this machine's files. Each folder here is for one machine.
 */
#pragma once

#include <elf.h>

#include "lib/base/base.h"

#ifdef __TARGET_ARCH_arm64
#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_RELATIVE R_AARCH64_RELATIVE
#define ARCH_IRELATIVE R_AARCH64_IRELATIVE
#define ARCH_GLOB_DAT R_AARCH64_GLOB_DAT
#define ARCH_PLT_BEFORE_BINDING 0
#else
#define PLT_ENTRY_SIZE 16
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELATIVE R_X86_64_RELATIVE
#define ARCH_IRELATIVE R_X86_64_IRELATIVE
#define ARCH_GLOB_DAT R_X86_64_GLOB_DAT
/* How far the PLT begins before the entry that its first slot points into until it is bound. */
#define ARCH_PLT_BEFORE_BINDING 16
#endif

struct plt_stub {
	u64 slot; /* of the global offset table that it jumps through; 0 if this is no stub */
	u64 address, size;
};

/* What begins at an address in a PLT, of which `size` bytes are left. It has a size in any case. */
struct plt_stub arch_plt_stub(const u8 *code, size_t size, u64 address);
