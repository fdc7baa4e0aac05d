/* Copies a stretch of time out of a profile, with nothing that only the rest of it uses. */
#pragma once

#include "cli/sources/history/when.h"
#include "lib/profile/profile.h"

struct slicing {
	struct time_range range; /* what ends after its start, and by its end */
	bool merge;		 /* see merge_samples */
	/* Whether to keep a thread; NULL for all. */
	bool (*keeps)(const void *context, const struct profile_thread *thread);
	const void *context;
};

/* A new profile. Waits are cut to the range, and threads that idled through it are in it too. */
struct profile *profile_slice(struct profile *profile, const struct slicing *slicing);

/* Gives a profile what another says of its recording as a whole, but for the times. */
void profile_copy_info(struct profile *to, const struct profile *from);
