/* What the registry of sessions and each session know of one another. */
#pragma once

#include "daemon/sessions/clocks.h"
#include "daemon/sessions/sessions.h"
#include "daemon/sessions/steal.h"
#include "daemon/sessions/thread_usage.h"
#include "daemon/sessions/wall.h"

struct sessions {
	sd_event *loop;
	const struct bpf_handles *bpf;
	const struct modules *modules;
	int channel;
	int cpu_times; /* /proc/stat */
	bool sees_idle_task;
	struct wall *wall;
	struct cgroups *cgroups;
	sd_event_source *hotplug_timer;
	struct thread_pool *probe_pool;
	int probe_channel;
	char host[HOST_NAME_MAX + 1];
	struct sample_sink sample_sink;
	struct ring_reader *ring_reader;
	u32 last_id;
	struct session *slots[MAX_SESSIONS];
	struct sample_counters past;
};

struct session {
	struct sessions *sessions;
	u32 id;
	char *description;
	volatile struct session_state *state;
	struct session_sink sink;
	struct clocks clocks;
	struct recorder *recorder;
	struct thread_usage thread_usage;
	struct counter *counter;
	u64 duration_ns;
	sd_event_source *timer;
	struct steal_meter steal;
	u64 scan_ns, next_scan_ns;
	bool is_watched;
	size_t living_threads;
	bool had_threads, has_missed_its_unit;
	u64 last_thread_ns; /* when the target was last known to have one */
	u64 ring_full_counted, ring_full_ns_counted[THREAD_STATES];
	u64 throttled_counted, taken_at_snapshot;
	u64 stopped_ns; /* 0 while it samples */
	enum stop_reason reason;
};

/* An id that is new, for the lowest free slot; or 0. */
u32 sessions_choose_id(struct sessions *sessions);

/* Puts a session, or NULL, in the slot of an id. */
void sessions_set_slot(struct sessions *sessions, u32 id, struct session *session);

/* Opens a running session's clock events anew. */
void sessions_restart_clocks(struct sessions *sessions, struct session *session);

/* Whether its client is so far behind that nothing more is sent. */
bool session_is_backed_up(const struct session *session);

/* The time until which it has recorded. */
u64 session_reached_ns(const struct session *session);

/* Reads the usage of all the session's threads. */
void accounting_scan(struct session *session);

/* The same once the session has stopped, while its clock events still run. */
void accounting_final_scan(struct session *session);

/* Adds the usage that is new to the recording. */
void accounting_record_usage(struct session *session);

/* Takes in the event of a thread that has exited or been freed. */
void sessions_handle_thread(struct sessions *sessions, const struct thread_event *event);

/* Takes a sample whose modules are ready. */
void session_deliver(struct session *session, const struct raw_sample *sample);

/* Takes a sample if it needs no look at its modules. */
bool session_deliver_known(struct session *session, const struct raw_sample *sample);

/* Counts a sample as lost. */
void session_lose(struct session *session, const struct sample_event *event, enum loss loss);
