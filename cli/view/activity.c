#include "cli/view/activity.h"

static void add_member(struct activity *activity, const struct profile_thread *thread, double load)
{
	if (!activity->threads || load > activity->most_load) {
		activity->most_load = load;
		activity->busiest_tid = thread->tid;
	}
	activity->least_load = activity->threads ? MIN(activity->least_load, load) : load;
	activity->pid = !activity->threads || activity->pid == thread->pid ? thread->pid : 0;
	activity->load += load;
	activity->threads++;
}

struct activity *measure_groups(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct activity *groups = xcalloc(view->groups.count, sizeof(*groups));
	AUTO_FREE double *loads = xcalloc(profile->threads.count, sizeof(*loads));
	AUTO_FREE bool *counted = xcalloc(profile->threads.count, sizeof(*counted));

	for (size_t i = 0; i < profile->usage.count; i++) {
		const struct profile_usage *usage = &profile->usage.items[i];
		const struct view_thread *thread = &view->threads[usage->thread];

		if (!thread->selected)
			continue;
		groups[thread->group].has_usage = true;
		groups[thread->group].cpu_ns += (double)usage->cpu_ns;
		groups[thread->group].runqueue_ns += (double)usage->runqueue_ns;
		groups[thread->group].voluntary += (double)usage->voluntary_switches;
		groups[thread->group].involuntary += (double)usage->involuntary_switches;
		loads[thread->latest] += (double)usage->cpu_ns;
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		const struct view_thread *thread = &view->threads[sample->thread];

		split_add(&groups[thread->group].split, view->profile, sample);
		if (!groups[thread->group].has_usage &&
		    sample_state(view->profile, sample) == STATE_RUNNING)
			loads[thread->latest] += view_cost(view, sample_weight(sample));
	}
	for (u32 id = 1; id < profile->threads.count; id++) {
		const struct view_thread *thread = &view->threads[id];

		if (thread->selected && !counted[thread->latest])
			add_member(&groups[thread->group], profile_thread(profile, thread->latest),
				   loads[thread->latest]);
		counted[thread->latest] |= thread->selected;
	}
	return groups;
}
