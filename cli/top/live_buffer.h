/* Takes a recording's chunks as they come, and holds only the last minute or so of them. */
#pragma once

#include "cli/top/timeline.h"
#include "lib/encoding/decoder.h"
#include "lib/profile/access_filter.h"

/* With more than this, the older half is dropped, however recent it is. */
#define LIVE_BUFFER_MAX_MEMORY (256 * MIB)

/* All zero is a new one. */
struct live_buffer {
	struct timeline timeline; /* none until the first chunk */
	struct profile *segment;  /* the names of the daemon's current segment */
	struct decoder *decoder;
	struct access_filter *access_filter; /* from the current segment to the timeline */
	size_t max_memory;		     /* of the timeline; 0 for LIVE_BUFFER_MAX_MEMORY */
	bool is_resuming;
};

/* Adds a data chunk; 0 or a negative errno. */
int live_buffer_add(struct live_buffer *live, const struct chunk *chunk, struct error *error);

/* The chunks to come are of another recording, which follows after a gap. */
void live_buffer_resume(struct live_buffer *live);

/* Frees what it holds. */
void live_buffer_release(struct live_buffer *live);
