/*
 * Fewer samples with larger weights. A thread's successive samples in one state form a run, and one
 * of them, drawn by weight, stands for the run. So each thread's totals stay exact, and those of
 * any stack or time unbiased.
 */
#pragma once

#include "lib/profile/profile.h"

struct thinning {
	u64 rows;	 /* about how many are to be left */
	u64 shift_ns;	 /* added to all times */
	bool is_summary; /* for totals by thread: it keeps no times, and of a stack only its outline
			  */
	unsigned short *random; /* for erand48() */
};

/* Adds what stands for `from`, whose rows it joins and sorts, to another profile. Both are of the
 * history. */
void thin_profile(struct profile *from, struct profile *to, const struct thinning *thinning);
