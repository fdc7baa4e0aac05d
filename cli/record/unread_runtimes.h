/* Tells of the runtimes in a recording whose frames thprof does not read. */
#pragma once

#include "lib/profile/profile.h"

struct unread_runtimes {
	struct pool processes;	     /* that have been seen to run one, or to have a perf map */
	struct string_pool warnings; /* of versions that are not known */
	double samples;
};

/* Starts with nothing to say. */
void unread_runtimes_init(struct unread_runtimes *unread);

/* Frees what it holds. */
void unread_runtimes_release(struct unread_runtimes *unread);

/* Takes note of the modules and samples of a profile, which may be a part of a recording. */
void unread_runtimes_note(struct unread_runtimes *unread, const struct profile *profile);

/* Warns once of each, unless it has a perf map or has hardly run. */
void unread_runtimes_print(const struct unread_runtimes *unread);
