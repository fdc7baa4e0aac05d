/* What one row's threads did, as lines: their functions, or their call tree. */
#pragma once

#include "cli/top/table_model.h"

enum branch {
	BRANCH_NONE,
	BRANCH_OPEN,
	BRANCH_CLOSED,
};

struct line {
	u64 key;	    /* the same in every table model */
	char *label;	    /* raw */
	const char *module; /* in the table model; NULL in the tree */
	enum function_kind kind;
	enum branch branch;
	u32 depth;
	struct weight self, total;
};

/* All zero is the functions by their own time. */
struct detail {
	bool is_tree, by_total;
	bool all_open;	     /* the small branches too */
	struct pool choices; /* the branches that the user opened or closed */
	struct weight whole;
	VECTOR(struct line) lines;
};

/* Lists a row, or nothing for NULL. In the tree, the filter keeps callers and callees too. */
void detail_fill(struct detail *detail, const struct table_model *model, const struct row *row,
		 const char *filter);

/* Opens or closes a branch from the next fill on. */
void detail_set_open(struct detail *detail, u64 key, bool open);

/* Opens the tree down to where a function costs the most, and returns the key of that line. */
u64 detail_reveal(struct detail *detail, const struct table_model *model, const struct row *row,
		  const char *label);

/* Frees what it holds, and makes it a new one. */
void detail_release(struct detail *detail);
