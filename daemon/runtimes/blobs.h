/* The daemon's half of the blob map: the bytes that belong to the keys there. */
#pragma once

#include "bpf/shared/runtimes.h"
#include "lib/base/buffer.h"
#include "lib/base/cursor.h"
#include "lib/base/pool.h"

struct blob_generation {
	struct pool index;
	struct buffer bytes;
};

struct blobs {
	volatile u64 *blob_map;
	struct blob_generation current, former;
};

/* An empty store beside BPF's `blob_map`. */
void blobs_init(struct blobs *blobs, u64 *blob_map);

/* Frees what the store holds. */
void blobs_release(struct blobs *blobs);

/* Takes in an event of `size` bytes. */
void blobs_add(struct blobs *blobs, const struct blob_event *event, size_t size);

/* A blob's bytes, until the next is added, and its form; a failed cursor if there is none. */
struct cursor blobs_find(const struct blobs *blobs, u64 key, u32 *form);
