/* Valgrind's callgrind format. A group is a function that calls its outermost frames. */
#include <string.h>

#include "cli/formats/formats.h"
#include "cli/print/label.h"
#include "cli/print/number.h"
#include "cli/view/graph.h"
#include "cli/view/names.h"

#define UNKNOWN "???"

enum name_kind {
	OBJECT,
	SOURCE,
	FUNCTION,
	NAME_KINDS
};

/* Where a function is: a name of each kind, as its id plus one, or 0 until it is needed. */
struct place {
	u32 names[NAME_KINDS];
};

struct writer {
	FILE *out;
	const struct view *view;
	struct graph *graph;
	struct place *places; /* by function */
	struct string_pool names;
	struct pool written; /* the (kind, name) pairs that this file has spelled out */
};

static u32 add_name(struct writer *writer, const char *raw)
{
	AUTO_FREE char *text = label_printable(raw);
	const char *name = text + strspn(text, " ");

	if (!*name)
		name = UNKNOWN;
	return string_pool_intern(&writer->names, name, strlen(name)) + 1;
}

static struct place make_place(struct writer *writer, const char *object, const char *source,
			       const char *function)
{
	struct place place;

	place.names[OBJECT] = add_name(writer, object);
	place.names[SOURCE] = add_name(writer, source);
	place.names[FUNCTION] = add_name(writer, function);
	return place;
}

static const struct place *function_place(struct writer *writer, u32 id)
{
	const struct profile *profile = writer->view->profile;
	const struct profile_function *function = profile_function(profile, id);

	if (!writer->places[id].names[FUNCTION]) {
		AUTO_FREE char *label = function_label(profile, id);

		writer->places[id] = make_place(
			writer,
			profile_string(profile, profile_module(profile, function->module)->path),
			profile_string(profile, function->file), label);
	}
	return &writer->places[id];
}

/* A name always follows its number, so one that begins with "(7)" is not taken for that. */
static void put_place(struct writer *writer, const struct place *place, bool is_callee)
{
	static const char *const keys[][NAME_KINDS] = { { "ob=(", "fl=(", "fn=(" },
							{ "cob=(", "cfi=(", "cfn=(" } };

	for (u32 kind = 0; kind < NAME_KINDS; kind++) {
		u32 name = place->names[kind], known = writer->written.count;

		fputs(keys[is_callee][kind], writer->out);
		fputs(number_plain(name).text, writer->out);
		if (pool_intern(&writer->written, (u32[]){ kind, name }) == known)
			fprintf(writer->out, ") %s\n", writer->names.strings.items[name - 1]);
		else
			fputs(")\n", writer->out);
	}
}

static void put_costs(const struct writer *writer, struct weight weight)
{
	if (writer->view->timed)
		fprintf(writer->out, " %llu", number_round(weight.ns));
	fprintf(writer->out, " %llu\n", number_round(weight.count));
}

static void put_call(struct writer *writer, const struct place *caller, u32 line,
		     const struct graph_call *call)
{
	bool counted = writer->graph->counted[call->callee];
	u64 calls = number_round(counted ? call->calls : call->total.count);

	if (counted && !calls && weight_is_zero(call->total))
		return;
	put_place(writer, caller, false);
	put_place(writer, function_place(writer, call->callee), true);
	/* With no calls, readers would take the cost for the caller's own. */
	fprintf(writer->out, "calls=%llu %u\n%u", MAX(calls, 1),
		profile_function(writer->view->profile, call->callee)->line, line);
	/* Readers add up the calls into a function, so recursion must count only once. */
	put_costs(writer, call->entered);
}

static void put_inner_calls(struct writer *writer)
{
	for (size_t i = 0; i < writer->graph->call_ids.count; i++) {
		const struct graph_call *call = graph_call(writer->graph, i);

		if (call->caller != GRAPH_ROOT)
			put_call(writer, function_place(writer, call->caller),
				 profile_function(writer->view->profile, call->caller)->line, call);
	}
}

static void put_group_calls(struct writer *writer, const struct view_group *group)
{
	AUTO_FREE char *label = group_label(writer->view, group);
	struct place place = make_place(writer, "", "[group]", label);

	graph_fill(writer->graph, group, 1);
	/* Counts add up only if one split gives those of all callers, the group among them. */
	if (writer->view->counted.count) {
		graph_split_calls(writer->graph);
		put_inner_calls(writer);
	}
	for (size_t i = 0; i < writer->graph->call_ids.count; i++)
		if (graph_call(writer->graph, i)->caller == GRAPH_ROOT)
			put_call(writer, &place, 0, graph_call(writer->graph, i));
}

static void put_own_costs(struct writer *writer, const struct export_job *job)
{
	struct own_cost {
		u32 function, line;
		struct weight weight;
	};
	const struct profile *profile = writer->view->profile;
	AUTO_POOL struct pool costs = POOL_KEYED(struct own_cost, weight);

	for (size_t i = 0; i < job->group_count; i++) {
		for (size_t j = 0; j < job->groups[i].cell_count; j++) {
			const struct view_cell *cell = &job->groups[i].cells[j];
			u32 stack = cell->stack ?: writer->view->no_frames;
			const struct profile_frame *frame =
				profile_frame(profile, profile_stack(profile, stack)->frame);
			u32 function = writer->graph->aliases[frame->function];
			bool same_file = profile_function(profile, function)->file ==
					 profile_function(profile, frame->function)->file;
			struct own_cost *cost =
				pool_get(&costs, (u32[]){ function, same_file ? frame->line : 0 });

			weight_add(&cost->weight, cell->weight);
		}
	}
	for (u32 i = 0; i < costs.count; i++) {
		const struct own_cost *cost = pool_at(&costs, i);

		put_place(writer, function_place(writer, cost->function), false);
		fprintf(writer->out, "%u", cost->line);
		put_costs(writer, cost->weight);
	}
}

static void put_file(struct writer *writer, const struct export_job *job)
{
	const struct profile *profile = writer->view->profile;
	AUTO_FREE char *target = label_printable(profile_string(profile, profile->target));
	const char *event = profile_is_memory(profile) ? "Bytes " : "Nanoseconds ";
	struct graph *graph = writer->graph;

	graph_fill(graph, job->groups, job->group_count);
	fprintf(writer->out,
		"# callgrind format\nversion: 1\ncreator: thprof " THPROF_VERSION
		"\ncmd: %s\npositions: line\nevents: %sSamples\nsummary:",
		*target ? target : UNKNOWN, writer->view->timed ? event : "");
	put_costs(writer, graph->total);
	put_own_costs(writer, job);
	if (!writer->view->counted.count)
		put_inner_calls(writer);
	for (size_t i = 0; i < job->group_count; i++)
		put_group_calls(writer, &job->groups[i]);
}

static void write_callgrind(struct export_job *job)
{
	struct writer writer = {
		.view = job->view,
		.graph = graph_new(job->view, NULL),
		.places = xcalloc(job->view->profile->functions.count, sizeof(struct place)),
		.written = POOL_OF(u32[2]),
	};

	while (export_next_file(job)) {
		writer.out = job->out;
		put_file(&writer, job);
		pool_release(&writer.written);
	}
	graph_free(writer.graph);
	free(writer.places);
	string_pool_release(&writer.names);
}

const struct format format_callgrind = {
	.name = "callgrind",
	.extension = "callgrind",
	.flags = FORMAT_WHOLE_COUNTS | FORMAT_CALLS,
	.write = write_callgrind,
};
