/* Walks the frames of a thread of PHP. */
#pragma once

#include "bpf/runtimes/replay.h"

INLINE void php_walk(READER)
{
	(void)unwinder, (void)task, (void)foreign;
}
