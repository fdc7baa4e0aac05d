/*
 * Opens, reads and closes binaries in threads of its own, so that neither a large file nor a file
 * system that hangs holds up samples, clients or other users' files.
 */
#pragma once

#include "daemon/binary/binary.h"
#include "daemon/modules/arenas.h"
#include "daemon/monitor/quarantine.h"
#include "daemon/worker/loop.h"

struct opened_file {
	int fd; /* -1 if it could not be opened, and for the vDSO */
	struct file_facts facts;
};

/* Each is called once for each request, in the loop, and takes over what it is given. */
struct loader_client {
	void (*opened)(void *context, u32 id, struct opened_file opened);
	/* `binary` is NULL if the file system does not answer. */
	void (*read)(void *context, u32 id, struct binary *binary, struct stored_table table);
	void *context;
};

struct loader;

/* Starts the threads, on the worker's channels; NULL, with the cause logged, if it cannot. */
struct loader *loader_new(sd_event *loop, struct arenas *arenas, const int *channels,
			  struct quarantine *quarantine, const struct loader_client *client);

/* Waits for the jobs under way and drops all others, or does nothing for NULL. */
void loader_free(struct loader *loader);

/* Has the monitor open a file; before others if a sample is waiting for it. */
void loader_open(struct loader *loader, const struct file_event *file, bool is_urgent);

/* Has an open file read, and closed. */
void loader_read(struct loader *loader, const struct file_event *file, struct opened_file opened);

/* Has a file closed, unless `fd` is negative. Even that waits for its file system. */
void loader_close(struct loader *loader, const struct file_event *file, int fd);

/* Has a thread give back empty arenas, unless files are waiting to be read. */
void loader_trim(struct loader *loader);

/* Call every few seconds. Fails the requests that a file system has stopped answering. */
void loader_check(struct loader *loader);
