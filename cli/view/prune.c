#include "cli/view/prune.h"

#include <string.h>

#include "cli/view/calls.h"
#include "cli/view/filter.h"
#include "cli/view/names.h"
#include "lib/profile/library.h"
#include "lib/profile/references.h"

/* A positive float's high bits order it, to within 1%. */
#define RANK_SHIFT 16
#define RANKS (1U << (32 - RANK_SHIFT))

struct frame_sort {
	u32 module, kind, flags;
	u32 marker; /* its name */
	u32 is_focus, is_probe, is_library;
	u32 seen_in; /* the latest walk */
};

struct shortened {
	u32 stack, is_pruned;
	u32 result; /* plus one */
};

struct pruner {
	struct profile *profile;
	u32 marker; /* the frame */
	struct pool sorts;
	u32 *frame_sorts;
	u32 walks;
	id_list outline; /* frames, the innermost first */
	struct pool shortened;

	/* By stack. */
	float *weights;
	bool *in_tree;
	id_list tree; /* each node after its parent */
	size_t *ranked;
	u32 lowest_rank; /* that is kept */
};

struct pruner *pruner_new(struct profile *profile, const struct view_options *options)
{
	struct pruner *pruner = xcalloc(1, sizeof(*pruner));

	pruner->profile = profile;
	pruner->marker = profile_add_marker(profile, MARKER_PRUNED);
	pruner->sorts = POOL_KEYED(struct frame_sort, seen_in);
	pruner->shortened = POOL_KEYED(struct shortened, result);
	pruner->frame_sorts = xcalloc(profile->frames.count, sizeof(u32));
	pruner->weights = xcalloc(profile->stacks.count, sizeof(float));
	pruner->in_tree = xcalloc(profile->stacks.count, sizeof(bool));
	pruner->ranked = xcalloc(RANKS, sizeof(size_t));

	AUTO_FREE u32 *sorts = xcalloc(profile->functions.count, sizeof(u32));

	for (u32 id = 0; id < profile->functions.count; id++) {
		const struct profile_function *function = profile_function(profile, id);
		struct frame_sort sort = {
			.module = function->module,
			.kind = function->kind,
			.flags = function->flags,
			.marker = function->kind == FUNCTION_MARKER ? function->name : 0,
			.is_focus = function_matches_any(profile, id, &options->focus),
			.is_probe = function_serves_probe(profile, id),
			.is_library = function_is_library(profile, id),
		};

		sorts[id] = pool_intern(&pruner->sorts, &sort);
	}
	for (u32 id = 0; id < profile->frames.count; id++)
		pruner->frame_sorts[id] = sorts[profile_frame(profile, id)->function];
	return pruner;
}

void pruner_free(struct pruner *pruner)
{
	if (!pruner)
		return;
	pool_release(&pruner->sorts);
	pool_release(&pruner->shortened);
	free(pruner->frame_sorts);
	free(pruner->outline.items);
	free(pruner->weights);
	free(pruner->in_tree);
	free(pruner->tree.items);
	free(pruner->ranked);
	free(pruner);
}

void pruner_weigh(struct pruner *pruner, u32 stack, double weight)
{
	id_list *tree = &pruner->tree;
	size_t first = tree->count;

	pruner->weights[stack] += (float)weight;
	for (; stack && !pruner->in_tree[stack];
	     stack = profile_stack(pruner->profile, stack)->parent) {
		pruner->in_tree[stack] = true;
		VECTOR_PUSH(tree, stack);
	}
	ids_reverse(tree, first);
}

/* It never rises from a node to its child. Where all stacks are as rare, their roots stay. */
static u32 rank_of(const struct pruner *pruner, u32 stack)
{
	float score = pruner->weights[stack] / (float)profile_stack(pruner->profile, stack)->depth;
	u32 bits;

	memcpy(&bits, &score, sizeof(bits));
	return bits >> RANK_SHIFT;
}

