/*
 * Copies samples from one profile to another, as far as a viewer may see them. All that goes to
 * an ordinary user passes through here, and nothing is copied that no sample refers to.
 */
#pragma once

#include "lib/profile/profile.h"

struct excerpt;

/* An excerpt for the user with the OWNER() `viewer`, or with 0 for one who may see everything. */
struct excerpt *excerpt_new(const struct profile *from, struct profile *to, u32 viewer);

/* Frees an excerpt, or NULL; the profiles stay. */
void excerpt_free(struct excerpt *excerpt);
DEFINE_CLEANUP(struct excerpt, excerpt_free)

/* Copies a sample, unless it is of a thread that is not the viewer's; returns whether it did. */
bool excerpt_add_sample(struct excerpt *excerpt, struct profile_sample sample);

/* The same for a usage entry, and for a thread alone. */
void excerpt_add_usage(struct excerpt *excerpt, struct profile_usage usage);
void excerpt_add_thread(struct excerpt *excerpt, u32 thread);

/* Copies the times of `from`, and moves its samples, usage, censuses and counters. */
void excerpt_move_all(struct excerpt *excerpt, struct profile *from);
