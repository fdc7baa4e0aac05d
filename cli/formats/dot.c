/* A call graph for Graphviz: one connected graph for each group, under a node that names it. */
#include <math.h>

#include "cli/formats/formats.h"
#include "cli/print/dot.h"
#include "cli/print/number.h"
#include "cli/view/graph.h"
#include "cli/view/names.h"

/* A call is drawn down to this part of the threshold for functions. */
#define CALL_THRESHOLD_RATIO 0.2

struct writer {
	FILE *out;
	const struct view *view;
	struct graph *graph;
	double threshold;
	size_t group;
	/* Disjoint sets of what is connected so far, by function. The last is the group's node. */
	u32 *sets;
};

static double share(const struct writer *writer, struct weight weight)
{
	return view_share(writer->view, weight, writer->graph->total);
}

static bool is_drawn(const struct writer *writer, u32 function)
{
	return function == GRAPH_ROOT ||
	       share(writer, writer->graph->nodes[function].total) >= writer->threshold;
}

static u32 node_number(const struct writer *writer, u32 function)
{
	return function == GRAPH_ROOT ? writer->view->profile->functions.count : function;
}

static u32 find_set(struct writer *writer, u32 function)
{
	u32 *sets = writer->sets, at = node_number(writer, function);

	while (sets[at] != at)
		at = sets[at] = sets[sets[at]];
	return at;
}

static void put_function(struct writer *writer, u32 function)
{
	const struct profile *profile = writer->view->profile;
	const struct graph_node *node = &writer->graph->nodes[function];
	AUTO_FREE char *label = function_label(profile, function);
	double heat = sqrt(share(writer, node->self));

	writer->sets[function] = function;
	fprintf(writer->out, "\tg%zu_%u [label=\"", writer->group, function);
	dot_put_line(writer->out, label);
	if (*module_name(profile, function))
		dot_put_line(writer->out, module_name(profile, function));
	fprintf(writer->out, "self %s, total %s\", fillcolor=\"0.05 %.2f 1\", fontsize=%.0f];\n",
		number_percent(share(writer, node->self), 1).text,
		number_percent(share(writer, node->total), 1).text, 0.03 + 0.7 * heat,
		10 + 10 * heat);
}

static void put_call(struct writer *writer, u32 caller, u32 callee, const struct weight *weight)
{
	u32 set = find_set(writer, caller);

	writer->sets[find_set(writer, callee)] = set;
	fprintf(writer->out, "\tg%zu_%u -> g%zu_%u ", writer->group, node_number(writer, caller),
		writer->group, callee);
	if (weight)
		fprintf(writer->out, "[label=\" %s\", penwidth=%.1f, weight=%.0f];\n",
			view_amount(writer->view, *weight).text, 0.6 + 4 * share(writer, *weight),
			1 + 99 * share(writer, *weight));
	else
		fputs("[style=dashed];\n", writer->out);
}

static void put_group(struct writer *writer, const struct view_group *group)
{
	const struct view *view = writer->view;
	struct graph *graph = writer->graph;
	AUTO_FREE char *label = group_label(view, group);
	u32 root = node_number(writer, GRAPH_ROOT);

	graph_fill(graph, group, 1);
	graph_sort(graph, true);
	writer->sets[root] = root;
	fprintf(writer->out, "\tg%zu_%u [label=\"", writer->group, root);
	dot_put_line(writer->out, label);
	fprintf(writer->out, "%s%s, %s of all\", fillcolor=\"#dbe7f5\", fontsize=14];\n",
		view_amount(view, group->total).text, view->timed ? "" : " samples",
		number_percent(view_cost(view, group->total), view_cost(view, view->total)).text);

	for (size_t i = 0; i < graph->functions.count; i++)
		if (is_drawn(writer, graph->functions.items[i]))
			put_function(writer, graph->functions.items[i]);
	for (size_t i = 0; i < graph->call_ids.count; i++) {
		const struct graph_call *call = graph_call(graph, i);

		if (is_drawn(writer, call->caller) && is_drawn(writer, call->callee) &&
		    share(writer, call->total) >= writer->threshold * CALL_THRESHOLD_RATIO)
			put_call(writer, call->caller, call->callee, &call->total);
	}
	/* What is called only through functions that were left out hangs on a dashed line. */
	for (size_t i = 0; i < graph->functions.count; i++) {
		u32 function = graph->functions.items[i];

		if (is_drawn(writer, function) &&
		    find_set(writer, function) != find_set(writer, GRAPH_ROOT))
			put_call(writer, GRAPH_ROOT, function, NULL);
	}
}

static void write_dot(struct export_job *job)
{
	struct writer writer = {
		.view = job->view,
		.graph = graph_new(job->view, NULL),
		.threshold = job->min_percent / 100,
		.sets = xcalloc(job->view->profile->functions.count + 1, sizeof(u32)),
	};

	while (export_next_file(job)) {
		writer.out = job->out;
		dot_begin(writer.out, "profile");
		for (writer.group = 0; writer.group < job->group_count; writer.group++)
			if (job->groups[writer.group].cell_count)
				put_group(&writer, &job->groups[writer.group]);
		fputs("}\n", writer.out);
	}
	graph_free(writer.graph);
	free(writer.sets);
}

const struct format format_dot = {
	.name = "dot",
	.extension = "dot",
	.flags = FORMAT_NORMALIZE | FORMAT_PRUNE,
	.write = write_dot,
};
