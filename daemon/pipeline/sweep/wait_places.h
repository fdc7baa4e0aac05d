/* What the stack of a swept wait says about it: where it is, and whether that is in the middle of
 * work. */
#pragma once

#include "lib/profile/name_hints.h"

struct wait_place {
	u32 stack;
	u32 hash;	/* of its innermost functions, so the same in every segment; never 0 */
	u32 hint;	/* enum name_hint + 1, or 0 until it is needed */
	u32 is_in_main; /* set with the hint */
};

#define WAIT_PLACES POOL_KEYED(struct wait_place, hash)

enum wait_verdict {
	VERDICT_IDLE,
	VERDICT_STUCK,
	VERDICT_STUCK_IF_NEW, /* a service that has never waited there is stuck */
};

/* `places` is a cache of WAIT_PLACES for the profile. */
u32 wait_place_hash(struct pool *places, const struct profile *profile, u32 stack);

/* What it means if a wait lasts. */
enum wait_verdict wait_verdict_of(struct pool *places, const struct profile *profile,
				  const struct profile_sample *wait);
