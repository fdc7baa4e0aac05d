/* The segments on disk, bounded by size and age. All but store_status() is for one thread. */
#pragma once

#include "daemon/ipc/segment.h"
#include "daemon/ipc/worker_setup.h"
#include "lib/base/buffer.h"

/* A snapshot on its way to the disk. */
struct batch {
	struct segment_id segment; /* with the number 0 if there is none, only tidying */
	struct buffer chunks;
	u64 samples;
	bool ends_segment, sync;
};

struct store_status {
	u64 bytes, segments;
	u64 from_ns, until_ns; /* or 0 if it is empty */
	u64 thinned_until_ns;  /* it has every sample from then on; 0 if it has all */
	u64 thinned_period_ns,
		thinned_bytes; /* the longest period of a thinned file, and the size of all */
	u64 evicted_segments, unwritten_samples;
	u64 removed_segments; /* by something else */
	u64 broken_segment;   /* the number of the last one that could not be written */
	int error;	      /* why it is paused, or 0 */
	bool lost_mount;      /* at the last failure, systemd's mount of the directory was gone */
};

struct store;

/* The store with the segments that the monitor has found. */
struct store *store_new(const struct worker_setup *setup);

/* Frees a store, or NULL. */
void store_free(struct store *store);

/* Appends to a segment, which it makes if it is new, after it has made room. */
void store_write(struct store *store, const struct batch *batch);

/* Thins or removes one file if that is due, which may take a second; returns whether it did. */
bool store_tidy(struct store *store);

/* Notes that a pusher has got as far as the segment with this number. */
void store_note_fetch(struct store *store, u64 number);

/* Lists the directory anew, after something else may have changed or replaced it. */
void store_rescan(struct store *store);

/* The segments and thinned files, placed on today's clock; valid until the next call of any of
 * these. */
const segment_list *store_segments(struct store *store);

/* Opens a segment for reading; a descriptor or a negative errno. */
int store_open(const struct store *store, const struct segment_id *id);

/* How it stood after the last write. */
struct store_status store_status(struct store *store);
