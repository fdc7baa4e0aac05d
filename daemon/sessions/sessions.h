/* The recordings under way. Each has its own clock events and filter, so none disturbs another. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/pipeline/ring_reader.h"
#include "daemon/sessions/calls/counter.h"
#include "daemon/sessions/target.h"

enum stop_reason {
	STOP_DURATION,
	STOP_REQUESTED,
	STOP_TARGETS_GONE,
	STOP_SHUTDOWN,
};

struct session_request {
	struct target target;
	const char *description;
	u64 rate;
	u64 duration_ns; /* 0 for no limit */
	enum grouping grouping;
	bool wall;
	bool watched;	 /* by someone who waits for each thread scan */
	bool is_history; /* its caller takes the snapshots, and it has no accounting */
	struct count_request count;
};

/* Where a session's snapshots go. */
struct session_sink {
	struct buffer *out;
	/* Called when `out` has grown. It must not free the session. */
	void (*send)(void *context);
	/* Called after the last snapshot, in place of `send`. It must free the session. */
	void (*finish)(void *context, enum stop_reason reason);
	void *context;
};

struct session_summary {
	u32 id;
	u32 viewer;
	bool wall, is_history;
	const char *description;
	u64 rate;
	u64 taken; /* by BPF's count, which includes those that are still on their way */
	u64 untracked_processes;
	size_t living_threads;
	struct sample_counters counters;
};

struct sessions;
struct session;

/* No sessions yet. */
struct sessions *sessions_new(sd_event *loop, const struct bpf_handles *bpf,
			      const struct modules *modules, const int *channels);

/* Frees the registry, whose sessions must have been freed; or NULL. */
void sessions_free(struct sessions *sessions);

/* What passes the pipeline's samples and events on to the sessions. */
const struct sample_sink *sessions_sample_sink(const struct sessions *sessions);

/* Sets the ring reader to drain before each snapshot. Call it before any session starts. */
void sessions_set_ring_reader(struct sessions *sessions, struct ring_reader *ring_reader);

/* The session with an id, or NULL. */
struct session *sessions_find(const struct sessions *sessions, u32 id);

/* The session in one of MAX_SESSIONS slots, or NULL. */
const struct session *sessions_at(const struct sessions *sessions, u32 slot);

/* What became of the samples of the sessions that are over. */
struct sample_counters sessions_past_counters(const struct sessions *sessions);

/* Starts sampling; NULL, and why for the user, if it cannot. */
struct session *session_start(struct sessions *sessions, const struct session_request *request,
			      const struct session_sink *sink, struct error *error);

/* Stops sampling. The sink's `finish` follows once the last samples are named. */
void session_stop(struct session *session, enum stop_reason reason);

/* Brings in the events so far, and returns what has become of the session's samples. */
struct sample_counters session_catch_up(struct session *session);

/* Appends a snapshot to the sink's `out`. */
void session_snapshot(struct session *session, bool last);

/* Like recorder_renew(). */
void session_renew(struct session *session, u64 to_epoch_ns);

/* Ends a session at once, or does nothing for NULL. */
void session_free(struct session *session);

/* The state of a session. */
struct session_summary session_summary(const struct session *session);
