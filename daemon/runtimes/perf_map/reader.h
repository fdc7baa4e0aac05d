/* Follows a process's perf maps as they grow or are replaced. All of it may block. */
#pragma once

#include "daemon/ipc/channel.h"
#include "lib/base/buffer.h"

#define PERF_READ_SIZE (1 * MIB)

struct perf_file {
	int fd;	       /* kept for when the file is removed; -1 while there is none */
	bool is_found; /* now or earlier */
	u64 inode, offset;
	u64 size_at_fork;   /* of an inherited map: so many bytes are known to predate the fork */
	struct buffer tail; /* the last bytes before `offset` */

	/* What the last read has found: */
	bool starts_over;    /* all that came before is void */
	struct buffer bytes; /* with PERF_READ_SIZE of them, there may be more */
};

struct perf_reader {
	int channel;
	u32 pid;
	u64 start_ns, image;
	bool has_called_exec, is_gone;
	struct perf_file files[PERF_MAP_SOURCES];
};

/* A reader that has found nothing yet, and asks the monitor through `channel`. */
void perf_reader_init(struct perf_reader *reader, int channel, u32 pid, u64 start_ns);

/* Reads what has been added since the last time. */
void perf_reader_read(struct perf_reader *reader);

/* Closes the files, and frees the buffers. */
void perf_reader_release(struct perf_reader *reader);
