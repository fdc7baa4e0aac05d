#include "cli/view/joined.h"

#include <string.h>

#include "cli/view/names.h"

static u32 copy_string(struct profile *to, const struct profile *from, u32 id)
{
	return profile_add_string(to, profile_string(from, id));
}

/* It keeps only what labels are made of, since two builds have little else in common. */
static u32 copy_function(struct profile *to, const struct profile *from, u32 id)
{
	struct profile_function function = *profile_function(from, id);
	struct profile_module module = { .name = profile_add_string(to, module_name(from, id)) };

	function.name = copy_string(to, from, function.name);
	function.file = copy_string(to, from, function.file);
	function.module = profile_add_module(to, &module);
	return profile_add_function(to, &function);
}

/* Returns the new id of each stack, to be freed. */
static u32 *copy_stacks(struct profile *to, const struct profile *from)
{
	AUTO_FREE u32 *frames = xcalloc(from->frames.count, sizeof(u32));
	u32 *stacks = xcalloc(from->stacks.count, sizeof(u32));

	for (u32 id = 1; id < from->frames.count; id++) {
		const struct profile_frame *frame = profile_frame(from, id);
		struct profile_frame copy = { .function = copy_function(to, from, frame->function),
					      .line = frame->line };

		frames[id] = profile_add_frame(to, &copy);
	}
	for (u32 id = 1; id < from->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(from, id);

		stacks[id] = profile_add_stack(to, stacks[stack->parent], frames[stack->frame]);
	}
	return stacks;
}

/* Returns the first of the label's two threads. Their tids are their ids. */
static u32 add_pair(struct profile *profile, struct string_pool *labels, const char *label)
{
	u32 first = 1 + 2 * string_pool_intern(labels, label, strlen(label));
	u32 name = profile_add_string(profile, label);

	for (u32 id = profile->threads.count; id < first + 2; id++) {
		profile_add_thread(profile, &(struct profile_thread){ .tid = id, .name = name });
		/* This keeps the thread even if it gets no samples. */
		profile_add_usage(profile, &(struct profile_usage){ .thread = id });
	}
	return first;
}

static void add_cells(struct profile *profile, u32 thread, const struct view_group *group,
		      const u32 *stacks, double count_factor)
{
	for (size_t i = 0; i < group->cell_count; i++) {
		const struct view_cell *cell = &group->cells[i];
		struct profile_sample sample = { .value = number_round(cell->weight.ns),
						 .count = cell->weight.count * count_factor,
						 .thread = thread,
						 .stack = stacks[cell->stack] };

		profile_add_sample(profile, &sample);
	}
}

static void add_notice(char **notice, int side, const char *text)
{
	if (text)
		notice_append(notice, xasprintf("in %s, %s", side ? "AFTER" : "BEFORE", text));
}

struct view *view_join(const struct view *const views[2], const double count_factors[2],
		       bool merges_groups)
{
	/* The filters have been applied. */
	static const struct view_options as_it_is = { .quiet = true, .interpreter = true };
	CLEANUP(string_pool_release) struct string_pool labels = {};
	struct profile *profile = profile_new();

	if (profile_is_memory(views[1]->profile))
		profile->value_type = VALUE_MEMORY;
	/* Of functions with one label, the first stands for all, and that should be today's. */
	for (int side = 1; side >= 0; side--) {
		const struct view *view = views[side];
		AUTO_FREE u32 *stacks = copy_stacks(profile, view->profile);

		for (size_t i = 0; i < view->groups.count; i++) {
			const struct view_group *group = &view->groups.items[i];

			if (!group->cell_count)
				continue;

			AUTO_FREE char *label = merges_groups ? NULL : group_label(view, group);
			u32 first = add_pair(profile, &labels, label ?: NAME_ALL_THREADS);

			add_cells(profile, first + side, group, stacks, count_factors[side]);
		}
	}
	if (!profile->samples.count)
		add_pair(profile, &labels, NAME_ALL_THREADS);

	struct view *joined = view_new(profile, &as_it_is);

	if (!joined)
		return NULL;
	joined->options = views[1]->options;
	joined->timed = views[1]->timed;
	free(TAKE_PTR(joined->freeing));
	free(TAKE_PTR(joined->reduction));
	for (int side = 0; side < 2; side++) {
		add_notice(&joined->mismatch, side, views[side]->mismatch);
		add_notice(&joined->freeing, side, views[side]->freeing);
		add_notice(&joined->reduction, side, views[side]->reduction);
	}
	return joined;
}
