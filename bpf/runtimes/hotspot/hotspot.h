/*
 * Compiled Java code leaves the frame pointer alone unless the JVM is told to keep it. The chain
 * then leads past compiled frames and on to the thread's start, as if nothing were missing.
 */
#pragma once

#include "bpf/runtimes/reader.h"

INLINE void hotspot_read_flags(READER)
{
	const struct hotspot_walk *walk = &unwinder->runtime.hotspot;
	__u8 keeps, compiles;

	if (read_memory(SAME_READER, &keeps, sizeof(keeps), walk->keeps_frame_pointers) &&
	    read_memory(SAME_READER, &compiles, sizeof(compiles), walk->compiles))
		unwinder->stack.runtime.flags |=
			compiles && !keeps ? RUNTIME_SKIPS_FRAMES : RUNTIME_KEEPS_FRAME_POINTERS;
}
