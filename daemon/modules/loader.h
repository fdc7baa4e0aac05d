/* Reads binaries in threads of its own, so that a large one holds up neither samples nor clients.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/binary/binary.h"
#include "daemon/modules/arenas.h"
#include "daemon/monitor/quarantine.h"

struct load_job {
	TAILQ_ENTRY(load_job) link;
	struct file_event file;
	int fd; /* closed by the loader; -1 for the vDSO */
	u32 owner;
	bool is_private; /* not everyone may read it */
	struct file_version version;

	struct binary *binary;
	struct stored_table table;
};

struct loader;

/* Starts a thread for each of LOADER_THREADS channels; NULL, with the cause logged, if it cannot.
 */
struct loader *loader_new(struct arenas *arenas, const int *channels,
			  struct quarantine *quarantine);

/* Waits for the jobs under way and drops all others, or does nothing for NULL. */
void loader_free(struct loader *loader);

/* Takes over a job. */
void loader_submit(struct loader *loader, struct load_job *job);

/* Has a thread give back empty arenas when it has nothing else to do. */
void loader_trim(struct loader *loader);

/* A descriptor that is readable when there are finished jobs. */
int loader_fd(const struct loader *loader);

/* A finished job, or NULL. */
struct load_job *loader_take(struct loader *loader);

/* Frees a job and what is still in it. */
void load_job_free(struct load_job *job);
