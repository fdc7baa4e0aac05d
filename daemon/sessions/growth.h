/* What memory recordings share: the hooks on resident memory, which are there only while one runs.
 */
#pragma once

#include "daemon/ipc/bpf_handles.h"
#include "lib/base/log.h"

struct growth;

/* Nothing attached yet. `channel` is the event loop's, and `load_channel` its own. */
struct growth *growth_new(struct memory_state *state, int cpus, int channel, int load_channel);

/* Frees it, or NULL, once all sessions have left. */
void growth_free(struct growth *growth);

/* Has the programs loaded. Poll it until it returns true, and only then call growth_join(). */
bool growth_prepare(struct growth *growth);

/* Gives a session a slot before it starts; 0, or a negative errno and why for the user. */
int growth_join(struct growth *growth, u32 session, struct error *error);

/* These do nothing for a session that has no slot. */

/* Reads the counters of a session's processes, once its window is open. */
void growth_begin(struct growth *growth, u32 session);

/* Completes its `rss_` sums, once its window is closed. */
void growth_end(struct growth *growth, u32 session);

/* Takes its slot back. */
void growth_leave(struct growth *growth, u32 session);

/* Call when CPUs have come or gone. */
void growth_handle_hotplug(struct growth *growth);
