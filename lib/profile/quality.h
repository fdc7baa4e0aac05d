/* How far a profile can be trusted. */
#pragma once

#include "lib/profile/profile.h"

/* In samples. */
struct profile_quality {
	double delivered; /* all but the lost ones */
	double whole;	  /* delivered, with a stack that is not truncated */
	double named;	  /* delivered, with a symbol for every frame */
	double unsampled; /* delivered, and not whole for want of a stack of its own */
	double lost;
};

/* Sums up the samples of a profile. */
struct profile_quality profile_quality(const struct profile *profile);
