/* The table of "thprofctl diff". */
#pragma once

#include "cli/view/view.h"

enum scaling {
	SCALE_DEFAULT, /* not yet chosen */
	SCALE_DURATION,
	SCALE_TOTAL,
	SCALE_NONE,
	SCALE_CALLS, /* by --normalize FUNCTION */
};

/* Two views that either both have times or both have none. */
struct diff {
	const struct view *before, *after;
	double scale; /* what the costs of `before` are multiplied by */
	enum scaling scaling;
	const char *why_unscaled; /* where the user did not ask for that; or NULL */
	bool merges_groups;	  /* one side has no threads to match */
	bool json;
	bool by_total;
	size_t top;
};

/* The word for a scaling, in --scale and in JSON. */
const char *scaling_name(enum scaling scaling);

/* The true totals of both sides and how they were scaled, with `separator` between; to be freed. */
char *diff_describe(const struct diff *diff, const char *separator);

/* A side's file and the part of it, or its range of the history; to be freed. */
char *diff_side_title(const struct view *view);

/* A line with both titles, to be freed, or NULL if both sides are whole files. */
char *diff_describe_ranges(const struct diff *diff);

/* A row for each function of each group, the greatest change first. */
void diff_print_table(const struct diff *diff);

/* A weight of `before` as it would be in `after`: scaled, and counted at that one's rate. */
struct weight diff_rescale(const struct diff *diff, struct weight weight);
