/*
 * Compiled Java code leaves the frame pointer alone unless the JVM is told to keep it. The chain
 * then leads past compiled frames and on to the thread's start, as if nothing were missing.
 */
#pragma once

#include "bpf/runtimes/reader.h"

INLINE void hotspot_walk(READER)
{
	const __u64 *flags = unwinder->runtime.met[RUNTIME_HOTSPOT].addresses;
	__u8 keeps, compiles;

	if (unwinder->runtime.saw_jit &&
	    read_memory(SAME_READER, &keeps, sizeof(keeps), flags[HOTSPOT_KEEPS_FRAME_POINTERS]) &&
	    read_memory(SAME_READER, &compiles, sizeof(compiles), flags[HOTSPOT_COMPILES]))
		unwinder->stack.runtime.flags |=
			compiles && !keeps ? RUNTIME_SKIPS_FRAMES : RUNTIME_KEEPS_FRAME_POINTERS;
}
