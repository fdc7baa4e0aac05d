/* What the registry of sessions and each session know of one another. */
#pragma once

#include "daemon/sessions/clocks.h"
#include "daemon/sessions/ledger.h"
#include "daemon/sessions/sessions.h"
#include "daemon/wall/wall.h"

struct sessions {
	sd_event *loop;
	const struct kernel *kernel;
	const struct modules *modules;
	int channel;
	struct wall *wall;
	struct cgroups *cgroups;
	sd_event_source *hotplug_timer;
	struct errands *probe_errands;
	int probe_channel;
	char host[HOST_NAME_MAX + 1];
	void (*drain)(void *context);
	void *drain_context;
	u32 last_id;
	struct session *slots[MAX_SESSIONS];
	struct tally past;
};

struct session {
	struct sessions *sessions;
	u32 id;
	char *description;
	u64 rate;
	volatile struct session_state *state;
	struct session_sink sink;
	struct clocks clocks;
	struct recorder *recorder;
	struct ledger ledger;
	struct counter *counter;
	u64 duration_ns;
	sd_event_source *timer;
	u64 next_census_ns;
	u32 census_spacing; /* the time between two, as a multiple of what one takes */
	size_t living_threads;
	bool had_threads;
	u64 ring_full_counted, ring_full_ns_counted;
	u64 stopped_ns; /* 0 while it samples */
	enum stop_reason reason;
};

/* An id that is new, for the lowest free slot; or 0. */
u32 sessions_choose_id(struct sessions *sessions);

/* Puts a session, or NULL, in the slot of an id. */
void sessions_set_slot(struct sessions *sessions, u32 id, struct session *session);
