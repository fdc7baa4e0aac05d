/*
 * Passes on a recording's samples of a range of time, without decoding their stacks: names and
 * stacks are copied as they stand, whether a sample of the range has them or not. The info, the
 * counters and the progress are left out, for the caller to write.
 */
#pragma once

#include <limits.h>

#include "lib/base/alloc.h"
#include "lib/encoding/chunk.h"

struct relayed_thread {
	u64 fields[6]; /* all but the owner and the cgroup */
	u32 id;	       /* in the output, or 0 until a sample has needed it */
};

/* All zero but for the first three members is a new one. */
struct relay {
	u64 shift_ns;		/* is added to each time first, modulo 2^64 */
	u64 since_ns, until_ns; /* the range */

	/* What it has found so far: */
	u64 samples, period_ns;
	u64 reached_ns; /* shifted; 0 if not known */
	char host[HOST_NAME_MAX + 1];

	VECTOR(char *) strings; /* of the segment, until its info has come */
	bool has_info;
	u64 stacks;
	VECTOR(struct relayed_thread) threads;
	u32 threads_sent;
	struct buffer input, output;
};

/* Frees what it holds. */
void relay_release(struct relay *relay);

/*
 * Appends what becomes of a chunk. False if the chunk takes a real decoder, because it is
 * malformed, or has waits, lost samples or throttling; all its output is then to be dropped.
 */
bool relay_add(struct relay *relay, const struct chunk *chunk, struct buffer *out);
