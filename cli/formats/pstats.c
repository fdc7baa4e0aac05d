/*
 * What Python's pstats loads: in marshal's encoding, a dictionary from (file, line, name) to
 * (primitive calls, calls, own seconds, total seconds, callers). Samples stand in for the calls of
 * a function that was not counted.
 */
#include <errno.h>
#include <endian.h>
#include <string.h>

#include "cli/formats/formats.h"
#include "cli/print/label.h"
#include "cli/print/number.h"
#include "cli/view/graph.h"
#include "cli/view/names.h"

#define MARSHAL_DIGIT_BITS 15

struct key {
	u32 file, line, name; /* the strings are the writer's */
	u32 function;	      /* the first with this key */
};

struct writer {
	FILE *out;
	struct string_pool strings;
	struct pool keys;
	u32 *key_ids; /* by function */
};

static void put_fixed(FILE *out, u64 value, size_t size)
{
	value = htole64(value);
	fwrite(&value, 1, size, out);
}

static void put_integer(FILE *out, u64 value)
{
	u32 digits = 0;

	for (u64 rest = value; rest; rest >>= MARSHAL_DIGIT_BITS)
		digits++;
	putc('l', out);
	put_fixed(out, digits, 4);
	for (; value; value >>= MARSHAL_DIGIT_BITS)
		put_fixed(out, value & ((1 << MARSHAL_DIGIT_BITS) - 1), 2);
}

static void put_seconds(FILE *out, double ns)
{
	double seconds = ns / NS_PER_SEC;
	u64 bits;

	memcpy(&bits, &seconds, sizeof(bits));
	putc('g', out);
	put_fixed(out, bits, 8);
}

static void put_string(FILE *out, const char *text)
{
	putc('u', out);
	put_fixed(out, strlen(text), 4);
	fputs(text, out);
}

static void begin_tuple(FILE *out, u32 size)
{
	putc('(', out);
	put_fixed(out, size, 4);
}

static void put_key(const struct writer *writer, u32 function)
{
	const struct key *key = pool_at(&writer->keys, writer->key_ids[function]);

	begin_tuple(writer->out, 3);
	put_string(writer->out, writer->strings.strings.items[key->file]);
	put_integer(writer->out, key->line);
	put_string(writer->out, writer->strings.strings.items[key->name]);
}

static void put_figures(FILE *out, double calls, struct weight self, struct weight total)
{
	put_integer(out, number_round(calls));
	put_integer(out, number_round(calls));
	put_seconds(out, self.ns);
	put_seconds(out, total.ns);
}

/* pstats prints names as they are. */
static u32 add_text(struct writer *writer, const char *raw)
{
	AUTO_FREE char *text = label_printable(raw);

	return string_pool_intern(&writer->strings, text, strlen(text));
}

/* A dictionary keeps one entry for a key, so functions with the same key must become one. */
static u32 *make_keys(struct writer *writer, const struct profile *profile)
{
	u32 *aliases = function_aliases(profile);

	for (u32 id = 0; id < profile->functions.count; id++) {
		const struct profile_function *function = profile_function(profile, aliases[id]);
		u32 file = function->file ?: profile_module(profile, function->module)->path;
		/* cProfile has a method without its class. */
		AUTO_FREE char *name =
			function->kind == FUNCTION_PYTHON
				? function_bare_name(profile, aliases[id])
				: xasprintf(
					  "%s%s",
					  name_or_unnamed(profile_string(profile, function->name)),
					  kind_suffix(function->kind));
		/* "~" is what pstats has for a function without a file. */
		struct key wanted = { .file = add_text(writer,
						       file ? profile_string(profile, file) : "~"),
				      .line = function->line,
				      .name = add_text(writer, name) };
		u32 known = writer->keys.count;

		writer->key_ids[id] = pool_intern(&writer->keys, &wanted);

		struct key *key = pool_at(&writer->keys, writer->key_ids[id]);

		if (writer->key_ids[id] == known)
			key->function = id;
		aliases[id] = key->function;
	}
	return aliases;
}

static int compare_callees(const void *left, const void *right, void *calls)
{
	const struct graph_call *a = pool_at(calls, *(const u32 *)left);
	const struct graph_call *b = pool_at(calls, *(const u32 *)right);

	return COMPARE(a->callee, b->callee) ?: COMPARE(a->caller, b->caller);
}

/* Every function is the callee of some call, if only of one from the root. */
static void put_functions(const struct writer *writer, struct graph *graph)
{
	graph_split_calls(graph);
	qsort_r(graph->call_ids.items, graph->call_ids.count, sizeof(u32), compare_callees,
		&graph->calls);
	for (size_t i = 0; i < graph->call_ids.count;) {
		u32 callee = graph_call(graph, i)->callee;
		const struct graph_node *node = &graph->nodes[callee];
		bool counted = graph->counted[callee];

		put_key(writer, callee);
		begin_tuple(writer->out, 5);
		put_figures(writer->out, counted ? node->calls : node->total.count, node->self,
			    node->total);
		putc('{', writer->out);
		for (; i < graph->call_ids.count && graph_call(graph, i)->callee == callee; i++) {
			const struct graph_call *call = graph_call(graph, i);

			if (call->caller == GRAPH_ROOT)
				continue;
			put_key(writer, call->caller);
			begin_tuple(writer->out, 4);
			put_figures(writer->out, counted ? call->calls : call->total.count,
				    call->self, call->total);
		}
		putc('0', writer->out);
	}
}

static void write_pstats(struct export_job *job)
{
	const struct profile *profile = job->view->profile;
	struct writer writer = {
		.keys = POOL_KEYED(struct key, function),
		.key_ids = xcalloc(profile->functions.count, sizeof(u32)),
	};
	CLEANUP(graph_freep)
	struct graph *graph = graph_new(job->view, make_keys(&writer, profile));
	/* pstats refuses a file without any function. */
	const struct view_group nothing = { .cells = &(struct view_cell){}, .cell_count = 1 };

	while (export_next_file(job)) {
		writer.out = job->out;
		graph_fill(graph, job->groups, job->group_count);
		if (!graph->functions.count)
			graph_fill(graph, &nothing, 1);
		putc('{', writer.out);
		put_functions(&writer, graph);
		putc('0', writer.out);
	}
	string_pool_release(&writer.strings);
	pool_release(&writer.keys);
	free(writer.key_ids);
}

static int check_pstats(const struct view *view)
{
	if (!profile_is_memory(view->profile))
		return 0;
	return log_error(
		-ENODATA,
		"--pstats can hold only seconds, and the input measures bytes of memory; use --pprof, --callgrind or --speedscope");
}

const struct format format_pstats = {
	.name = "pstats",
	.extension = "pstats",
	.flags = FORMAT_BINARY | FORMAT_NEEDS_NS | FORMAT_WHOLE_COUNTS | FORMAT_CALLS |
		 FORMAT_WAITS_IN_CALLERS,
	.check = check_pstats,
	.write = write_pstats,
};
