/* The files that a worker died of, in memory that outlives it, so that the next leaves them be. */
#pragma once

#include "daemon/ipc/channel.h"

struct quarantine;

/* An empty one, which forked processes share. */
struct quarantine *quarantine_new(void);

/* Says which file a loader thread is about to read; false if it must not. */
bool quarantine_enter(struct quarantine *quarantine, int thread, const struct file_event *file);

/* Says that the thread has survived it. */
void quarantine_leave(struct quarantine *quarantine, int thread);

/*
 * After a worker's death, puts the blame on what it was reading; returns whether there was any.
 * A file is barred at once if it was the only one at a crash, and otherwise the second time.
 */
bool quarantine_blame(struct quarantine *quarantine, bool crashed);
