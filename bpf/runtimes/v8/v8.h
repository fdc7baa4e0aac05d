/* Walks the frames of a thread of Node.js. */
#pragma once

#include "bpf/runtimes/replay.h"

INLINE void v8_walk(READER)
{
	(void)unwinder, (void)task, (void)foreign;
}
