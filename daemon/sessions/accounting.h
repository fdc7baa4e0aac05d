/* Adds the kernel's accounting of threads to a session: from thread scans and thread events. */
#pragma once

#include "daemon/sessions/calls/counter.h"
#include "daemon/sessions/session.h"
#include "daemon/sessions/steal.h"
#include "daemon/sessions/thread_usage.h"

/* The caller sets the first four. */
struct accounting {
	struct session *session;
	struct counter *counter; /* unless NULL, it is told of each thread */
	int cpu_times;		 /* from steal_open() */
	bool is_watched;	 /* by someone who waits for each thread scan */

	struct thread_usage thread_usage;
	struct steal_meter steal;
	u64 scan_ns, next_scan_ns;
	size_t living_threads; /* at the last scan */
	bool had_threads;
};

/* Takes the first thread scan. Call it when the session's window has opened. */
void accounting_start(struct accounting *accounting);

/* Reads the usage of all the session's threads, and sets `next_scan_ns`. */
void accounting_scan(struct accounting *accounting);

/* Takes the last scan. Call it when the window has closed, while the clock events still run. */
void accounting_stop(struct accounting *accounting);

/* Takes the report of a single thread. */
void accounting_add_event(struct accounting *accounting, const struct thread_event *event);

/* Adds the usage that is new to the session's profile. */
void accounting_flush(struct accounting *accounting);

/* Frees what it holds. */
void accounting_release(struct accounting *accounting);
