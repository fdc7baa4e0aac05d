/* How far a profile can be trusted. */
#pragma once

#include "lib/profile/profile.h"

/* In samples. */
struct profile_quality {
	double delivered;  /* all but the lost ones */
	double whole;	   /* delivered, with a stack that is not truncated */
	double named;	   /* delivered, with a symbol for every frame */
	double self_named; /* delivered, with one for the innermost function in user space */
	double unsampled;  /* delivered, and not whole for want of a stack of its own */
	double lost;
};

/* Only thprof's own recordings say which of their stacks are cut or unnamed. */
static inline bool profile_knows_quality(const struct profile *profile)
{
	return profile->start_ns && !profile_counter_sum(profile, COUNTER_IMPORTED);
}

/* Sums up the samples of a profile. */
struct profile_quality profile_quality(const struct profile *profile);

struct unnamed_samples {
	double all;
	double in_named_library; /* the part that `self_named` has too */
};

/*
 * By module, to be freed: the samples that its symbols would explain. Their innermost function in
 * user space, or the program's own that called the C library, is in it and has no name.
 */
struct unnamed_samples *profile_unnamed_by_module(const struct profile *profile);
