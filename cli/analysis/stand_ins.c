#include "cli/analysis/stand_ins.h"

#include <math.h>

#include "cli/analysis/heavy_path.h"

/* Each takes a pass over all samples. */
#define MAX_PLACES 64

/* A row of short waits is spread over up to this long. */
#define AROUND_NS (10 * NS_PER_SEC)

struct place {
	u32 path, lock, pid;
	struct time_index samples;
	u64 *weight_before; /* by place among those, and one more */
};

struct stand_ins {
	const struct timelines *timelines;
	VECTOR(struct place) places;
	double phase;
};

struct stand_ins *stand_ins_new(const struct timelines *timelines)
{
	struct stand_ins *stand_ins = xcalloc(1, sizeof(*stand_ins));

	stand_ins->timelines = timelines;
	return stand_ins;
}

void stand_ins_free(struct stand_ins *stand_ins)
{
	if (!stand_ins)
		return;
	for (size_t i = 0; i < stand_ins->places.count; i++) {
		time_index_release(&stand_ins->places.items[i].samples);
		free(stand_ins->places.items[i].weight_before);
	}
	free(stand_ins->places.items);
	free(stand_ins);
}

/* The function that takes the lock, if the sample is a wait for one. */
static u32 taker_of(const struct timelines *timelines, const struct profile_sample *sample)
{
	return path_to_script(timelines, own_path(timelines, sample));
}

/* Whether processes take it from one another, as they do a file's lock. */
static bool is_shared(const struct profile *profile, const struct place *place)
{
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		u32 pid = profile_thread(profile, sample_get(profile, sample, ATTR_HOLDER))->pid;

		if (pid && sample_get(profile, sample, ATTR_LOCK) == place->lock &&
		    pid != profile_thread(profile, sample->thread)->pid)
			return true;
	}
	return false;
}

static void list_samples(const struct stand_ins *stand_ins, struct place *place)
{
	const struct timelines *timelines = stand_ins->timelines;
	const struct profile *profile = timelines->profile;
	AUTO_FREE bool *is_within = xcalloc(timelines->paths.count, sizeof(bool));
	bool in_any_process = is_shared(profile, place);

	for (u32 id = place->path; id < timelines->paths.count; id++)
		is_within[id] = id == place->path || is_within[call_path(timelines, id)->parent];
	for (u32 i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (!is_within[timelines->stack_paths[sample->stack]])
			continue;

		/* The lock's own code, where its waiters spin and wake, is not what it guards. */
		bool is_at_lock = (sample_state(profile, sample) == STATE_RUNNABLE ||
				   sample_get(profile, sample, ATTR_REASON) == WAIT_LOCK) &&
				  taker_of(timelines, sample) == place->path;

		if (!is_at_lock && sample_get(profile, sample, ATTR_LOCK) != place->lock &&
		    (in_any_process || profile_thread(profile, sample->thread)->pid == place->pid))
			VECTOR_PUSH(&place->samples.entries,
				    (struct time_entry){ sample->time_ns, 0, i });
	}
	time_index_sort(&place->samples, 1);
	place->weight_before = time_index_weights(&place->samples, profile);
}

static const struct place *find_place(struct stand_ins *stand_ins,
				      const struct profile_sample *wait)
{
	const struct profile *profile = stand_ins->timelines->profile;
	struct place place = { .path = taker_of(stand_ins->timelines, wait),
			       .lock = sample_get(profile, wait, ATTR_LOCK),
			       .pid = profile_thread(profile, wait->thread)->pid };

	for (size_t i = 0; i < stand_ins->places.count; i++) {
		const struct place *known = &stand_ins->places.items[i];

		if (known->path == place.path && known->lock == place.lock &&
		    known->pid == place.pid)
			return known;
	}
	if (!place.path || !place.lock || stand_ins->places.count == MAX_PLACES)
		return NULL;
	list_samples(stand_ins, &place);
	VECTOR_PUSH(&stand_ins->places, place);
	return &stand_ins->places.items[stand_ins->places.count - 1];
}

u32 stand_ins_find(struct stand_ins *stand_ins, u32 wait, u64 time_ns)
{
	const struct place *place =
		find_place(stand_ins, &stand_ins->timelines->profile->samples.items[wait]);

	if (!place)
		return POOL_NONE;
	stand_ins->phase = fmod(stand_ins->phase + PHASE_STEP, 1);
	return time_index_pick(
		&place->samples, place->weight_before,
		time_index_find(&place->samples, 0, time_ns - MIN(time_ns, AROUND_NS)),
		time_index_find(&place->samples, 0, time_ns + AROUND_NS), stand_ins->phase);
}
