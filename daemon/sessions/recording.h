/*
 * A client's recording: a session, the kernel's accounting of its threads and, on request, wall
 * time, memory and counted calls. It sends a snapshot twice a second.
 */
#pragma once

#include "daemon/sessions/calls/counter.h"
#include "daemon/sessions/session.h"
#include "daemon/sessions/snapshot_sink.h"

struct recording_request {
	struct target target;
	const char *description;
	u64 rate;
	u64 duration_ns; /* 0 for no limit */
	enum grouping grouping;
	enum value_type value_type;
	bool holders;
	bool titles;
	bool watched; /* by someone who waits for each thread scan */
	struct count_request count;
};

struct recording_summary {
	u32 viewer;
	enum value_type value_type;
	const char *description;
	u64 rate;
	u64 untracked_processes;
	size_t living_threads, children_left_out;
	struct session_totals samples;
};

/* All recordings, and what they share. */
struct recordings;
struct recording;

/* No recording yet. Call it before the sandbox closes. `probe_channel` is for --count alone. */
struct recordings *recordings_new(struct sessions *sessions, int probe_channel);

/* Frees them once each recording has been freed; or NULL. */
void recordings_free(struct recordings *recordings);

/* The recording in one of MAX_SESSIONS slots, or NULL. */
const struct recording *recordings_at(const struct recordings *recordings, u32 slot);

/* Whether the BPF programs that a request needs have been loaded, or refused. If not, they will be.
 */
bool recording_prepare(struct recordings *recordings, const struct recording_request *request);

/* Sets up a prepared request; NULL, and why for the user, if it cannot. */
struct recording *recording_start(struct recordings *recordings,
				  const struct recording_request *request,
				  const struct snapshot_sink *sink, struct error *error);

/* Begins to sample, or to attach probes; false if it must wait for an interpreter to be recognised.
 */
bool recording_begin(struct recording *recording);

/* Stops sampling. The sink's `finish` follows once the last samples are symbolized. */
void recording_stop(struct recording *recording, enum stop_reason reason);

/* Ends a recording at once, or does nothing for NULL. */
void recording_free(struct recording *recording);

/* How a recording stands. */
struct recording_summary recording_summary(const struct recording *recording);
