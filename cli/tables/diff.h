/* The table of "thprofctl diff". */
#pragma once

#include "cli/view/view.h"

/* Two views that either both have times or both have none. */
struct diff {
	const struct view *before, *after;
	double scale; /* what the costs of `before` are multiplied by */
	bool json;
	bool by_total;
	size_t top;
};

/* A row for each function of each group, the greatest change first. */
void diff_print_table(const struct diff *diff);

/* A weight of `before` as it would be in `after`: scaled, and counted at that one's rate. */
struct weight diff_rescale(const struct diff *diff, struct weight weight);
