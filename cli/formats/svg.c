/* The picture is whole without its script, svg_script/, which only adds zoom and search. */
#include "cli/formats/svg.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "cli/formats/formats.h"
#include "cli/print/label.h"
#include "cli/print/number.h"
#include "cli/print/short_name.h"

#define IMAGE_WIDTH 1200
#define MARGIN 10
#define HEADER_HEIGHT 56
#define ROW_HEIGHT 17
#define COLUMN_WIDTH 6.65 /* of a monospace font at 11 pixels */
#define TEXT_INSET 3
#define MIN_BOX_WIDTH 0.1
/* The script gets places and sizes in whole parts of this, since it magnifies them. */
#define ROOT_SIZE 1e9

static const u8 script[] = {
#include <svg_script.inc>
	0
};

struct box {
	double x, width;
	double thin;   /* the width of its children that are not drawn */
	double before; /* the cost in and under the node */
};

struct painter {
	FILE *out;
	const struct tree *tree;
	const struct view *view;
	const char *totals; /* only of a differential graph */
	struct box *boxes;  /* by node */
	u32 depth;
};

struct color {
	u8 red, green, blue;
};

/* A name keeps its shade from one picture to the next. */
static struct color plain_color(u32 kind, const char *name)
{
	static const struct color ranges[TREE_KIND_GROUP + 1][2] = {
		[FUNCTION_NATIVE] = { { 242, 132, 84 }, { 250, 204, 96 } },
		[FUNCTION_KERNEL] = { { 178, 150, 222 }, { 212, 188, 238 } },
		[FUNCTION_INLINED] = { { 108, 200, 196 }, { 160, 226, 218 } },
		[FUNCTION_JIT] = { { 124, 198, 112 }, { 178, 224, 138 } },
		[FUNCTION_MARKER] = { { 200, 200, 200 }, { 200, 200, 200 } },
		[TREE_KIND_GROUP] = { { 160, 192, 228 }, { 194, 216, 240 } },
	};
	const struct color
		*from = ranges[kind < FUNCTION_KINDS && kind_is_script(kind) ? FUNCTION_JIT : kind],
		*to = from + 1;
	int shade = (int)(crc32_z(0, (const u8 *)name, strlen(name)) & 0xff);

	return (struct color){ from->red + (to->red - from->red) * shade / 255,
			       from->green + (to->green - from->green) * shade / 255,
			       from->blue + (to->blue - from->blue) * shade / 255 };
}

static struct color change_color(double before, double after)
{
	double change = before == after ? 0 : fabs(after - before) / MAX(before, after);
	u8 strong = (u8)(232 + 20 * change), weak = (u8)(232 - 130 * change);

	return after > before ? (struct color){ strong, weak, weak }
			      : (struct color){ weak, (u8)(232 - 80 * change), strong };
}

static double cost_after(const struct painter *painter, u32 id)
{
	return view_cost(painter->view, tree_node(painter->tree, id)->total);
}

static bool is_visible(const struct painter *painter, u32 id)
{
	return painter->boxes[id].width >= MIN_BOX_WIDTH;
}

/* A differential box is as wide as both sides together, so what is gone is still seen. */
static void lay_out(struct painter *painter)
{
	const struct tree *tree = painter->tree;
	struct box *boxes = painter->boxes;
	double whole = cost_after(painter, 0) + boxes[0].before;
	u32 id = 0;

	boxes[0].x = MARGIN;
	boxes[0].width = IMAGE_WIDTH - 2 * MARGIN;
	if (whole <= 0)
		return;
	do {
		double x = boxes[id].x;

		if (!is_visible(painter, id))
			continue;
		painter->depth = MAX(painter->depth, tree_node(tree, id)->depth);
		for (u32 child = tree_node(tree, id)->first_child; child;
		     child = tree_node(tree, child)->next_sibling) {
			boxes[child].x = x;
			boxes[child].width = (cost_after(painter, child) + boxes[child].before) /
					     whole * boxes[0].width;
			x += boxes[child].width;
			boxes[id].thin += is_visible(painter, child) ? 0 : boxes[child].width;
		}
	} while ((id = tree_next(tree, id, is_visible(painter, id))));
}

static void put_figures(const struct painter *painter, u32 id)
{
	const struct view *view = painter->view;
	struct weight total = tree_node(painter->tree, id)->total;
	double before = painter->boxes[id].before;

	if (painter->totals) {
		fprintf(painter->out, "before ");
		label_put_xml(painter->out,
			      view_amount(view, (struct weight){ before, before }).text);
		fprintf(painter->out, ", after %s", view_amount(view, total).text);
		return;
	}
	fprintf(painter->out, "%s samples, ", number_count(view_figure(view, total.count)).text);
	if (view->timed)
		fprintf(painter->out, "%s, ", view_amount(view, total).text);
	label_put_xml(painter->out,
		      number_percent(cost_after(painter, id), cost_after(painter, 0)).text);
}

static u32 header_height(const struct painter *painter)
{
	return HEADER_HEIGHT + (painter->totals ? ROW_HEIGHT : 0);
}

/* For the script: the box's start and size and, unless they are 0, its parts `thin` and `before`.
 */
