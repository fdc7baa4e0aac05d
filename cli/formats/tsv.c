/* The call tree, a row per node. */
#include <string.h>

#include "cli/formats/formats.h"
#include "cli/print/label.h"
#include "cli/print/number.h"
#include "cli/view/tree.h"

/* A spreadsheet takes a cell that begins with one of these for a formula, or for a quoted cell. */
static char *spell(const char *name)
{
	AUTO_FREE char *text = label_printable(name);
	char first = text[strspn(text, " ")];

	return first && strchr("=+-@\"", first) ? xasprintf("'%s", text) : TAKE_PTR(text);
}

static char *add_cell(char *at, double value)
{
	*at++ = '\t';
	return stpcpy(at, number_plain(value).text);
}

static void write_tsv(struct export_job *job)
{
	const struct view *view = job->view;
	CLEANUP(tree_freep) struct tree *tree = tree_new(spell);

	tree_add(tree, view);
	tree_sort(tree, view);

	AUTO_FREE u32 *rows = xcalloc(tree->nodes.count, sizeof(u32));

	fputs(profile_is_memory(view->profile)
		      ? "id\tname\tparentId\ttotalBytes\tnetBytes\texclusive_bytes\tcount\n"
		      : "id\tname\tparentId\ttotalNanos\tnetNanos\texclusive_nanos\tcount\n",
	      job->out);
	for (u32 id = 0, row = 1; (id = tree_next(tree, id, true)); row++) {
		const struct tree_node *node = tree_node(tree, id);
		char cells[6 * sizeof(struct number)];
		char *at = add_cell(cells, rows[node->parent]);

		at = add_cell(at, view_figure(view, node->total.ns));
		at = add_cell(at, view_figure(view, MAX(node->total.ns - node->probe_ns, 0)));
		at = add_cell(at, view_figure(view, node->self.ns));
		at = add_cell(at, view_figure(view, node->total.count));
		*at++ = '\n';
		rows[id] = row;
		fputs(number_plain(row).text, job->out);
		putc('\t', job->out);
		fputs(tree_name(tree, id), job->out);
		fwrite(cells, 1, at - cells, job->out);
	}
}

const struct format format_tsv = {
	.name = "tsv",
	.flags = FORMAT_NORMALIZE | FORMAT_NEEDS_NS | FORMAT_TREE,
	.write = write_tsv,
};
