/* Whole reads and writes, and the clocks. */
#pragma once

#include <time.h>

#include "lib/base/base.h"

/* Writes all the bytes; 0 or a negative errno. */
int write_all(int fd, const void *data, size_t size);

/*
 * Opens an untrusted path for reading if it is a regular file: merely opening a device or a FIFO
 * can act. Returns the descriptor or a negative errno, which open_regular_error() puts in words.
 */
int open_regular(const char *path);
const char *open_regular_error(int error);

/* Reads a short file, such as a sysctl, into `text` without its last newline; 0 or -errno. */
int read_short_file(const char *path, char *text, size_t size);

/* Reads such a file that holds one number from `min` to `max`; 0 or a negative errno. */
int read_number_file(const char *path, u64 min, u64 max, u64 *value);

/* The time on a clock. */
u64 clock_ns(clockid_t clock);

/*
 * A time namespace shifts CLOCK_MONOTONIC and CLOCK_BOOTTIME, but not the times that BPF reads.
 * After this call the functions below undo the shift, in this process and its children.
 */
void read_time_namespace(void);

/* How far this process's CLOCK_MONOTONIC is ahead of now_ns(). */
s64 monotonic_offset_ns(void);

/* The time on the clock that samples carry. */
static inline u64 now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) - monotonic_offset_ns();
}

/* The time since boot, suspends included. */
u64 uptime_ns(void);
