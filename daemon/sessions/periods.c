#include "daemon/sessions/periods.h"

#include <math.h>

#define CANDIDATES 4096

/* Of the rate, for the slower timer. */
#define LEAST_SHARE 0.3
#define MOST_SHARE 0.5

/* Work that is met at more points of its cycle than this is sampled well enough. */
#define MOST_POINTS 6

/* In milliseconds: round numbers, multiples of a tick, and frames at 120, 60, 30 and 24 Hz. */
static const double usual_periods[] = {
	1,     2,     2.5,   3,	    4,	   5,	     6,	       8,	  10,
	12,    15,    16,    20,    25,	   30,	     40,       50,	  100,
	125,   200,   250,   300,   500,   1000,     2000,     3000,	  5000,
	10000, 15000, 20000, 30000, 60000, 25 / 3.0, 50 / 3.0, 100 / 3.0, 125 / 3.0,
};

/*
 * If q times the ratio of two periods is nearly whole, samples cluster at q points of the work's
 * cycle, and drift from there by that distance. The error is then about 1 / (q * distance) samples,
 * which chance hides the sooner the larger q is. Gives up once the result is below `floor`.
 */
static double clearance(u64 period_ns, double floor)
{
	double period = (double)period_ns / NS_PER_MS, least = 1;

	for (size_t i = 0; i < ARRAY_SIZE(usual_periods) && least > floor; i++) {
		double ratio = fmax(period, usual_periods[i]) / fmin(period, usual_periods[i]);

		for (int q = 1; q <= MOST_POINTS; q++)
			least = MIN(least, q * q * fabs(q * ratio - rint(q * ratio)));
	}
	return least;
}

struct periods periods_choose(u64 rate, u64 seed)
{
	unsigned short random[3] = { seed, seed >> 16, seed >> 32 };
	struct periods best = {};
	double best_clearance = -1;

	for (int i = 0; i < CANDIDATES; i++) {
		double share = LEAST_SHARE + (MOST_SHARE - LEAST_SHARE) * erand48(random);
		struct periods periods = { { llround(NS_PER_SEC / ((double)rate * (1 - share))),
					     llround(NS_PER_SEC / ((double)rate * share)) } };
		double least = clearance(periods.ns[0], best_clearance);

		if (least > best_clearance)
			least = fmin(least, clearance(periods.ns[1], best_clearance));
		if (least > best_clearance) {
			best = periods;
			best_clearance = least;
		}
	}
	return best;
}
