/*
 * A JVM notes which inlined method it is in only at calls and safepoints, unless an agent or a flag
 * has asked for more. The next such place in memory may belong to a path that is never taken. So an
 * instruction gets the scope of the place that it leads to.
 */
#pragma once

#include "daemon/runtimes/hotspot/code.h"

/*
 * Makes ranges that cover all the instructions, from ones that each end at a noted place. A loop
 * without any gets the scope 0, unless the `traits` say that the next one is its own.
 */
void flow_spread_scopes(const u8 *code, size_t size, u32 traits, const java_ranges *noted,
			java_ranges *spread);
