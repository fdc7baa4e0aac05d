/* The clock events of one session, on each online CPU. */
#pragma once

#include "daemon/sessions/periods.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"

/*
 * What becomes of interrupt work on idle CPUs. The kernel allows an event so many samples between
 * two ticks, and an idle CPU has no tick: samples of the idle task use up the allowance, and the
 * next burst of work is missed.
 */
enum idle_work {
	IDLE_IGNORED,
	IDLE_APART,  /* it has events of its own, which doubles the interrupts */
	IDLE_SHARED, /* good until the kernel throttles */
};

/* The caller sets the first three; all zero is none. */
struct clocks {
	u32 session;
	u64 rate;
	enum idle_work idle_work;
	VECTOR(int) links;
};

/* Has the monitor start them, or start them anew; 0, or a negative errno and why for the user. */
int clocks_start(struct clocks *clocks, int channel, int cpus, struct error *error);

/* Ends them. When it returns, no sample of theirs is still being taken. */
void clocks_stop(struct clocks *clocks);
