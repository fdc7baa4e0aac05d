/*
 * Opens other processes' files. Their paths are untrusted, and only ever a hint. A file that is
 * asked for as a binary and is none gives -ENOEXEC.
 */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/monitor/kernel.h"

/* The very file that the event describes, wherever it is now; a descriptor or a negative errno. */
int open_mapped_file(const struct kernel *kernel, const struct file_event *event,
		     struct monitor_reply *reply);

/* A binary that anyone may read, or that the request's user owns; the same results. */
int open_debug_file(const struct debug_file_request *request, struct monitor_reply *reply);

/* /proc/TID/maps; the same results. */
int open_maps(u32 tid);

/* A file that a thread has mapped, or is about to; the same results. */
int open_program(const struct program_request *request, struct monitor_reply *reply);
