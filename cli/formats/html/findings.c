#include "cli/formats/html/findings.h"

#include "cli/analysis/peers.h"

/* Adds up a lane's running time by stack. `places` is zero before and after. */
static void fill_group(struct view_group *group, const struct view *view, const struct lane *lane,
		       u32 *places)
{
	const struct profile *profile = view->profile;

	for (u32 i = 0; i < lane->count; i++) {
		const struct profile_sample *sample = &profile->samples.items[lane->samples[i]];
		struct weight weight = sample_weight(sample);

		if (sample_state(profile, sample) != STATE_RUNNING)
			continue;
		/* As under count_stacks, by which only a recording is read. */
		if ((profile_is_wall(profile) && profile->start_ns) || view->is_thinned)
			weight.count = sample->stack != 0;
		if (!places[sample->stack]) {
			group->cells[group->cell_count++].stack = sample->stack;
			places[sample->stack] = group->cell_count;
		}
		weight_add(&group->cells[places[sample->stack] - 1].weight, weight);
		weight_add(&group->total, weight);
	}
	for (size_t i = 0; i < group->cell_count; i++)
		places[group->cells[i].stack] = 0;
}

static u32 *number_peer_sets(const struct view *by_lane, const u32 *aliases, bool one_set)
{
	AUTO_FREE struct job_key *jobs = find_jobs(by_lane, aliases);
	AUTO_POOL struct pool known = POOL_OF(struct job_key);
	u32 *sets = xcalloc(by_lane->groups.count + 1, sizeof(u32));

	for (size_t i = 0; i < by_lane->groups.count; i++) {
		u32 thread = by_lane->groups.items[i].thread;

		if (thread && (one_set || jobs[i].is_known))
			sets[i] = one_set ? 1 : 1 + pool_intern(&known, &jobs[i]);
	}
	return sets;
}

struct findings findings_make(const struct view *view, const struct lanes *lanes,
			      const u32 *aliases)
{
	const struct profile *profile = view->profile;
	AUTO_FREE struct view_group *groups = xcalloc(lanes->list.count + 1, sizeof(*groups));
	AUTO_FREE struct view_cell *cells = xcalloc(profile->samples.count + 1, sizeof(*cells));
	AUTO_FREE u32 *places = xcalloc(profile->stacks.count, sizeof(u32));
	bool one_set = outliers_one_set(view->options);
	AUTO_FREE struct view_thread *threads = xcalloc(profile->threads.count, sizeof(*threads));
	struct view by_lane = *view;

	for (u32 id = 0; id < profile->threads.count; id++) {
		threads[id] = view->threads[id];
		threads[id].group = lanes->of_threads[id];
	}
	for (size_t i = 0, at = 0; i < lanes->list.count; at += groups[i++].cell_count) {
		groups[i].thread = lanes->list.items[i].thread;
		groups[i].cells = cells + at;
		fill_group(&groups[i], view, &lanes->list.items[i], places);
	}
	by_lane.grouping = GROUP_THREAD;
	by_lane.threads = threads;
	by_lane.groups_by_set = NULL;
	by_lane.groups.items = groups;
	by_lane.groups.count = lanes->list.count;
	return (struct findings){ find_outliers(&by_lane, one_set),
				  number_peer_sets(&by_lane, aliases, one_set) };
}

void findings_release(struct findings *findings)
{
	free(findings->outliers.findings.items);
	free(findings->peer_sets);
}
