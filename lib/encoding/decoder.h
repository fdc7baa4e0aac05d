/* Reads untrusted data chunks into a profile. */
#pragma once

#include "lib/encoding/chunk.h"
#include "lib/profile/profile.h"

/* A profile that takes more memory than this is refused. */
#define DECODER_MAX_MEMORY (2 * GIB)

struct decoder;

/* A decoder that adds to `profile`. */
struct decoder *decoder_new(struct profile *profile);

/* Frees a decoder, or NULL; the profile stays. */
void decoder_free(struct decoder *decoder);
DEFINE_CLEANUP(struct decoder, decoder_free)

/* Adds a chunk, skipping types and records that it does not know; 0 or a negative errno. */
int decoder_add(struct decoder *decoder, const struct chunk *chunk, struct error *error);

/* Has the pieces of each long wait joined (lib/profile/long_waits.h), until decoder_finish(). */
void decoder_join_waits(struct decoder *decoder);
void decoder_finish(struct decoder *decoder);

/* How many segments have begun. The encoder begins each with a chunk that needs none before it. */
u64 decoder_segments(const struct decoder *decoder);

/*
 * Reads a recording from `fd` to its end, after the `head_size` bytes at `head`, which the caller
 * has read from it already. Returns 1 if it is complete, 0 if it stops early, with its whole chunks
 * read, or a negative errno.
 */
int decode_recording(int fd, const void *head, size_t head_size, struct profile *profile,
		     struct error *error);
