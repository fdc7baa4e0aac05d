#include "cli/view/graph.h"

#include <math.h>
#include <string.h>

#include "cli/view/library.h"
#include "cli/view/names.h"
#include "cli/view/waits.h"
#include "lib/base/text.h"

struct graph_stack {
	u32 call; /* into its innermost frame */
	/* Whether that frame is the stack's first with its function, and with its call. */
	bool first_of_function, first_of_call;
	bool visited;
	struct weight total; /* while the graph is filled */
};

struct identity {
	struct profile_function function;
	u32 first; /* the first function that has it */
	/* Where it has no place: how many places its name has, and the function at the last. */
	u32 places, placed;
};

static struct profile_function without_place(struct profile_function function)
{
	if (!kind_is_script(function.kind))
		function.file = function.line = 0;
	return function;
}

/* Each unit may reach a header by another path, so only its name places inlined code. */
static struct profile_function with_place(const struct profile *profile,
					  struct profile_function function,
					  struct string_pool *files)
{
	const char *file = text_basename(profile_string(profile, function.file));

	if (function.kind == FUNCTION_INLINED)
		function.file = string_pool_intern(files, file, strlen(file));
	return function;
}

u32 *function_aliases(const struct profile *profile)
{
	AUTO_POOL struct pool identities = POOL_KEYED(struct identity, first);
	CLEANUP(string_pool_release) struct string_pool files = {};
	u32 *aliases = xcalloc(profile->functions.count, sizeof(u32));

	for (u32 id = 1; id < profile->functions.count; id++) {
		struct profile_function function = *profile_function(profile, id);
		struct profile_function name = without_place(function);
		struct profile_function key =
			function.line ? with_place(profile, function, &files) : name;
		struct identity *identity = pool_get(&identities, &key);

		aliases[id] = identity->first = identity->first ?: id;
		if (aliases[id] == id && key.line != name.line) {
			identity = pool_get(&identities, &name);
			identity->places++;
			identity->placed = id;
		}
	}
	/* Code that does not say where its function begins belongs to the only one of its name. */
	for (u32 id = 1; id < profile->functions.count; id++) {
		struct profile_function name = without_place(*profile_function(profile, id));
		const struct identity *identity = pool_get(&identities, &name);

		if (identity->places == 1)
			aliases[id] = identity->placed;
	}
	return aliases;
}

u32 *aliases_by_label(const struct profile *profile)
{
	CLEANUP(string_pool_release) struct string_pool labels = {};
	AUTO_FREE u32 *firsts = xcalloc(profile->functions.count, sizeof(u32));
	u32 *aliases = xcalloc(profile->functions.count, sizeof(u32));

	for (u32 id = 1; id < profile->functions.count; id++) {
		AUTO_FREE char *label = function_label(profile, id);
		u32 *first = &firsts[string_pool_intern(&labels, label, strlen(label))];

		*first = *first ?: id;
		aliases[id] = *first;
	}
	return aliases;
}

static struct graph_call *call_into(const struct graph *graph, u32 stack)
{
	return pool_at(&graph->calls, graph->stacks[stack].call);
}

/* Walks the stacks depth first, counting how often each function and call is on the path. */
static void find_recursion(struct graph *graph)
{
	const struct profile *profile = graph->view->profile;
	AUTO_FREE u32 *children = xcalloc(profile->stacks.count, sizeof(u32));
	AUTO_FREE u32 *siblings = xcalloc(profile->stacks.count, sizeof(u32));
	AUTO_FREE u32 *open_functions = xcalloc(profile->functions.count, sizeof(u32));
	AUTO_FREE u32 *open_calls = xcalloc(graph->calls.count, sizeof(u32));

	for (u32 id = 1; id < profile->stacks.count; id++) {
		siblings[id] = children[profile_stack(profile, id)->parent];
		children[profile_stack(profile, id)->parent] = id;
	}
	for (u32 id = 0; id || children[0];) {
		u32 child = children[id];

		if (child) {
			children[id] = siblings[child];
			id = child;
			graph->stacks[id].first_of_function =
				!open_functions[call_into(graph, id)->callee]++;
			graph->stacks[id].first_of_call = !open_calls[graph->stacks[id].call]++;
		} else {
			open_functions[call_into(graph, id)->callee]--;
			open_calls[graph->stacks[id].call]--;
			id = profile_stack(profile, id)->parent;
		}
	}
}

