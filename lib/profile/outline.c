#include "lib/profile/outline.h"

#include "lib/profile/library.h"

struct sort {
	u32 module, kind, flags, marker, is_library;
	u32 seen_in; /* the latest walk */
};

struct node {
	u32 parent, frame;
	u32 stack;
};

struct outliner outliner_new(struct profile *profile)
{
	return (struct outliner){
		.profile = profile,
		.sorts = POOL_KEYED(struct sort, seen_in),
		.nodes = POOL_KEYED(struct node, stack),
	};
}

void outliner_release(struct outliner *outliner)
{
	free(outliner->by_stack.items);
	free(outliner->run_starts.items);
	free(outliner->function_sorts.items);
	free(outliner->places.items);
	free(outliner->kept.items);
	pool_release(&outliner->sorts);
	pool_release(&outliner->nodes);
}

static u32 sort_at(const struct outliner *outliner, u32 stack)
{
	return outliner->places.items[profile_stack(outliner->profile, stack)->frame].sort;
}

/* Goes through what the profile has gained in the order of its ids, which is cheap. */
static void catch_up(struct outliner *outliner)
{
	const struct profile *profile = outliner->profile;

	for (u32 id = outliner->function_sorts.count; id < profile->functions.count; id++) {
		const struct profile_function *function = profile_function(profile, id);
		struct sort sort = { function->module,
				     function->kind,
				     function->flags,
				     function->kind == FUNCTION_MARKER ? function->name : 0,
				     function_is_library(profile, id),
				     0 };

		VECTOR_PUSH(&outliner->function_sorts, pool_intern(&outliner->sorts, &sort));
	}
	for (u32 id = outliner->places.count; id < profile->frames.count; id++)
		VECTOR_PUSH(&outliner->places,
			    (struct outline_place){
				    outliner->function_sorts
					    .items[profile_frame(profile, id)->function],
				    0 });
	for (u32 id = outliner->by_stack.count; id < profile->stacks.count; id++) {
		u32 parent = profile_stack(profile, id)->parent;
		u32 start = parent && sort_at(outliner, parent) == sort_at(outliner, id)
				    ? outliner->run_starts.items[parent]
				    : id;

		VECTOR_PUSH(&outliner->run_starts, start);
		VECTOR_PUSH(&outliner->by_stack, 0);
	}
}

static void keep(struct outliner *outliner, u32 stack)
{
	struct profile *profile = outliner->profile;
	u32 id = profile_stack(profile, stack)->frame, *plain = &outliner->places.items[id].frame;

	if (!*plain) {
		u32 function = profile_frame(profile, id)->function;
		/* To a user who may not read its module, the address is all that a frame has. */
		bool is_private =
			profile_module(profile, profile_function(profile, function)->module)
				->flags &
			MODULE_PRIVATE;

		*plain = is_private ? id
				    : profile_add_frame(profile, &(struct profile_frame){
									 .function = function });
	}
	VECTOR_PUSH(&outliner->kept, *plain);
}

static void choose_frames(struct outliner *outliner, u32 stack)
{
	u32 callee = 0; /* if it is not kept */
	bool has_own = false;

	outliner->walks++;
	while (stack) {
		struct sort *sort = pool_at(&outliner->sorts, sort_at(outliner, stack));
		bool is_new = sort->seen_in != outliner->walks;
		u32 start = outliner->run_starts.items[stack];

		if (callee && !has_own && !sort->is_library)
			keep(outliner, callee);
		if (is_new)
			keep(outliner, stack);
		sort->seen_in = outliner->walks;
		has_own |= !sort->is_library;
		callee = is_new && start == stack ? 0 : start;
		stack = profile_stack(outliner->profile, start)->parent;
	}
}

u32 outline_of(struct outliner *outliner, u32 stack)
{
	if (stack >= outliner->by_stack.count)
		catch_up(outliner);

	u32 *known = &outliner->by_stack.items[stack];

	if (!*known)
		choose_frames(outliner, stack);
	/* The profile may be one that does not look its stacks up. */
	while (outliner->kept.count) {
		struct node *node =
			pool_get(&outliner->nodes,
				 (u32[]){ *known, outliner->kept.items[--outliner->kept.count] });

		*known = node->stack =
			node->stack
				?: profile_add_stack(outliner->profile, node->parent, node->frame);
	}
	return *known;
}
