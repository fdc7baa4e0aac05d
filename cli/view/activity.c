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

/* The kernel's accounting is by thread, so such groups have only their samples. */
static struct activity *measure_by_attribute(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct activity *groups = xcalloc(view->groups.count, sizeof(*groups));
	struct member {
		u32 group, thread;
		double load;
	} * member;
	AUTO_POOL struct pool members = POOL_KEYED(struct member, load);

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		u32 group = sample_group(view, sample);

		split_add(&groups[group].split, profile, sample);
		member = pool_get(&members, (u32[]){ group, view->threads[sample->thread].latest });
		if (sample_state(profile, sample) == STATE_RUNNING)
			member->load += view_cost(view, sample_weight(sample));
	}
	for (u32 id = 0; id < members.count; id++) {
		member = pool_at(&members, id);
		add_member(&groups[member->group], profile_thread(profile, member->thread),
			   member->load);
	}
	return groups;
}

static struct activity *measure_by_thread(const struct view *view)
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

struct activity *measure_groups(const struct view *view)
{
	return view->groups_by_set ? measure_by_attribute(view) : measure_by_thread(view);
}
