/* The call graph of some groups: a node per function. Recursion counts once for each sample. */
#pragma once

#include "cli/view/view.h"

/* The caller of the outermost frames. */
#define GRAPH_ROOT POOL_NONE

struct graph_node {
	struct weight self, total;
	struct weight waiting; /* the part of `self` */
	double calls;	       /* if it was counted */
	bool present;
};

struct graph_call {
	u32 caller, callee; /* functions */
	bool present;
	struct weight total; /* the samples with this call in their stack */
	struct weight self;  /* those that end in it */
	/* Those in which it is the outermost call of the callee. They add up to the callee's total.
	 */
	struct weight entered;
	double calls; /* see graph_split_calls() */
};

struct graph {
	const struct view *view;
	u32 *aliases;  /* for each function, the one that stands for it */
	u32 *owners;   /* for each stack, the one that has its own time; NULL for itself */
	bool *counted; /* by function */
	struct graph_node *nodes; /* by function */
	struct pool calls;
	id_list functions, call_ids; /* the nodes and calls that are present */
	struct weight total;
	struct graph_stack *stacks;
	id_list visited;
};

/*
 * For each function the one that stands for it, to be freed. They differ where --lines has found
 * the code of one function in several source files. Namesakes that begin at different lines, such
 * as overloads and static functions, stay apart.
 */
u32 *function_aliases(const struct profile *profile);

/* The same where all functions with one label are one, whatever their modules. */
u32 *aliases_by_label(const struct profile *profile);

/* An empty graph, which takes over `aliases`. With NULL it uses function_aliases(). */
struct graph *graph_new(const struct view *view, u32 *aliases);

/* The same for a table, where a wait is the own time of the function that waited. */
struct graph *graph_for_table(const struct view *view, u32 *aliases);

/* The same, where that is the last function of the program, outside the C library. */
struct graph *graph_for_program(const struct view *view);

/* Frees a graph, or NULL. */
void graph_free(struct graph *graph);
DEFINE_CLEANUP(struct graph, graph_free)

/* Makes it the graph of these groups together, in time that depends on them alone. */
void graph_fill(struct graph *graph, const struct view_group *groups, size_t count);

/* Orders `functions`, the costliest first, by their own time or by their total. */
void graph_sort(struct graph *graph, bool by_total);

/* The same, with the most often called first. */
void graph_sort_by_calls(struct graph *graph);

/* The function that would be first by its own time; the graph must have one. */
u32 graph_hottest(const struct graph *graph);

/*
 * Probes do not see the caller. This splits each counted function's calls among its sampled
 * callers: one for each while they last, and the rest by time, in whole numbers that add up.
 */
void graph_split_calls(struct graph *graph);

/* The i-th of the calls that are present. */
static inline const struct graph_call *graph_call(const struct graph *graph, size_t i)
{
	return pool_at(&graph->calls, graph->call_ids.items[i]);
}