struct graph *graph_new(const struct view *view, u32 *aliases)
{
	const struct profile *profile = view->profile;
	struct graph *graph = xcalloc(1, sizeof(*graph));

	graph->view = view;
	graph->aliases = aliases ?: function_aliases(profile);
	graph->nodes = xcalloc(profile->functions.count, sizeof(*graph->nodes));
	graph->calls = POOL_KEYED(struct graph_call, present);
	graph->stacks = xcalloc(profile->stacks.count, sizeof(*graph->stacks));
	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 parent = profile_stack(profile, id)->parent;
		u32 key[] = { parent ? graph->aliases[stack_function(profile, parent)] : GRAPH_ROOT,
			      graph->aliases[stack_function(profile, id)] };

		graph->stacks[id].call = pool_intern(&graph->calls, key);
	}
	find_recursion(graph);
	graph->counted = xcalloc(profile->functions.count, sizeof(bool));
	for (u32 i = 0; i < view->counted.count; i++) {
		const struct view_counted *counted = pool_at(&view->counted, i);

		graph->counted[graph->aliases[counted->function]] = true;
	}
	return graph;
}

struct graph *graph_for_table(const struct view *view, u32 *aliases)
{
	struct graph *graph = graph_new(view, aliases);

	if (profile_is_wall(view->profile))
		graph->owners = stack_owners(view->profile);
	return graph;
}

struct graph *graph_for_program(const struct view *view)
{
	struct graph *graph = graph_new(view, NULL);

	if (profile_is_wall(view->profile))
		graph->owners = stack_owners_in_program(view->profile);
	return graph;
}

void graph_free(struct graph *graph)
{
	if (!graph)
		return;
	free(graph->aliases);
	free(graph->owners);
	free(graph->counted);
	free(graph->nodes);
	pool_release(&graph->calls);
	free(graph->functions.items);
	free(graph->call_ids.items);
	free(graph->stacks);
	free(graph->visited.items);
	free(graph);
}

static void clear(struct graph *graph)
{
	for (size_t i = 0; i < graph->functions.count; i++)
		graph->nodes[graph->functions.items[i]] = (struct graph_node){};
	for (size_t i = 0; i < graph->call_ids.count; i++) {
		struct graph_call *call = pool_at(&graph->calls, graph->call_ids.items[i]);

		*call = (struct graph_call){ .caller = call->caller, .callee = call->callee };
	}
	graph->functions.count = graph->call_ids.count = 0;
	graph->total = (struct weight){};
}

/* Lists the stacks on the cell's path that are new, each after its parent. */
static void add_cell(struct graph *graph, const struct view_cell *cell)
{
	u32 leaf = cell->stack ?: graph->view->no_frames;
	struct graph_call *own = call_into(graph, graph->owners ? graph->owners[leaf] : leaf);
	id_list *visited = &graph->visited;
	size_t first = visited->count;

	weight_add(&graph->total, cell->weight);
	weight_add(&graph->stacks[leaf].total, cell->weight);
	weight_add(&own->self, cell->weight);
	weight_add(&graph->nodes[own->callee].self, cell->weight);
	if (graph->owners && stack_state(graph->view->profile, leaf) != STATE_RUNNING)
		weight_add(&graph->nodes[own->callee].waiting, cell->weight);
	for (u32 id = leaf; id && !graph->stacks[id].visited;
	     id = profile_stack(graph->view->profile, id)->parent) {
		graph->stacks[id].visited = true;
		VECTOR_PUSH(visited, id);
	}
	ids_reverse(visited, first);
}

static void settle_stack(struct graph *graph, u32 id)
{
	u32 parent = profile_stack(graph->view->profile, id)->parent;
	struct graph_stack *stack = &graph->stacks[id];
	struct graph_call *call = call_into(graph, id);
	struct graph_node *node = &graph->nodes[call->callee];

	if (!node->present)
		VECTOR_PUSH(&graph->functions, call->callee);
	if (!call->present)
		VECTOR_PUSH(&graph->call_ids, stack->call);
	node->present = call->present = true;
	if (stack->first_of_call)
		weight_add(&call->total, stack->total);
	if (stack->first_of_function) {
		weight_add(&node->total, stack->total);
		weight_add(&call->entered, stack->total);
	}
	if (parent)
		weight_add(&graph->stacks[parent].total, stack->total);
	stack->total = (struct weight){};
	stack->visited = false;
}

