/* What wall recordings share: the hooks on the scheduler, which are there only while one runs. */
#pragma once

#include "daemon/ipc/bpf_handles.h"
#include "daemon/sessions/title_scan.h"
#include "lib/base/log.h"

struct wall;

/* Nothing attached yet. `channel` is the event loop's, and `load_channel` its own. */
struct wall *wall_new(const struct wall_handles *bpf, int cpus, int channel, int load_channel);

/* Frees it, or NULL, once all sessions have left. */
void wall_free(struct wall *wall);

/* Has the programs loaded. Poll it until it returns true, and only then call wall_join(). */
bool wall_prepare(struct wall *wall);

/* Gives a session, before it starts, its wall_slot; 0, or a negative errno and why for the user. */
int wall_join(struct wall *wall, u32 session, struct error *error);

/* Call when CPUs have come or gone. */
void wall_handle_hotplug(struct wall *wall);

/* Takes a session's slot back, if it has one. */
void wall_leave(struct wall *wall, u32 session);

/*
 * Sweeps a session's sleeping threads, to sample the waits that have not ended: the old ones every
 * few seconds, and all once it `is_over`. The first call only has their binaries read. Poll it; it
 * returns true when the last sweep is done.
 */
bool wall_sweep(struct wall *wall, u32 session, bool is_over);

/* One that runs in the thread of the sweeps, whose scratch memory it shares. Free it first. */
struct title_scan *wall_new_title_scan(const struct wall *wall);
