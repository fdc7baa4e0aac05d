#include "lib/profile/outline.h"

#include <string.h>

#include "lib/profile/library.h"

struct sort {
	u32 module, kind, flags, marker, is_library;
	u32 seen_in; /* the latest walk */
};

/* A frame without its address and line. */
struct place {
	u32 frame;
	u32 sort;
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
		.places = POOL_KEYED(struct place, sort),
		.nodes = POOL_KEYED(struct node, stack),
	};
}

void outliner_release(struct outliner *outliner)
{
	free(outliner->by_stack.items);
	free(outliner->by_frame.items);
	free(outliner->kept.items);
	pool_release(&outliner->sorts);
	pool_release(&outliner->places);
	pool_release(&outliner->nodes);
}

static u32 add_place(struct outliner *outliner, u32 id)
{
	struct profile *profile = outliner->profile;
	struct profile_frame frame = *profile_frame(profile, id);
	const struct profile_function *function = profile_function(profile, frame.function);
	struct sort sort = { function->module,
			     function->kind,
			     function->flags,
			     function->kind == FUNCTION_MARKER ? function->name : 0,
			     function_is_library(profile, frame.function),
			     0 };

	/* To a user who may not read its module, the address is all that a frame has. */
	if (!(profile_module(profile, function->module)->flags & MODULE_PRIVATE))
		id = profile_add_frame(profile,
				       &(struct profile_frame){ .function = frame.function });

	u32 number = pool_intern(&outliner->places, &id);

	((struct place *)pool_at(&outliner->places, number))->sort =
		pool_intern(&outliner->sorts, &sort);
	return number;
}

static inline u32 *slot_of(id_list *list, u32 id, u32 count)
{
	if (id >= list->count) {
		list->items = grow_array(list->items, &list->capacity, count, sizeof(u32));
		memset(list->items + list->count, 0, (list->capacity - list->count) * sizeof(u32));
		list->count = list->capacity;
	}
	return &list->items[id];
}

static const struct place *place_of(struct outliner *outliner, u32 frame)
{
	u32 *slot = slot_of(&outliner->by_frame, frame, outliner->profile->frames.count);

	if (!*slot)
		*slot = add_place(outliner, frame) + 1;
	return pool_at(&outliner->places, *slot - 1);
}

static void choose_frames(struct outliner *outliner, u32 stack)
{
	u32 callee = 0; /* if it is not kept */
	bool has_own = false;

	outliner->walks++;
	for (; stack; stack = profile_stack(outliner->profile, stack)->parent) {
		const struct place *place =
			place_of(outliner, profile_stack(outliner->profile, stack)->frame);
		struct sort *sort = pool_at(&outliner->sorts, place->sort);
		bool is_new = sort->seen_in != outliner->walks;

		if (callee && !has_own && !sort->is_library)
			VECTOR_PUSH(&outliner->kept, callee);
		if (is_new)
			VECTOR_PUSH(&outliner->kept, place->frame);
		sort->seen_in = outliner->walks;
		has_own |= !sort->is_library;
		callee = is_new ? 0 : place->frame;
	}
}

u32 outline_of(struct outliner *outliner, u32 stack)
{
	u32 *known = slot_of(&outliner->by_stack, stack, outliner->profile->stacks.count);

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
