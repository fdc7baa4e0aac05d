/*
 * Which function a user means by a name. A subject is a function as the programmer wrote it: with
 * its clones, such as "parse.cold", and with its inlined copies.
 */
#pragma once

#include "cli/view/view.h"

struct subject {
	u32 id;	      /* from 1 */
	u32 function; /* one that stands for it: where there is one, not an inlined copy */
	u32 label;    /* in `labels` */
	double cost;
	const struct view_cell *last; /* that it was in */
};

struct subjects {
	u32 *by_function; /* the id of each function's subject, or 0 */
	struct string_pool labels;
	VECTOR(struct subject) list; /* the costliest first */
};

/*
 * Finds the sampled function that a pattern means. They are several only if nothing tells their
 * labels apart, as in two modules. Otherwise it logs the choices and returns -ENOENT.
 */
int subjects_find(struct subjects *subjects, const struct view *view, const char *pattern);

/* Frees what it holds. */
void subjects_release(struct subjects *subjects);

static inline const char *subject_label(const struct subjects *subjects,
					const struct subject *subject)
{
	return subjects->labels.strings.items[subject->label];
}
