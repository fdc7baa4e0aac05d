/* Follows one process's perf map as it grows or is replaced. All of it may block. */
#pragma once

#include "lib/base/buffer.h"

#define PERF_READ_SIZE (1 * MIB)

struct perf_reader {
	int channel;
	u32 pid;
	u64 start_ns;
	int fd; /* kept for when the process is gone; -1 while there is no map */
	u64 inode, offset;
	struct buffer tail; /* the last bytes before `offset` */

	/* What the last read has found: */
	bool starts_over;    /* all that came before is void */
	struct buffer bytes; /* with PERF_READ_SIZE of them, there may be more */
};

/* Reads what has been added since the last time. */
void perf_reader_read(struct perf_reader *reader);

/* Closes the file, and frees the buffers. */
void perf_reader_release(struct perf_reader *reader);
