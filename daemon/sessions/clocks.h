/* The clock events of one session, one for each online CPU. */
#pragma once

#include "lib/base/alloc.h"
#include "lib/base/log.h"

/* All zero is none. */
struct clocks {
	VECTOR(int) links;
};

/* Has the monitor start them; 0, or a negative errno and why for the user. */
int clocks_start(struct clocks *clocks, int channel, int cpus, u32 session, u64 rate,
		 struct error *error);

/* Ends them. When it returns, no sample of theirs is still being taken. */
void clocks_stop(struct clocks *clocks);