static void put_box_data(const struct painter *painter, u32 id)
{
	const struct box *box = &painter->boxes[id];
	double scale = ROOT_SIZE / painter->boxes[0].width;

	fprintf(painter->out, "%.0f %.0f", (box->x - MARGIN) * scale, box->width * scale);
	if (box->thin > 0 || box->before > 0)
		fprintf(painter->out, " %.0f", box->thin * scale);
	if (box->before > 0)
		fprintf(painter->out, " %.0f",
			box->before / (box->before + cost_after(painter, id)) * box->width * scale);
}

static void put_box(const struct painter *painter, u32 id)
{
	const struct tree_node *node = tree_node(painter->tree, id);
	const struct box *box = &painter->boxes[id];
	const char *name = id ? tree_name(painter->tree, id) : "all";
	struct color color = painter->totals ? change_color(box->before, cost_after(painter, id))
					     : plain_color(id ? node->kind : FUNCTION_MARKER, name);
	u32 y = header_height(painter) + (painter->depth - node->depth) * ROW_HEIGHT;
	AUTO_FREE char *label =
		short_name(name, (size_t)(MAX(box->width - 2 * TEXT_INSET, 0) / COLUMN_WIDTH));

	fputs("<g data-box=\"", painter->out);
	put_box_data(painter, id);
	fputs("\"><title>", painter->out);
	label_put_xml(painter->out, name);
	fputs(" (", painter->out);
	put_figures(painter, id);
	fprintf(painter->out,
		")</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"#%02x%02x%02x\"/>",
		box->x, y, box->width - (box->width > 2 ? 0.5 : 0), ROW_HEIGHT - 1, color.red,
		color.green, color.blue);
	if (*label) {
		fprintf(painter->out, "<text x=\"%.2f\" y=\"%u\">", box->x + TEXT_INSET, y + 12);
		label_put_xml(painter->out, label);
		fputs("</text>", painter->out);
	}
	fputs("</g>\n", painter->out);
}

static void put_title(const struct painter *painter)
{
	const struct profile *profile = painter->view->profile;
	AUTO_FREE char *target = label_fit(profile_string(profile, profile->target), 90);

	fprintf(painter->out, "%s%s", painter->totals ? "Differential flame graph" : "Flame graph",
		*target ? ": " : "");
	label_put_xml(painter->out, target);
}

static void put_header(const struct painter *painter)
{
	u32 height = header_height(painter) + (painter->depth + 1) * ROW_HEIGHT + MARGIN;

	/* Without a title as the first child, Chromium seeks one again for each box that it reads.
	 */
	fprintf(painter->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\""
		" font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"11\"%s><title>",
		IMAGE_WIDTH, height, IMAGE_WIDTH, height, painter->totals ? " data-diff=\"\"" : "");
	put_title(painter);
	fprintf(painter->out,
		"</title>\n"
		"<style>g[data-box]:hover rect { stroke: black; stroke-width: 0.7 }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
		"<text x=\"%d\" y=\"24\" font-size=\"16\">",
		MARGIN);
	put_title(painter);
	fprintf(painter->out, "</text>\n<text x=\"%d\" y=\"42\" fill=\"#555555\">", MARGIN);
	if (painter->totals) {
		label_put_xml(painter->out, painter->totals);
		fprintf(painter->out,
			".</text>\n<text x=\"%d\" y=\"%d\" fill=\"#555555\">Red grew and blue shrank;"
			" a box is as wide as both sides together.",
			MARGIN, 42 + ROW_HEIGHT);
	} else {
		put_figures(painter, 0);
		fputs(". Blue is a process or thread, purple the kernel.", painter->out);
	}
	fputs(" Point at a box for its figures.</text>\n", painter->out);
}

static void draw(FILE *out, struct tree *tree, const struct view *view, const double *before,
		 const char *totals)
{
	AUTO_FREE struct box *boxes = xcalloc(tree->nodes.count, sizeof(*boxes));
	struct painter painter = { out, tree, view, totals, .boxes = boxes };
	u32 id;

	for (id = tree->nodes.count - 1; before && id > 0; id--) {
		boxes[id].before += before[id];
		boxes[tree_node(tree, id)->parent].before += boxes[id].before;
	}
	tree_sort(tree, NULL);
	lay_out(&painter);
	put_header(&painter);
	id = 0;
	do {
		if (is_visible(&painter, id))
			put_box(&painter, id);
	} while ((id = tree_next(tree, id, is_visible(&painter, id))));
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", (const char *)script);
}

void svg_write_diff(FILE *out, struct tree *tree, const struct view *view, const double *before,
		    const char *totals)
{
	draw(out, tree, view, before, totals);
}

static void write_svg(struct export_job *job)
{
	CLEANUP(tree_freep) struct tree *tree = tree_new(label_printable);

	tree_add(tree, job->view);
	draw(job->out, tree, job->view, NULL, NULL);
}

const struct format format_svg = {
	.name = "svg",
	.flags = FORMAT_NORMALIZE | FORMAT_EVERY_NAME | FORMAT_TREE,
	.write = write_svg,
};
