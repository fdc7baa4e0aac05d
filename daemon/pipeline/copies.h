/* Puts stack copies together from their events, which come mixed from all CPUs. */
#pragma once

#include "daemon/pipeline/copy_walk.h"

struct copy_assembly {
	u64 serial;
	struct stack_copy *copy;
	VECTOR(struct mapping) last_mappings;
};

/* All zero is an empty one. */
struct copies {
	VECTOR(struct copy_assembly) sources;
};

/* Frees the unfinished copies. */
void copies_release(struct copies *copies);

/* These two add to a copy. */
void copies_add_mapping(struct copies *copies, const struct copy_mapping_event *event);
void copies_add_page(struct copies *copies, const struct copy_page_event *event);

/* The finished copy, which is now the caller's. */
struct stack_copy *copies_finish(struct copies *copies, const struct copy_sample_event *event);
