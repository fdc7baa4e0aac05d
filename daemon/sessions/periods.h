/*
 * The periods of a recording's clock events. One timer of 1 s / rate would meet periodic work at
 * the same point again and again, and perf has no jitter. So each CPU gets two timers, whose rates
 * add up to the one asked for, and whose periods fit none of the periods that programs use.
 */
#pragma once

#include "lib/base/base.h"

#define CLOCKS_PER_CPU 2

struct periods {
	u64 ns[CLOCKS_PER_CPU];
};

/* Each seed gives other periods, so that work with an unusual one is not in step twice. */
struct periods periods_choose(u64 rate, u64 seed);
