#include "cli/view/idle/work_branches.h"

/* Of each thread so many places of waiting are compared with one another. */
#define MAX_PLACES 32

enum evidence {
	NO_EVIDENCE,
	/* The loop sleeps between its rounds. Then a timeout in a branch may be more of the same.
	 */
	LOOP_IS_PERIODIC,
	LOOP_GETS_WORK,
};

/* Where one thread has waited. */
struct place {
	u64 first_ns, last_ns; /* the ends of its first and its last wait */
	u32 path;
	bool is_woken; /* by anything but a timer */
	bool is_for_child;
};

struct work_branches {
	const struct timelines *timelines;
	const struct judgements *judgements;
	u8 *evidence;	/* by path: enum evidence that it is in a work branch */
	double *cpu_ns; /* by path, with all that it calls */
};

/* Where two paths part: their common start, and the next call of each, or 0. */
struct fork {
	u32 loop, left, right;
};

static struct fork find_fork(const struct timelines *timelines, u32 left, u32 right)
{
	struct fork fork = {};

	while (left != right) {
		if (call_path(timelines, left)->depth >= call_path(timelines, right)->depth)
			left = call_path(timelines, fork.left = left)->parent;
		else
			right = call_path(timelines, fork.right = right)->parent;
	}
	fork.loop = left;
	return fork;
}

static enum name_hint hint_at(const struct work_branches *branches, const struct place *place)
{
	return branches->judgements->sites[place->path].hint;
}

/* If `outer` looks like the wait of a loop and `inner` like one in its work, marks that branch. */
static void compare_places(struct work_branches *branches, const struct place *outer,
			   const struct place *inner)
{
	const struct timelines *timelines = branches->timelines;
	u32 outer_own = call_path(timelines, outer->path)->own;
	u32 inner_own = call_path(timelines, inner->path)->own;
	struct fork fork = find_fork(timelines, outer_own, inner_own);
	bool outer_fetches = hint_at(branches, outer) == HINT_FETCH;
	u64 between_ns = MAX(outer->first_ns, inner->first_ns);

	/* A shell waits for its children at many depths, and gets no work from any. */
	if (!call_path(timelines, fork.loop)->own || !fork.right || outer->is_for_child)
		return;
	/* Two phases of a thread's life, one after the other, are no loop. */
	if (between_ns > MIN(outer->last_ns, inner->last_ns))
		return;
	if (!outer_fetches &&
	    (hint_at(branches, inner) == HINT_FETCH ||
	     call_path(timelines, outer_own)->depth >= call_path(timelines, inner_own)->depth))
		return;
	if (outer_fetches && hint_at(branches, inner) == HINT_FETCH)
		return;
	if (!outer_fetches && fork.left &&
	    branches->cpu_ns[fork.left] > branches->cpu_ns[fork.right])
		return;
	branches->evidence[fork.right] = MAX(branches->evidence[fork.right],
					     outer->is_woken ? LOOP_GETS_WORK : LOOP_IS_PERIODIC);
}

static void note_place(const struct work_branches *branches, u32 number, struct place *places,
		       size_t *count)
{
	const struct timelines *timelines = branches->timelines;
	const struct profile_sample *sample = &timelines->profile->samples.items[number];
	u32 path = timelines->stack_paths[sample->stack];
	u32 waker = sample_get(timelines->profile, sample, ATTR_WAKER);
	u8 judgement = branches->judgements->of_samples[number];
	size_t at = 0;

	if (judgement == JUDGED_WORKING || judgement == JUDGED_UNKNOWN)
		return;
	while (at < *count && places[at].path != path)
		at++;
	if (at == MAX_PLACES)
		return;
	if (at == *count)
		places[(*count)++] = (struct place){ .path = path, .first_ns = UINT64_MAX };
	places[at].first_ns = MIN(places[at].first_ns, sample->time_ns);
	places[at].last_ns = MAX(places[at].last_ns, sample->time_ns);
	places[at].is_for_child = sample_get(timelines->profile, sample, ATTR_REASON) == WAIT_CHILD;
	places[at].is_woken |= waker && waker != timelines->timer;
}