static void add_cut(struct graph *graph, const struct view_cut *cut)
{
	u32 function = graph->aliases[cut->function];
	struct graph_node *node = &graph->nodes[function];

	if (!node->present)
		VECTOR_PUSH(&graph->functions, function);
	node->present = true;
	weight_add(&node->total, cut->weight);
}

void graph_fill(struct graph *graph, const struct view_group *groups, size_t count)
{
	clear(graph);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < groups[i].cell_count; j++)
			add_cell(graph, &groups[i].cells[j]);
	while (graph->visited.count)
		settle_stack(graph, graph->visited.items[--graph->visited.count]);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < groups[i].cut_count; j++)
			add_cut(graph, &groups[i].cuts[j]);
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < groups[i].call_count; j++) {
			const struct view_calls *calls = &groups[i].calls[j];
			struct graph_node *node = &graph->nodes[graph->aliases[calls->function]];

			node->calls += node->present ? calls->count : 0;
		}
	}
}

void graph_split_calls(struct graph *graph)
{
	/* What is left to give to a function's remaining callers. */
	struct rest {
		u32 function, callers;
		double cost, calls;
	};
	AUTO_POOL struct pool rests = POOL_KEYED(struct rest, callers);

	for (size_t i = 0; i < graph->call_ids.count; i++) {
		const struct graph_call *call = graph_call(graph, i);

		if (!graph->counted[call->callee])
			continue;

		struct rest *rest = pool_get(&rests, &call->callee);

		rest->callers++;
		rest->cost += view_cost(graph->view, call->total);
		rest->calls = graph->nodes[call->callee].calls;
	}
	for (size_t i = 0; i < graph->call_ids.count; i++) {
		struct graph_call *call = pool_at(&graph->calls, graph->call_ids.items[i]);

		if (!graph->counted[call->callee])
			continue;

		struct rest *rest = pool_get(&rests, &call->callee);
		double cost = view_cost(graph->view, call->total);
		double spare = MAX(rest->calls - rest->callers, 0);
		double share = rest->callers > 1 && rest->cost > cost ? cost / rest->cost : 1;

		call->calls = MIN(1 + round(spare * share), rest->calls);
		rest->calls -= call->calls;
		rest->cost -= cost;
		rest->callers--;
	}
}

struct order {
	const struct graph *graph;
	bool by_total, by_calls;
};

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct order *order = context;
	const struct view *view = order->graph->view;
	u32 i = *(const u32 *)left, j = *(const u32 *)right;
	const struct graph_node *a = &order->graph->nodes[i], *b = &order->graph->nodes[j];
	int self = COMPARE(view_cost(view, b->self), view_cost(view, a->self));
	int total = COMPARE(view_cost(view, b->total), view_cost(view, a->total));

	if (order->by_calls && order->graph->counted[i] != order->graph->counted[j])
		return order->graph->counted[i] ? -1 : 1;
	if (order->by_calls && a->calls != b->calls)
		return COMPARE(b->calls, a->calls);
	if (self || total)
		return order->by_total ? total ?: self : self ?: total;
	return strcmp(profile_string(view->profile, profile_function(view->profile, i)->name),
		      profile_string(view->profile, profile_function(view->profile, j)->name))
		       ?: COMPARE(i, j);
}

static void sort_functions(struct graph *graph, struct order order)
{
	if (graph->functions.count)
		qsort_r(graph->functions.items, graph->functions.count, sizeof(u32),
			compare_functions, &order);
}

void graph_sort(struct graph *graph, bool by_total)
{
	sort_functions(graph, (struct order){ .graph = graph, .by_total = by_total });
}

u32 graph_hottest(const struct graph *graph)
{
	struct order order = { .graph = graph };
	const u32 *hottest = graph->functions.items;

	for (size_t i = 1; i < graph->functions.count; i++)
		if (compare_functions(&graph->functions.items[i], hottest, &order) < 0)
			hottest = &graph->functions.items[i];
	return *hottest;
}

void graph_sort_by_calls(struct graph *graph)
{
	sort_functions(graph, (struct order){ .graph = graph, .by_calls = true });
}
