#include "cli/print/dot.h"

#include "cli/print/label.h"

#define LABEL_WIDTH 48

void dot_begin(FILE *out, const char *name)
{
	fprintf(out,
		"digraph %s {\n"
		"\tnode [shape=box, style=\"filled,rounded\", color=\"#888888\", fontname=\"sans-serif\"];\n"
		"\tedge [color=\"#666666\", fontname=\"sans-serif\", fontsize=10];\n",
		name);
}

/* Graphviz reads entities in a label, and escapes behind a backslash. */
void dot_put_line(FILE *out, const char *raw)
{
	AUTO_FREE char *text = label_fit(raw, LABEL_WIDTH);

	for (const char *at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			putc('\\', out);
		if (*at == '&')
			fputs("&amp;", out);
		else
			putc(*at, out);
	}
	fputs("\\n", out);
}
