#include "cli/view/cuts.h"

#include "cli/view/filter.h"
#include "cli/view/graph.h"

void cuts_begin(struct cuts *cuts, const struct profile *profile,
		const struct view_options *options)
{
	free(cuts->aliases);
	free(cuts->seen_in);
	cuts->aliases =
		options->merges_same_names ? aliases_by_label(profile) : function_aliases(profile);
	cuts->seen_in = xcalloc(profile->functions.count, sizeof(u32));
	cuts->walks = 0;
}

/* Whether a view shows this frame's function, and the walk has not met it yet. */
static bool meet(struct cuts *cuts, const struct profile *profile,
		 const struct view_options *options, u32 function, bool has_script)
{
	u32 *seen_in = &cuts->seen_in[cuts->aliases[function]];

	if (*seen_in == cuts->walks || function_is_hidden(profile, options, function, has_script))
		return false;
	*seen_in = cuts->walks;
	return true;
}

void cuts_add(struct cuts *cuts, const struct profile *profile, const struct view_options *options,
	      const struct profile_sample *sample, u32 shortened)
{
	u32 thread = options->stack_use == USES_TOTALS ? sample->thread : 0;
	bool has_script = false;

	if (shortened == sample->stack)
		return;
	cuts->walks++;
	for (u32 id = shortened; id; id = profile_stack(profile, id)->parent)
		has_script |= kind_is_script(
			profile_function(profile, stack_function(profile, id))->kind);
	for (u32 id = shortened; id; id = profile_stack(profile, id)->parent)
		meet(cuts, profile, options, stack_function(profile, id), has_script);
	for (u32 id = sample->stack; id; id = profile_stack(profile, id)->parent) {
		u32 key[] = { thread, stack_function(profile, id) };

		if (!meet(cuts, profile, options, key[1], has_script))
			continue;
		if (cuts->pool.count >= VIEW_MAX_NODES && pool_find(&cuts->pool, key) == POOL_NONE)
			cuts->is_incomplete = true;
		else
			weight_add(&((struct view_cut *)pool_get(&cuts->pool, key))->weight,
				   sample_weight(sample));
	}
}

void cuts_release(struct cuts *cuts)
{
	pool_release(&cuts->pool);
	free(cuts->aliases);
	free(cuts->seen_in);
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct view_cut *a = left, *b = right;
	const struct view_thread *threads = context;

	return COMPARE(threads[a->thread].group, threads[b->thread].group);
}

void cuts_distribute(struct view *view)
{
	if (!view->cut_count || view->options->stack_use != USES_TOTALS)
		return;
	if (view->groups_by_set) {
		log_warning(
			"the call tree is too large, so by CPU some totals of functions are too low");
		return;
	}
	qsort_r(view->cuts, view->cut_count, sizeof(*view->cuts), compare_groups, view->threads);
	for (const struct view_cut *cut = view->cuts; cut < view->cuts + view->cut_count; cut++) {
		struct view_group *group = &view->groups.items[view->threads[cut->thread].group];

		if (!group->cut_count++)
			group->cuts = cut;
	}
}
