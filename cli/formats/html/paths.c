#include "cli/formats/html/paths.h"

#include "cli/view/graph.h"
#include "cli/view/numbering.h"
#include "cli/view/waits.h"

static u32 add_frame(struct paths *paths, const struct view *view, u32 id)
{
	const struct profile_frame *frame = profile_frame(view->profile, id);
	u32 key[] = { pool_intern(&paths->functions, &paths->aliases[frame->function]),
		      view->options->lines ? frame->line : 0 };
	u32 added = pool_intern(&paths->frames, key);

	((struct path_frame *)pool_at(&paths->frames, added))->origin = id;
	return added;
}

struct paths paths_make(const struct view *view, const id_list *more_stacks)
{
	const struct profile *profile = view->profile;
	AUTO_NUMBERING struct numbering used =
		numbering_make_with(view, NUMBER_NO_FRAMES, more_stacks);
	AUTO_FREE u32 *owners = stack_owners(profile);
	AUTO_FREE u32 *frames = xcalloc(profile->frames.count, sizeof(u32));
	struct paths paths = {
		.functions = POOL_OF(u32),
		.frames = POOL_KEYED(struct path_frame, origin),
		.nodes = POOL_KEYED(struct path_node, owner),
		.aliases = view->options->merges_same_names ? aliases_by_label(profile)
							    : function_aliases(profile),
		.of_stacks = xcalloc(profile->stacks.count, sizeof(u32)),
	};

	for (u32 id = 0; id < profile->frames.count; id++)
		if (used.frames[id])
			frames[id] = add_frame(&paths, view, id);
	pool_intern(&paths.nodes, &(struct path_node){ .frame = POOL_NONE });
	for (u32 id = 1; id < profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(profile, id);

		if (!used.stacks[id])
			continue;
		paths.of_stacks[id] =
			pool_intern(&paths.nodes, (u32[]){ paths.of_stacks[stack->parent],
							   frames[stack->frame] });

		struct path_node *node = pool_at(&paths.nodes, paths.of_stacks[id]);

		node->owner = paths.of_stacks[profile_is_wall(profile) ? owners[id] : id];
	}
	paths.of_stacks[0] = paths.of_stacks[view->no_frames];
	for (u32 i = 0; i < view->counted.count; i++) {
		const struct view_counted *counted = pool_at(&view->counted, i);

		pool_intern(&paths.functions, &paths.aliases[counted->function]);
	}
	return paths;
}

void paths_release(struct paths *paths)
{
	pool_release(&paths->functions);
	pool_release(&paths->frames);
	pool_release(&paths->nodes);
	free(paths->aliases);
	free(paths->of_stacks);
}
