/* The causes of lost time, as sentences or as JSON. */
#pragma once

#include "cli/analysis/causes.h"

/* Prints the first `top` causes that have `min_percent` of the lost time, and the sum of the rest.
 */
void why_print_text(const struct view *view, const struct causes *causes, size_t top,
		    double min_percent);

void why_print_json(const struct view *view, const struct causes *causes, size_t top);
