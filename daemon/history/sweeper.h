/* Runs the history's sweeps (bpf/wall/sweep.h), within their budget of CPU time. */
#pragma once

#include "daemon/ipc/worker_setup.h"
#include "daemon/sessions/session.h"

struct sweeper;

/* Starts once the program is loaded; NULL, with the cause logged, if it cannot. */
struct sweeper *sweeper_new(sd_event *loop, const struct worker_setup *setup,
			    struct session *session);

/* Frees it, or NULL, before its session. */
void sweeper_free(struct sweeper *sweeper);

/* For the session's `on_reading`. */
void sweeper_add_reading(struct sweeper *sweeper, const struct reading_event *reading);

/* Whether a sweep that began about then has ended, or none is to be had. If not, it starts one. */
bool sweeper_catch_up(struct sweeper *sweeper, u64 time_ns);

/* Makes the session's next snapshot have everything up to the last sweep. */
void sweeper_write_all(struct sweeper *sweeper);

/* The time between sweeps of late; 0 if none are made. */
u64 sweeper_interval_ns(const struct sweeper *sweeper);
