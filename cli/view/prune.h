/*
 * Shortens stacks. A stack's outline is the innermost frame of each sort that a filter or a table
 * tells apart: by module, by kind, by whether it has a name, is a library's or matches --focus, and
 * each marker. It passes the same filters as the stack, has the same quality, and ends in the same
 * function.
 */
#pragma once

#include "cli/view/options.h"

struct pruner;

/* A pruner of the stacks that the profile has now. It adds the shortened ones. */
struct pruner *pruner_new(struct profile *profile, const struct view_options *options);

/* Frees it, or NULL. */
void pruner_free(struct pruner *pruner);
DEFINE_CLEANUP(struct pruner, pruner_free)

/* A stack's outline. */
u32 pruner_outline(struct pruner *pruner, u32 stack);

/* Adds a stack to the call tree that is being weighed. */
void pruner_weigh(struct pruner *pruner, u32 stack, double weight);

/* Ends that tree, and enters its nodes into the ranking if asked to. Returns their number. */
size_t pruner_end_tree(struct pruner *pruner, bool rank);

/* Forgets the tree, but not the ranking. */
void pruner_clear_tree(struct pruner *pruner);

/* Decides to keep at most that many of the ranked nodes: the heavy ones, and those near a root. */
void pruner_keep(struct pruner *pruner, size_t nodes);

/* A stack of the ended tree as its kept nodes, MARKER_PRUNED, and the outline of the rest. */
u32 pruner_prune(struct pruner *pruner, u32 stack);

/* Drops the stacks that no sample has and merges equal ones, which changes their ids. */
void stacks_compact(struct profile *profile);
