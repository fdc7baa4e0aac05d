/* Writes a growing profile as data chunks, each of which only adds to those before it. */
#pragma once

#include "lib/encoding/chunk.h"
#include "lib/profile/profile.h"

struct encoder;

/*
 * Starts a segment, whose ids are those of `profile`. A stream may hold one segment after another,
 * so a writer bounds its memory by going on with a new profile and a new encoder.
 */
struct encoder *encoder_new(struct profile *profile);

/* For a file that is kept long: it packs harder, into chunks of this type. */
void encoder_set_packing(struct encoder *encoder, enum chunk_type type);

/* Frees an encoder, or NULL; the profile stays. */
void encoder_free(struct encoder *encoder);
DEFINE_CLEANUP(struct encoder, encoder_free)

/*
 * Appends chunks with all that the profile has gained since the last call, and takes the samples,
 * usage, calls and counts out of the profile. Sample times are kept to the microsecond, and counts
 * as whole numbers. `last` marks the recording as complete.
 */
void encoder_flush(struct encoder *encoder, bool last, struct buffer *out);
