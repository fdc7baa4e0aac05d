/* Hands samples to their sessions, holding back those whose binaries are still being read. */
#pragma once

#include "daemon/sessions/sessions.h"
#include "daemon/unwind/copy_walk.h"

struct waiting_room;

/* An empty room. */
struct waiting_room *waiting_room_new(struct modules *modules, struct sessions *sessions);

/* Frees a room and the samples in it, or NULL. */
void waiting_room_free(struct waiting_room *room);

/* Delivers a sample now or later. Takes over `copy`, which is NULL if BPF finished the walk. */
void waiting_room_admit(struct waiting_room *room, const struct raw_sample *sample,
			struct stack_copy *copy);

/* Drops the samples of sessions that have ended, and marks the modules of the others as in use. */
void waiting_room_sweep(struct waiting_room *room, u64 now);
