#include "cli/formats/folded.h"

#include <string.h>

#include "cli/formats/formats.h"
#include "cli/print/number.h"
#include "cli/view/names.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

/* flamegraph.pl matches decoded text, so its white space and its digits are all of Unicode's. */
static bool is_space(u32 c)
{
	return c == ' ' || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) ||
	       c == 0x202f || c == 0x205f || c == 0x3000;
}

static bool is_digit(u32 character)
{
	static const u32 zeros[] = { 0x30,    0x660,   0x6f0,	0x7c0,	 0x966,	  0x9e6,   0xa66,
				     0xae6,   0xb66,   0xbe6,	0xc66,	 0xce6,	  0xd66,   0xde6,
				     0xe50,   0xed0,   0xf20,	0x1040,	 0x1090,  0x17e0,  0x1810,
				     0x1946,  0x19d0,  0x1a80,	0x1a90,	 0x1b50,  0x1bb0,  0x1c40,
				     0x1c50,  0xa620,  0xa8d0,	0xa900,	 0xa9d0,  0xa9f0,  0xaa50,
				     0xabf0,  0xff10,  0x104a0, 0x10d30, 0x11066, 0x110f0, 0x11136,
				     0x111d0, 0x112f0, 0x11450, 0x114d0, 0x11650, 0x116c0, 0x11730,
				     0x118e0, 0x11950, 0x11c50, 0x11d50, 0x11da0, 0x11f50, 0x16a60,
				     0x16ac0, 0x16b50, 0x1d7ce, 0x1d7d8, 0x1d7e2, 0x1d7ec, 0x1d7f6,
				     0x1e140, 0x1e2f0, 0x1e4f0, 0x1e950, 0x1fbf0 };

	for (size_t i = 0; i < ARRAY_SIZE(zeros) && zeros[i] <= character; i++)
		if (character < zeros[i] + 10)
			return true;
	return false;
}

char *folded_spell(const char *name)
{
	AUTO_FREE char *text = xstrdup(name);
	char *start = NULL, *word = NULL, *end = NULL;
	bool is_number = false;

	text_make_printable(text);
	for (char *at = text, *next; *at; at = next) {
		u32 character;

		next = at + text_decode(at, &character);
		if (is_space(character))
			continue;
		if (character == ';')
			*at = ':';
		if (at != end) {
			word = at;
			is_number = true;
		}
		is_number &= is_digit(character) || (character == '.' && at != word);
		start = start ?: at;
		end = next;
	}
	if (!start)
		return xstrdup(NAME_UNNAMED);
	*end = '\0';
	/* A line that begins with "# " is a comment to some readers. */
	if (start[0] == '#' && (!start[1] || start[1] == ' '))
		return xasprintf("(%s)", start);
	if (is_number && word != start)
		return xasprintf("%.*s(%s)", (int)(word - start), start, word);
	return xstrdup(start);
}

/* Either the line that ends at a node, or all the lines that go on below it. */
struct step {
	const char *name;
	size_t prefix_size;
	u32 node;
	char tail[2 * sizeof(struct number) + 3]; /* the counts, or ";" */
};

struct writer {
	const struct tree *tree;
	const struct view *view;
	const double *before;
	VECTOR(struct step) steps;
	struct buffer line;
};

/* By name and tail as one text, and backwards, since steps are taken from the end. */
static int compare_steps(const void *left, const void *right)
{
	const struct step *a = left, *b = right;
	const char *x = a->name, *y = b->name, *x_tail = a->tail, *y_tail = b->tail;

	for (;; x++, y++) {
		if (!*x && x_tail)
			x = TAKE_PTR(x_tail);
		if (!*y && y_tail)
			y = TAKE_PTR(y_tail);
		if (*x != *y || !*x)
			return (u8)*y - (u8)*x;
	}
}

static char *add_count(char *at, double value)
{
	*at++ = ' ';
	return stpcpy(at, number_plain(value).text);
}

static void push_children(struct writer *writer, u32 parent)
{
	const struct tree *tree = writer->tree;
	size_t first = writer->steps.count;

	for (u32 id = tree_node(tree, parent)->first_child; id;
	     id = tree_node(tree, id)->next_sibling) {
		const struct tree_node *node = tree_node(tree, id);
		struct step step = { tree_name(tree, id), writer->line.size, id, ";" };

		if (node->first_child)
			VECTOR_PUSH(&writer->steps, step);
		if (!node->is_end)
			continue;
		/* A short wait has a time, but may come to no sample. */
		if (!writer->before && !writer->view->options->keep_empty &&
		    view_value(writer->view, node->self) == 0)
			continue;

		char *at = writer->before ? add_count(step.tail, writer->before[id]) : step.tail;

		stpcpy(add_count(at, view_value(writer->view, node->self)), "\n");
		VECTOR_PUSH(&writer->steps, step);
	}
	if (writer->steps.count > first + 1)
		qsort(writer->steps.items + first, writer->steps.count - first, sizeof(struct step),
		      compare_steps);
}

void folded_write(FILE *out, const struct tree *tree, const struct view *view, const double *before)
{
	struct writer writer = { .tree = tree, .view = view, .before = before };

	push_children(&writer, 0);
	while (writer.steps.count) {
		const struct step *step = &writer.steps.items[--writer.steps.count];

		writer.line.size = step->prefix_size;
		buffer_add(&writer.line, step->name, strlen(step->name));
		buffer_add(&writer.line, step->tail, strlen(step->tail));
		if (step->tail[0] == ';')
			push_children(&writer, step->node);
		else
			fwrite(writer.line.data, 1, writer.line.size, out);
	}
	free(writer.steps.items);
	buffer_release(&writer.line);
}

static void write_folded(struct export_job *job)
{
	CLEANUP(tree_freep) struct tree *tree = tree_new(folded_spell);

	tree_add(tree, job->view);
	folded_write(job->out, tree, job->view, NULL);
}

const struct format format_folded = {
	.name = "folded",
	.flags = FORMAT_UNIT | FORMAT_NORMALIZE | FORMAT_EVERY_NAME | FORMAT_TREE,
	.write = write_folded,
};
