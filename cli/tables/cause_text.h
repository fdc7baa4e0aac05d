/* A cause in words. All results are raw text, to be freed. */
#pragma once

#include "cli/analysis/causes.h"

/* "janitor (25)", "worker-* (6 threads)", or "worker-* (6 threads), logger (31) and 2 more". */
char *threads_text(const struct view *view, const id_list *threads);

/* Whether the threads all have one process name and one pool. */
bool threads_are_one_pool(const struct view *view, const id_list *threads);

/*
 * What the hop `at` waited for and whom, such as "for a lock in cache_lookup, held by janitor (25),
 * which was running". The next hop has a line if cause_lines() says so.
 */
char *cause_line(const struct view *view, const struct cause *cause, size_t at);
size_t cause_lines(const struct cause *cause);

/* How many hops a brief account passes over, after the waiter and its holder. */
size_t cause_hops_passed(const struct cause *cause);

/*
 * That account, for a caller that names the culprits itself: the text before them, and in
 * `rest` that after them. If the text does not name them, it is whole and `rest` is NULL.
 */
char *cause_around_culprits(const struct view *view, const struct cause *cause, char **rest);

/* The part of the cause's stack that tells a reader most: "main > evict > qsort_r"; or NULL. */
char *cause_stack_text(const struct view *view, const struct cause *cause);

/* The same for one of several, with the functions that tell it from those that would read alike. */
char *cause_stack_text_among(const struct view *view, const struct cause *causes, size_t count,
			     size_t at);