size_t pruner_end_tree(struct pruner *pruner, bool rank)
{
	for (size_t i = pruner->tree.count; i--;) {
		u32 stack = pruner->tree.items[i];

		pruner->weights[profile_stack(pruner->profile, stack)->parent] +=
			pruner->weights[stack];
		pruner->ranked[rank_of(pruner, stack)] += rank;
	}
	return pruner->tree.count;
}

void pruner_clear_tree(struct pruner *pruner)
{
	while (pruner->tree.count) {
		u32 stack = pruner->tree.items[--pruner->tree.count];

		pruner->weights[stack] = 0;
		pruner->in_tree[stack] = false;
	}
	pool_release(&pruner->shortened);
}

void pruner_keep(struct pruner *pruner, size_t nodes)
{
	for (pruner->lowest_rank = RANKS;
	     pruner->lowest_rank && pruner->ranked[pruner->lowest_rank - 1] <= nodes;)
		nodes -= pruner->ranked[--pruner->lowest_rank];
}

/* Whether it can have a sample's own time, whatever --user-only and --interpreter take out. */
static bool always_shows(const struct profile *profile, const struct frame_sort *sort)
{
	return sort->kind != FUNCTION_KERNEL && sort->kind != FUNCTION_MARKER &&
	       !(profile_module(profile, sort->module)->flags & MODULE_INTERPRETER);
}

static u32 shorten(struct pruner *pruner, u32 stack, bool prunes)
{
	struct profile *profile = pruner->profile;
	bool shows = false, left_out = false;
	u32 at = stack;

	if (!stack || (prunes && rank_of(pruner, stack) >= pruner->lowest_rank))
		return stack;
	pruner->walks++;
	/* The marker must not end up innermost, so the outline has a frame that always shows. */
	for (; at && !(prunes && shows && rank_of(pruner, at) >= pruner->lowest_rank);
	     at = profile_stack(profile, at)->parent) {
		u32 frame = profile_stack(profile, at)->frame;
		struct frame_sort *sort = pool_at(&pruner->sorts, pruner->frame_sorts[frame]);

		if (sort->seen_in == pruner->walks || frame == pruner->marker) {
			left_out = true;
			continue;
		}
		sort->seen_in = pruner->walks;
		shows |= always_shows(profile, sort);
		VECTOR_PUSH(&pruner->outline, frame);
	}
	if (prunes && left_out && profile_stack(profile, at)->frame != pruner->marker)
		at = profile_add_stack(profile, at, pruner->marker);
	while (pruner->outline.count)
		at = profile_add_stack(profile, at, pruner->outline.items[--pruner->outline.count]);
	return at;
}

static u32 shorten_once(struct pruner *pruner, u32 stack, bool prunes)
{
	struct shortened *known = pool_get(&pruner->shortened, (u32[]){ stack, prunes });

	if (!known->result)
		known->result = shorten(pruner, stack, prunes) + 1;
	return known->result - 1;
}

u32 pruner_outline(struct pruner *pruner, u32 stack)
{
	return shorten_once(pruner, stack, false);
}

u32 pruner_prune(struct pruner *pruner, u32 stack)
{
	return shorten_once(pruner, stack, true);
}

void stacks_compact(struct profile *profile)
{
	AUTO_POOL struct pool old = profile->stacks;
	AUTO_FREE u32 *ids = xcalloc(old.count, sizeof(u32));
	const struct profile_stack *stacks = old.items;

	free(TAKE_PTR(old.index.slots));
	profile->stacks = POOL_KEYED(struct profile_stack, depth);
	profile->repeat_stacks = false;
	pool_intern(&profile->stacks, &(struct profile_stack){});
	samples_mark_stacks(profile, ids);
	for (u32 id = old.count - 1; id > 0; id--)
		ids[stacks[id].parent] |= ids[id];
	ids[0] = 0;
	for (u32 id = 1; id < old.count; id++)
		if (ids[id])
			ids[id] = profile_add_stack(profile, ids[stacks[id].parent],
						    stacks[id].frame);
	samples_replace_stacks(profile, ids);
}