static void study_thread(struct work_branches *branches, u32 thread)
{
	const struct time_index *indexes[] = { &branches->timelines->waits,
					       &branches->timelines->points };
	struct place places[MAX_PLACES];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(indexes); i++)
		for (u32 at = indexes[i]->first[thread]; at < indexes[i]->first[thread + 1]; at++)
			note_place(branches, indexes[i]->entries.items[at].sample, places, &count);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < count; j++)
			if (i != j)
				compare_places(branches, &places[i], &places[j]);
}

static void add_up_cpu(struct work_branches *branches)
{
	const struct timelines *timelines = branches->timelines;
	const struct profile *profile = timelines->profile;
	AUTO_FREE bool *waits = xcalloc(timelines->paths.count, sizeof(bool));

	for (u32 id = 1; id < timelines->paths.count; id++)
		waits[call_path(timelines, id)->own] |= branches->judgements->sites[id].is_known;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		/* What it costs to enter and leave a wait is no work. */
		if (sample_state(profile, sample) == STATE_RUNNING &&
		    !waits[own_path(timelines, sample)])
			branches->cpu_ns[timelines->stack_paths[sample->stack]] +=
				(double)sample->ns;
	}
	for (u32 id = timelines->paths.count - 1; id; id--)
		branches->cpu_ns[call_path(timelines, id)->parent] += branches->cpu_ns[id];
}

/*
 * The caller of a function that fetches work is the loop, whichever thread shows it. So the threads
 * of a pool that never get back to it, since they are stuck or saturated, are judged by idle ones.
 */
static void mark_siblings_of_fetches(struct work_branches *branches)
{
	const struct timelines *timelines = branches->timelines;
	AUTO_FREE bool *fetches = xcalloc(timelines->paths.count, sizeof(bool));
	AUTO_FREE bool *is_loop = xcalloc(timelines->paths.count, sizeof(bool));

	for (u32 id = 1; id < timelines->paths.count; id++) {
		const struct site *site = &branches->judgements->sites[id];

		if (site->hint == HINT_FETCH) {
			fetches[site->named] = true;
			is_loop[call_path(timelines, site->named)->parent] = true;
		}
	}
	for (u32 id = 1; id < timelines->paths.count; id++) {
		const struct call_path *path = call_path(timelines, id);

		if (is_loop[path->parent] && call_path(timelines, path->parent)->own &&
		    !fetches[id] && path->own == id &&
		    name_hint(timelines->profile, path->function) != HINT_LOOP &&
		    !name_is_plumbing(timelines->profile, path->function))
			branches->evidence[id] = LOOP_GETS_WORK;
	}
}

struct work_branches *work_branches_find(const struct timelines *timelines,
					 const struct judgements *so_far)
{
	struct work_branches *branches = xcalloc(1, sizeof(*branches));
	u32 count = timelines->paths.count;

	*branches = (struct work_branches){
		.timelines = timelines,
		.judgements = so_far,
		.evidence = xcalloc(count, 1),
		.cpu_ns = xcalloc(count, sizeof(double)),
	};
	add_up_cpu(branches);
	mark_siblings_of_fetches(branches);
	for (u32 thread = 1; thread < timelines->profile->threads.count; thread++)
		study_thread(branches, thread);
	for (u32 id = 1; id < count; id++)
		branches->evidence[id] = MAX(branches->evidence[id],
					     branches->evidence[call_path(timelines, id)->parent]);
	return branches;
}

void work_branches_free(struct work_branches *branches)
{
	if (!branches)
		return;
	free(branches->evidence);
	free(branches->cpu_ns);
	free(branches);
}

bool work_branches_hold(const struct work_branches *branches, const struct profile_sample *sample)
{
	const struct timelines *timelines = branches->timelines;
	enum evidence evidence = branches->evidence[timelines->stack_paths[sample->stack]];
	u32 waker = sample_get(timelines->profile, sample, ATTR_WAKER);

	return evidence == LOOP_GETS_WORK ||
	       (evidence == LOOP_IS_PERIODIC && real_thread(timelines, waker));
}
