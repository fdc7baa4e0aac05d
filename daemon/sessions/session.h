/*
 * A session samples a target into a profile. It has a slot in BPF, and its own filter and clock
 * events, so none disturbs another. It has no timer: its owner, a recording or the history, opens
 * its window, takes its snapshots and adds other parts, such as accounting or wall time.
 */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/sessions/clocks.h"
#include "daemon/sessions/sessions.h"
#include "daemon/sessions/steal.h"
#include "daemon/sessions/target.h"

struct session_options {
	const struct target *target;
	const char *description;
	u64 rate; /* 0 for memory, which has no clock events */
	enum grouping grouping;
	enum value_type value_type;
	bool holders;
	bool keeps_owners, titles; /* of the threads in the profile */
	enum idle_work idle_work;  /* where the target may include the idle task */
};

/* Each function may be NULL. */
struct session_owner {
	void *context;
	/* Whether so much is unsent that samples are to be counted as lost. */
	bool (*is_backed_up)(void *context);
	/* Takes the exit, exec or usage of a thread. Without this, BPF reports none. */
	void (*on_thread_event)(void *context, const struct thread_event *event);
	void (*on_reading)(void *context, const struct reading_event *reading);
};

/* The first members are for its owner to use. */
struct session {
	struct sessions *sessions;
	u32 id;
	volatile struct session_state *state; /* shared with BPF */
	struct recorder *recorder;
	size_t children_left_out; /* of its target's processes, at the start */

	struct session_owner owner;
	struct clocks clocks;
	bool is_closed;
	u64 ring_full_counted, ring_full_ns_counted[THREAD_STATES];
	u64 throttled_counted, taken_counted;
};

struct session_totals {
	u64 taken; /* by BPF's count, which includes the samples that are still on their way */
	struct sample_counters counters;
};

struct throttling {
	u64 times;   /* that the kernel has throttled a clock event */
	u64 samples; /* that were taken meanwhile */
};

/* Starts the clock events, with the window not yet open; NULL, and why for the user, if it cannot.
 */
struct session *session_new(struct sessions *sessions, const struct session_options *options,
			    const struct session_owner *owner, struct error *error);

/* Ends a session at once, or does nothing for NULL. */
void session_free(struct session *session);

/* Starts sampling now, for a time or, with 0, for no set time. */
void session_open_window(struct session *session, u64 duration_ns);

/* Whether the window has been opened, even if it has closed since. */
bool session_has_opened(const struct session *session);

/* Ends the window now, if it has not ended yet. The clock events run on. */
void session_close_window(struct session *session);

/* Ends the clock events. When it returns, no sample of theirs is still being taken. */
void session_stop_clocks(struct session *session);

/* The time until which it has sampled. */
u64 session_reached_ns(const struct session *session);

/* What its owner says to `is_backed_up`. */
bool session_is_backed_up(const struct session *session);

/* Drains the ring buffer, and returns what has become of the session's samples. */
struct sample_counters session_catch_up(struct session *session);

/* The samples that BPF has taken, and that are neither in the profile nor counted as lost. */
u64 session_samples_in_flight(const struct session *session);

/* Counts those samples as lost. */
void session_lose_samples_in_flight(struct session *session);

/* The throttling since the last call. */
struct throttling session_take_throttling(struct session *session);

/* Counts what the CPUs have lost since the meter's last reading; `cpu_times` is from steal_open().
 */
void session_count_steal(struct session *session, struct steal_meter *meter, int cpu_times);

/* Appends a snapshot of what has come since the last one. */
void session_snapshot(struct session *session, bool last, struct buffer *out);

/* What has become of its samples so far. */
struct session_totals session_totals(const struct session *session);

/* These take the pipeline's samples, like the functions of a sample_sink. */
void session_add(struct session *session, const struct raw_sample *sample);
bool session_add_known(struct session *session, const struct raw_sample *sample);
void session_lose(struct session *session, const struct sample_event *event, enum loss loss);
