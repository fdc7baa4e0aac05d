/* Random profiles, and ways to compare them with what a recording of them gives back. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/log.h"
#include "lib/profile/profile.h"

/* Adds random samples, with the threads, stacks, usage and counts that go with them. */
void add_random_samples(struct profile *profile, u64 *seed, size_t count);

/* What a profile has measured, as bytes that do not depend on its ids. */
struct description {
	struct buffer samples, usage;
};

/* Appends to a description. */
void describe(const struct profile *profile, struct description *description);

/* Frees the bytes. */
void description_release(struct description *description);

/* decode_recording() of a file with these bytes. */
int decode_bytes(const void *data, size_t size, struct profile *profile, struct error *error);
