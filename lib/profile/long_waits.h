/*
 * A long wait is sampled every few seconds while it lasts, so that a recording which is cut short
 * has it. This makes one sample of those pieces, with the attributes of the last. A lock, holder
 * or the like that only earlier pieces have is kept.
 *
 * A piece is a sample of a wait without a waker. The thread's sample of the same state that begins
 * where the piece ends is the next one.
 */
#pragma once

#include "lib/profile/profile.h"

struct long_waits;

/* Passes samples on to `profile`. */
struct long_waits *long_waits_new(struct profile *profile);

/* Frees it, or NULL, with the samples that it holds. */
void long_waits_free(struct long_waits *waits);
DEFINE_CLEANUP(struct long_waits, long_waits_free)

/* Adds a sample to the profile, or holds it until the rest of its wait has come. */
void long_waits_add(struct long_waits *waits, const struct profile_sample *sample);

/* Call when the profile's stacks may get other ids. */
void long_waits_forget_ids(struct long_waits *waits);

/* Adds those that it still holds. */
void long_waits_finish(struct long_waits *waits);

/* All of that for samples that are at hand, which keep their order. It overwrites them. */
void long_waits_add_all(struct profile *profile, struct profile_sample *samples, size_t count);
