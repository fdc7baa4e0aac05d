/*
 * Copies samples from one profile to another, as far as a viewer may see them. All that goes to
 * an ordinary user passes through here, and nothing is copied that no sample refers to.
 */
#pragma once

#include "lib/profile/profile.h"

struct access_filter;

/* A filter for the user with the OWNER() `viewer`, or with 0 for one who may see everything. */
struct access_filter *access_filter_new(const struct profile *from, struct profile *to, u32 viewer);

/* One for the daemon's own use, which hides nothing and keeps the threads' owners. */
struct access_filter *access_filter_new_copy(const struct profile *from, struct profile *to);

/* From now on, the threads that it copies have no titles. */
void access_filter_drop_titles(struct access_filter *access_filter);

/* Frees a filter, or NULL; the profiles stay. */
void access_filter_free(struct access_filter *access_filter);
DEFINE_CLEANUP(struct access_filter, access_filter_free)

/* Copies a sample, unless it is of a thread that is not the viewer's; returns whether it did. */
bool access_filter_add_sample(struct access_filter *access_filter, struct profile_sample sample);

/* A sample in the ids of the copy, without adding it there. */
struct profile_sample access_filter_translate(struct access_filter *access_filter,
					      struct profile_sample sample);

/* Like access_filter_add_sample(), for an incident, a usage entry, and a thread alone. */
void access_filter_add_incident(struct access_filter *access_filter,
				struct profile_incident incident);
void access_filter_add_usage(struct access_filter *access_filter, struct profile_usage usage);
void access_filter_add_thread(struct access_filter *access_filter, u32 thread);

/* Copies the times of `from`, and moves its samples, usage, usage_times and counters. */
void access_filter_move_all(struct access_filter *access_filter, struct profile *from);
