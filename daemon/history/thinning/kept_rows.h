/* What thinning leaves as it is: long waits, and the threads that matter. */
#pragma once

#include "lib/profile/profile.h"

/* The order of samples or waits, for qsort(). */
int rows_by_time(const void *a, const void *b);

/* Makes one of the `waits` out of the pieces of each long wait, and sorts them by time. */
void join_pieces(struct profile *profile);

/*
 * By place among the `waits`, whether one stays whole; to be freed. Those are
 * all of 2 s or more. If that is over `most`, the shortest are not, and first those that may be for
 * work.
 */
bool *choose_kept_waits(const struct profile *profile, size_t most);

/*
 * By thread, the one that is to stand for it; to be freed. Of those without a long wait, all but
 * the `most` busiest become MINOR_THREADS.
 */
u32 *fold_minor_threads(struct profile *profile, size_t most);
