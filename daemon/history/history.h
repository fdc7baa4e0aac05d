/* The history: a session of the whole machine, whose snapshots a thread writes to the store. */
#pragma once

#include "daemon/history/store.h"
#include "daemon/history/sweeper.h"
#include "daemon/sessions/session.h"
#include "daemon/base/thread_pool.h"

/* The members are for queries to read. */
struct history {
	sd_event *loop;
	const struct worker_setup *setup;
	const struct sessions *sessions;
	struct store *store;
	struct thread_pool *thread_pool; /* whatever touches the disk, in order */
	struct session *session;	 /* NULL at the rate 0 */
	struct sweeper *sweeper;	 /* NULL without waits */

	sd_event_source *timer, *clock_watch, *state_watch, *after_rescan;
	struct job rescan;
	u64 change_ns,
		rescanned_change_ns; /* of the state directory: the latest, and as last seen */
	struct segment_id segment;
	u64 segment_began_ns, segment_bytes; /* on the clock of now_ns() */
	u64 samples_passed, snapshot_ns;
	bool is_stopping;
	bool wants_waits; /* in the next snapshot */
	int cpu_times;
	struct steal_meter steal;
	u64 queued_bytes, skipped_samples;
};

/* Starts sampling into the setup's state directory; NULL, with the cause logged, if it cannot. */
struct history *history_new(sd_event *loop, const struct worker_setup *setup,
			    struct sessions *sessions);

/* Writes out the rest and frees the history, whose queries must have been freed; or NULL. */
void history_free(struct history *history);
DEFINE_CLEANUP(struct history, history_free)

/* Has the samples so far written, before any job that is submitted later. */
void history_flush(struct history *history, bool with_waits);

/* How the store stands. Just after a change of its directory, this waits a moment for the thread.
 */
struct store_status history_store_status(struct history *history);
