/* Names kernel addresses, by asking the kernel. */
#pragma once

#include "daemon/ipc/bpf_handles.h"

struct kernel_name {
	const char *function; /* NULL if the kernel has none; valid until the next call */
	const char *module;   /* "[kernel]", "[bpf]", or a module's name in brackets */
	bool permanent;	      /* other code may come to lie at the address of code that is not */
};

/* The name of the code that is at an address now. */
struct kernel_name kernel_name_of(const struct kallsyms_handles *kallsyms, u64 address);
