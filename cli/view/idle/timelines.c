#include "cli/view/idle/timelines.h"

#include <string.h>

#include "cli/view/library.h"
#include "cli/view/waits.h"

static void find_paths(struct timelines *timelines)
{
	const struct profile *profile = timelines->profile;
	AUTO_FREE u32 *own = stacks_without_library(profile);
	u32 *paths = timelines->stack_paths = xcalloc(profile->stacks.count, sizeof(u32));

	timelines->paths = POOL_KEYED(struct call_path, depth);
	pool_intern(&timelines->paths, (u32[]){ 0, 0 });
	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 parent = paths[profile_stack(profile, id)->parent];

		paths[id] = parent;
		if (stack_state(profile, id) != STATE_RUNNING)
			continue;
		paths[id] = pool_intern(&timelines->paths,
					(u32[]){ parent, stack_function(profile, id) });

		struct call_path *path = pool_at(&timelines->paths, paths[id]);

		path->depth = call_path(timelines, parent)->depth + 1;
		path->own = paths[own[id]];
	}
}

static void add_sample(struct timelines *timelines, u32 number)
{
	const struct profile_sample *sample = &timelines->profile->samples.items[number];
	u32 thread = timelines->view->threads[sample->thread].latest;
	struct timeline *timeline = &timelines->threads[thread];
	struct time_index *index =
		is_exact_wait(timelines->profile, sample) ? &timelines->waits : &timelines->points;

	if (!timeline->until_ns || sample_start(sample) < timeline->from_ns)
		timeline->from_ns = sample_start(sample);
	timeline->until_ns = MAX(timeline->until_ns, sample->time_ns);
	if (sample_state(timelines->profile, sample) == STATE_RUNNING)
		timeline->running_ns += sample->ns;
	if (sample_state(timelines->profile, sample) == STATE_RUNNABLE)
		timeline->runnable_ns += sample->ns;
	VECTOR_PUSH(&index->entries, (struct time_entry){ sample->time_ns, thread, number });
}

struct timelines *timelines_new(struct view *view)
{
	const struct profile *profile = view->profile;
	struct timelines *timelines = xcalloc(1, sizeof(*timelines));

	timelines->view = view;
	timelines->profile = profile;
	timelines->timer = POOL_NONE;
	for (u32 id = 1; id < profile->threads.count; id++) {
		const struct profile_thread *thread = profile_thread(profile, id);

		if (!thread->tid && strcmp(profile_string(profile, thread->name), WAKER_TIMER) == 0)
			timelines->timer = id;
	}
	timelines->threads = xcalloc(profile->threads.count, sizeof(struct timeline));
	for (u32 i = 0; i < profile->samples.count; i++)
		add_sample(timelines, i);
	time_index_sort(&timelines->waits, profile->threads.count);
	time_index_sort(&timelines->points, profile->threads.count);
	find_paths(timelines);
	return timelines;
}

void timelines_free(struct timelines *timelines)
{
	if (!timelines)
		return;
	free(timelines->threads);
	time_index_release(&timelines->waits);
	time_index_release(&timelines->points);
	pool_release(&timelines->paths);
	free(timelines->stack_paths);
	free(timelines);
}
