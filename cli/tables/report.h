/* The tables of "thprofctl report". */
#pragma once

#include "cli/view/view.h"

struct report {
	const struct view *view;
	bool json;
	bool by_total, by_calls;
	size_t top;	      /* the most rows for a group */
	double min_percent;   /* of its group, for a node of the tree */
	const char *function; /* a pattern */
};

/* What was recorded, and how far it can be trusted. */
void report_summary(const struct report *report);

/* Under each group, its costliest functions. */
void report_functions(const struct report *report);

/* Under each group, the callers and callees of report->function; -ENOENT, logged, if none has it.
 */
int report_calls(const struct report *report);

/* The lines with the most time of their own: under each group, or of all together. */
void report_hot_lines(const struct report *report, bool by_group);

/* The call tree. */
void report_tree(const struct report *report);

/* The modules that lack symbols or unwind data. */
void report_modules(const struct report *report);
