/* Takes out of the BPF object the functions that a private daemon's recording will never call. */
#pragma once

#include "lib/base/base.h"
#include "lib/protocol/needs.h"

/* Changes a copy of the ELF image; 0, or -ENOENT if it lacks one of those functions. */
int leave_out_unneeded(u8 *image, enum needs needs);
