/* Counts the calls of a session's processes, by uprobes. */
#pragma once

#include "daemon/base/thread_pool.h"
#include "daemon/pipeline/recorder.h"

typedef VECTOR(const char *) text_list;

struct count_request {
	text_list globs;
	/* For a command that is held before its exec: its process, and the files that it will map.
	 */
	u32 command;
	text_list files;
};

struct counter;

/* Has the probes found and attached in the pool's thread, which alone uses `channel`. */
struct counter *counter_start(const struct count_request *request, const struct call_handles *bpf,
			      u32 session, struct thread_pool *thread_pool, int channel);

/* Has the probes removed, or does nothing for NULL. */
void counter_free(struct counter *counter);

/* Returns 0 while it is starting, and then 1, or a negative errno and why for the user. */
int counter_poll(const struct counter *counter, struct error *error);

/* Takes note of a thread of the session, from a thread scan, its exec or its exit. */
void counter_note_thread(struct counter *counter, const struct thread_event *thread);

/* Adds the calls since the last time to a recording. */
void counter_collect(struct counter *counter, struct recorder *recorder);

/* At the end: whether calls may have been missed, with a warning for each cause. */
bool counter_check_coverage(struct counter *counter);

/* The next warning for the user, to be freed; or NULL. Only once it has started. */
char *counter_take_warning(struct counter *counter);
