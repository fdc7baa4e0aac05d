/* Who woke whom, as a table and as a graph. */
#pragma once

#include "cli/analysis/wakers.h"

/* Prints a row for each of the first `top` pairs. */
void wakers_print_table(const struct view *view, const struct wakers *wakers, size_t top,
			bool json);

/* Draws an arrow from waker to waiter, if it has `min_percent` of the waiter's blocked time. */
void wakers_print_dot(const struct view *view, const struct wakers *wakers, double min_percent);
