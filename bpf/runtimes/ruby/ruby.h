/* Walks the frames of a thread of Ruby. */
#pragma once

#include "bpf/runtimes/replay.h"

INLINE void ruby_walk(READER)
{
	(void)unwinder, (void)task, (void)foreign;
}
