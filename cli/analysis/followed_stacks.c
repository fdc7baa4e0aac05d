#include "cli/analysis/followed_stacks.h"

#include <math.h>

#include "cli/analysis/follow.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "cli/view/range.h"

/* A stack with another thread's on top of it. */
struct graft {
	u32 base, thread, stack, is_cpu;
	u32 result;
};

struct grafter {
	struct profile *profile;
	struct pool grafts;
	u32 wait;    /* the sample whose parts are coming */
	u64 done_ns; /* of it */
	VECTOR(struct profile_sample) parts;
};

/* Pools, not threads, so that the flame graph adds up. */
static u32 add_signpost(struct profile *profile, const struct graft *graft)
{
	const char *name = profile_string(profile, profile_thread(profile, graft->thread)->name);
	AUTO_FREE char *pool = pool_name(name_or_unnamed(name));
	AUTO_FREE char *marker =
		xasprintf("[%s %s]", graft->is_cpu ? "CPU went to" : "waits for", pool);

	return profile_add_stack(profile, graft->base, profile_add_marker(profile, marker));
}

static u32 add_graft(struct grafter *grafter, struct graft key)
{
	struct profile *profile = grafter->profile;
	struct graft *graft = pool_get(&grafter->grafts, &key);

	if (graft->result)
		return graft->result;
	if (profile_stack(profile, key.base)->depth + profile_stack(profile, key.stack)->depth >=
	    PROFILE_MAX_DEPTH)
		return graft->result = key.base;

	id_list frames = {};

	for (u32 id = key.stack; id; id = profile_stack(profile, id)->parent)
		VECTOR_PUSH(&frames, profile_stack(profile, id)->frame);
	graft->result = add_signpost(profile, &key);
	while (frames.count)
		graft->result =
			profile_add_stack(profile, graft->result, frames.items[--frames.count]);
	free(frames.items);
	return graft->result;
}

/* The parts of a wait follow one another in time, and equal neighbours are one. */
static void add_part(void *context, u32 wait, const struct chain *chain, u64 ns)
{
	struct grafter *grafter = context;
	const struct profile_sample *whole = &grafter->profile->samples.items[wait];
	struct profile_sample part = *whole;
	bool is_first = grafter->wait != wait;

	for (u32 i = 1; i < chain->length; i++)
		part.stack = add_graft(
			grafter,
			(struct graft){ part.stack, chain->hops[i].thread, chain->hops[i].stack,
					chain->hops[i - 1].state == STATE_RUNNABLE, 0 });
	grafter->wait = wait;
	grafter->done_ns = (is_first ? 0 : grafter->done_ns) + ns;
	part.time_ns = sample_start(whole) + grafter->done_ns;
	part.ns = ns;
	if (!is_first && grafter->parts.items[grafter->parts.count - 1].stack == part.stack)
		part.ns += grafter->parts.items[--grafter->parts.count].ns;

	/* Whole counts stay whole, and add up to the wait's. */
	double per_ns = whole->count / (double)whole->ns;
	double until = grafter->done_ns == whole->ns ? whole->count
						     : round(per_ns * (double)grafter->done_ns);

	part.count = MAX(until - round(per_ns * (double)(grafter->done_ns - part.ns)), 0);
	VECTOR_PUSH(&grafter->parts, part);
}

int follow_stacks(struct view *view)
{
	struct profile *profile = view->profile;
	struct follower *follower = follower_new(view);
	AUTO_FREE bool *lost = xcalloc(profile->samples.count, sizeof(bool));
	struct grafter grafter = {
		.profile = profile,
		.grafts = POOL_KEYED(struct graft, result),
		.wait = POOL_NONE,
	};

	for (u32 i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		enum judgement judgement = follower_judgement(follower, i);

		lost[i] = judgement == JUDGED_WORKING && sample->ns &&
			  sample_state(profile, sample) != STATE_RUNNING;
		if (!lost[i] && !(judgement == JUDGED_IDLE && view->options->active))
			VECTOR_PUSH(&grafter.parts, *sample);
	}
	/* The view cuts the parts to its range afterwards. */
	follow_waits(follower, lost, ALL_TIME, add_part, &grafter);
	follower_free(follower);
	pool_release(&grafter.grafts);
	free(profile->samples.items);
	profile->samples.items = grafter.parts.items;
	profile->samples.count = grafter.parts.count;
	profile->samples.capacity = grafter.parts.capacity;
	return 0;
}
