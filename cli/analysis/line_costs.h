/* Time by source line and by instruction. The view must have its lines. */
#pragma once

#include "cli/view/view.h"

/* A line or an instruction. What does not apply is 0, and so is a line that is not known. */
struct place {
	u64 address;
	u32 file, line;
	u32 name; /* string: of the function, where places of several are together */
	u32 inner_file, inner_line; /* of code that is inlined at the place */
	u32 zero;
};

struct place_cost {
	struct place place;
	u32 frame;		      /* one that is there; of inlined code, its innermost */
	const struct view_cell *last; /* that it was in: a recursion counts once */
	struct weight self, total;
};

/* Some of a view's groups, and what is needed to weigh them. */
struct line_scope {
	const struct view *view;
	const u32 *owners; /* see stack_owners() */
	const struct view_group *groups;
	size_t group_count;
};

/* A function's time. Code that is inlined into it is its own, as it is without --lines. */
struct annotation {
	struct weight self, total;
	struct weight whole; /* of the scope */
	/* Of struct place_cost, to be read in order: */
	struct pool lines;     /* by file and line */
	struct pool inlined;   /* the innermost inlined lines, the costliest first */
	struct pool addresses; /* ascending */
};

/* Weighs the functions for which `subjects` has the value `subject`. */
struct annotation annotation_make(const struct line_scope *scope, const u32 *subjects, u32 subject);

/* Frees its pools. */
void annotation_release(struct annotation *annotation);

/* The known lines of all functions that have time of their own, the costliest first. */
struct pool hot_lines_find(const struct line_scope *scope, struct weight *whole);

static inline const struct place_cost *place_cost_at(const struct pool *costs, u32 index)
{
	return pool_at(costs, index);
}
