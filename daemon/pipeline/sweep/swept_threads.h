/*
 * Makes the history's waits and usage out of what its sweeps find
 * (docs/history.md#how-waits-are-found).
 *
 * Between two readings, a thread was blocked for the time that the kernel accounts neither as CPU
 * time nor as a wait for a CPU. A long wait takes its part of that as one exact sample, which is
 * written in pieces while it lasts. The rest goes to the next short wait whose stack is sampled.
 */
#pragma once

#include "daemon/pipeline/sweep/watch.h"

struct swept_threads;

/* Time before `start_ns` is left out. */
struct swept_threads *swept_threads_new(const struct sweep_output *output, u64 start_ns);

/* Frees it, or NULL. */
void swept_threads_free(struct swept_threads *threads);

/* Goes on in a new profile, after swept_threads_write() with `all`. The old one must still be
 * there. */
void swept_threads_move(struct swept_threads *threads, const struct sweep_output *output);

void swept_threads_add_reading(struct swept_threads *threads, const struct reading_event *reading);

/* A wait that has its thread, stack and attributes, the time of the event, and its age as `ns`. */
void swept_threads_add_wait(struct swept_threads *threads, const struct wait_id *id,
			    const struct profile_sample *wait);

/*
 * Call when all the readings of a sweep have come. If it `read_all` threads, changed or not, the
 * ones that it has not found are gone.
 */
void swept_threads_end_sweep(struct swept_threads *threads, u64 began_ns, bool read_all);

/* Adds to the profile what is due or, with `all`, everything up to the last sweep. */
void swept_threads_write(struct swept_threads *threads, bool all);
