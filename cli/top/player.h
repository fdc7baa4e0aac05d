/* The moment that is shown: it follows a feed, plays a replay, or stands still. */
#pragma once

#include "cli/top/timeline.h"

struct player {
	struct timeline *live; /* NULL in a replay */
	/* The replay, or while a feed is paused a copy of what it held then. */
	struct timeline held;
	bool paused;
	u64 at_ns;     /* in `held`; between boundaries while it plays */
	u64 ticked_ns; /* when it last moved on by itself */
};

/* The timeline that is shown. Its profile is NULL until a feed's first snapshot. */
struct timeline *player_timeline(struct player *player);

/* The boundary that is shown. */
u64 player_boundary(struct player *player);

/* Starts a loaded replay at its first boundary, or paused at its end. */
void player_begin_replay(struct player *player, bool at_end);

/* Moves a replay on by the time that has passed. */
void player_tick(struct player *player);

/* Pauses, or goes on: a feed from its present, and a replay that is over from its start. */
void player_toggle(struct player *player);

/* Pauses, and moves by about so many seconds, but at least one boundary, as far as it can. */
void player_seek(struct player *player, s64 seconds);

/* Frees what it holds. */
void player_release(struct player *player);
