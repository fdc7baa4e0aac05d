/* Lists the living threads, with the kernel's accounting of each. */
#pragma once

#include "daemon/ipc/bpf_handles.h"
#include "lib/base/buffer.h"

struct thread_scan {
	struct buffer bytes;
	const struct thread_event *threads;
	size_t count;
};

/* Lists the threads that a session wants, or for 0 all that are visible; 0 or a negative errno. */
int thread_scan_run(struct thread_scan *scan, const struct thread_scan_handles *bpf, u32 session);

/* Frees the list. */
void thread_scan_release(struct thread_scan *scan);
