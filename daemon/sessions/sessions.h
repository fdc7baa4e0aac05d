/* The table of sessions, which routes the pipeline's samples to them, and what they share. */
#pragma once

#include "daemon/pipeline/ring_reader.h"
#include "daemon/pipeline/symbols/cgroups.h"
#include "daemon/sessions/growth.h"
#include "daemon/sessions/wall.h"

struct session;

/* The members are for the sessions and their owners to read. */
struct sessions {
	sd_event *loop;
	const struct bpf_handles *bpf;
	struct modules *modules;
	int channel; /* the event loop's, to the monitor */
	bool sees_idle_task;
	char host[HOST_NAME_MAX + 1];
	struct wall *wall;
	struct growth *growth;
	struct cgroups *cgroups;
	struct titles *titles;
	struct title_scan *title_scan;
	struct ring_reader *ring_reader;
	struct session *slots[MAX_SESSIONS]; /* by id % MAX_SESSIONS, as in BPF */
	struct sample_counters past;	     /* of the sessions that are over */

	sd_event_source *hotplug_timer;
	struct sample_sink sample_sink;
	u32 last_id;
};

/* Starts reading the ring buffer, with no session yet; NULL, with the cause logged, if it cannot.
 */
struct sessions *sessions_new(sd_event *loop, const struct bpf_handles *bpf,
			      struct modules *modules, const int *channels);

/* Frees the table, whose sessions must have been freed; or NULL. */
void sessions_free(struct sessions *sessions);

/* How many sessions there are. */
u32 sessions_count(const struct sessions *sessions);

/* An id that is new, for the lowest free slot; or 0. */
u32 sessions_choose_id(struct sessions *sessions);

/* Puts a session, or NULL, in the slot of an id. */
void sessions_set_slot(struct sessions *sessions, u32 id, struct session *session);

/* Opens a session's clock events anew, unless its window has closed. */
void sessions_restart_clocks(struct sessions *sessions, struct session *session);
