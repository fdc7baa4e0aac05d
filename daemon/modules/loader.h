/*
 * Opens, reads and closes binaries in threads of its own, so that neither a large file nor a file
 * system that hangs holds up samples, clients or other users' files.
 */
#pragma once

#include "daemon/elf/binary.h"
#include "daemon/modules/arenas.h"
#include "daemon/modules/debug_lookup.h"
#include "daemon/modules/quota.h"
#include "daemon/ipc/quarantine.h"
#include "daemon/base/loop.h"

struct opened_file {
	int fd; /* -1 if it could not be opened, and for the vDSO */
	struct file_facts facts;
	bool is_no_binary; /* it was found, but is no ELF file */
};

struct read_file {
	struct binary *binary; /* NULL if the file system does not answer */
	struct stored_table table;
	u64 refused_bytes; /* unless 0, it is unreadable for want of at least so much memory */
	enum shortage shortage;
	u64 allowance;		     /* what its size entitled it to, beside the quota */
	struct debug_lookup *lookup; /* if it is stripped: where its debug file was sought */
};

/* Each is called once for each request, in the loop, and takes over what it is given. */
struct loader_client {
	void (*opened)(void *context, u32 id, struct opened_file opened);
	void (*read)(void *context, u32 id, struct read_file read);
	/* Before that, for a file that may hold a runtime. BPF can walk its frames meanwhile. */
	void (*recognised)(void *context, u32 id, const struct runtime_file *runtime);
	/* The answer to loader_recheck(). */
	void (*rechecked)(void *context, u32 id, struct debug_lookup *lookup, bool has_news);
	void *context;
};

struct loader;

/* Starts the threads, on the worker's channels; NULL, with the cause logged, if it cannot. */
struct loader *loader_new(sd_event *loop, struct arenas *arenas, struct quota *quota,
			  const int *channels, struct quarantine *quarantine,
			  const struct loader_client *client);

/* Waits for the jobs under way and drops all others, or does nothing for NULL. */
void loader_free(struct loader *loader);

/* Has the monitor open a file; before others if a sample is waiting for it. */
void loader_open(struct loader *loader, const struct file_event *file, bool is_urgent);

/* Has an open file read, within a user's quota, and closed. */
void loader_read(struct loader *loader, const struct file_event *file, struct opened_file opened,
		 u32 payer);

/* Has a thread look again for a file's debug file. It takes over the lookup. */
void loader_recheck(struct loader *loader, const struct file_event *file,
		    struct debug_lookup *lookup);

/* Has a file closed, unless `fd` is negative. Even that waits for its file system. */
void loader_close(struct loader *loader, const struct file_event *file, int fd);

/* Has a thread give back empty arenas, unless files are waiting to be read. */
void loader_trim(struct loader *loader);

/* Call every few seconds. Fails the requests that a file system has stopped answering. */
void loader_check(struct loader *loader);
