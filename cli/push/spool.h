/*
 * Profiles that the server has not taken yet, a file each beside the cursor, so that the cursor
 * can move on. Every function logs its own failure.
 */
#pragma once

#include "cli/push/cursor.h"
#include "cli/push/upload.h"
#include "lib/base/alloc.h"

struct spooled {
	char *name; /* NULL once it is removed */
	const char *service;
	u64 from_ns, disk_size;

	/* Since push began: */
	unsigned int failures;
	u64 due_ns;
	bool was_invalid;
	u64 accepted_by_then; /* profiles, when it was last found invalid */
};

struct spool {
	int directory; /* or -1 until something is kept */
	char *path;
	VECTOR(struct spooled) entries;
	u64 disk_size;
};

#define SPOOL_INIT ((struct spool){ .directory = -1 })

/* Lists what an earlier run has left; 0 or a negative errno. To be closed either way. */
int spool_open(struct spool *spool, const char *state_directory);

/* Frees the list; the files stay. */
void spool_close(struct spool *spool);

/*
 * Keeps a profile durably, and sets *entry, which lasts until the next spool_add() or
 * spool_compact(). At the limit, old profiles make room and their samples are added to *dropped.
 * Returns 0 or a negative errno.
 */
int spool_add(struct spool *spool, const struct upload *upload, struct spooled **entry,
	      u64 *dropped);

/* Reads a profile; 1, or 0 if it is gone or was damaged and is removed, or a negative errno. */
int spool_read(struct spool *spool, struct spooled *entry, struct upload *upload);

/* Removes a profile; 0 or a negative errno. */
int spool_remove(struct spool *spool, struct spooled *entry);

/* Forgets the removed entries, and puts the others in order: the longest due, then the oldest. */
void spool_compact(struct spool *spool);
