#include "cli/top/player.h"

#include "lib/base/io.h"

struct timeline *player_timeline(struct player *player)
{
	return player->held.profile ? &player->held : player->live;
}

u64 player_boundary(struct player *player)
{
	return timeline_boundary(player_timeline(player),
				 player->held.profile ? player->at_ns : UINT64_MAX);
}

void player_begin_replay(struct player *player, bool at_end)
{
	player->at_ns = at_end ? timeline_end(&player->held) : timeline_next(&player->held, 0);
	player->ticked_ns = now_ns();
	player->paused = player->at_ns == timeline_end(&player->held);
}

void player_tick(struct player *player)
{
	u64 now = now_ns();

	if (!player->live && !player->paused) {
		/* Time in which this program was stopped or busy is not played. */
		player->at_ns += MIN(now - player->ticked_ns, NS_PER_SEC);
		player->at_ns = MIN(player->at_ns, timeline_end(&player->held));
		player->paused = player->at_ns == timeline_end(&player->held);
	}
	player->ticked_ns = now;
}

/* The feed goes on meanwhile, and drops what is old. */
static bool hold(struct player *player)
{
	struct profile *profile = player_timeline(player)->profile;

	if (profile && !player->held.profile) {
		player->held.profile = profile_slice(
			profile,
			&(struct slicing){ .range = { profile->start_ns, profile->end_ns } });
		player->held.resumed_ns = player->live->resumed_ns;
		player->at_ns = timeline_end(player->live);
	}
	return player->paused = profile;
}

void player_toggle(struct player *player)
{
	if (!player->paused) {
		hold(player);
		return;
	}
	player->paused = false;
	if (player->live)
		timeline_release(&player->held);
	else if (player->at_ns >= timeline_end(&player->held))
		player_begin_replay(player, false);
}

void player_seek(struct player *player, s64 seconds)
{
	if (!hold(player))
		return;

	const struct timeline *held = &player->held;
	u64 boundary_ns = player_boundary(player), distance_ns = (u64)llabs(seconds) * NS_PER_SEC;
	u64 to_ns = seconds > 0
			    ? timeline_ahead(held, boundary_ns, distance_ns) ?: timeline_end(held)
			    : timeline_span(&(struct timeline){ .profile = held->profile },
					    boundary_ns, distance_ns)
				      .since_ns;

	player->at_ns = MAX(to_ns, timeline_next(held, 0));
}

void player_release(struct player *player)
{
	timeline_release(&player->held);
}
