/*
 * Keeps a profile within bounds while it is read, however large the recording. What the view has no
 * use for goes first, without a word. Whatever else has to go leaves all totals as they are,
 * unless the view asks for thinning.
 */
#pragma once

#include "cli/view/cuts.h"
#include "cli/view/merge.h"
#include "cli/view/range.h"

struct shrink_limits {
	size_t memory;		  /* of the profile, past which all of the below are enforced */
	size_t nodes, kept_nodes; /* of stacks: past the first, only the second stay */
	size_t spare_nodes;	  /* that may gather between two passes */
	size_t rows;		  /* of samples and usage */
	size_t threads;
};

extern const struct shrink_limits default_shrink_limits;

struct shrinker {
	struct profile *profile;
	const struct view_options *options;
	struct shrink_limits limits;
	size_t next_memory, next_size, next_rows; /* at which there is work again */
	bool is_tight, has_shortened;
	u64 span_ns;	/* within which rows have been merged, or 0 */
	u64 thinned_ns; /* likewise for thin_samples() */
	struct merged_threads threads;
	struct cuts cuts;
	struct range_cutter *cutter; /* if set, it sees each sample first */
};

/* Has a decoder of the profile call the shrinker, which must stay where it is. */
void shrinker_attach(struct shrinker *shrinker, struct profile *profile,
		     const struct view_options *options, const struct shrink_limits *limits);

/* Once all is read: adds the last names, and applies the limits in the options too. */
void shrinker_finish(struct shrinker *shrinker);

/* What had to be added up or left out, apart from pruned stacks; to be freed, or NULL. */
char *shrinker_describe(const struct shrinker *shrinker);

/* Warns of that, and tells the profile's view which functions were cut out of its stacks. */
void shrinker_hand_over(struct shrinker *shrinker, struct view *view);

/* Frees what it holds. */
void shrinker_release(struct shrinker *shrinker);
#define AUTO_SHRINKER CLEANUP(shrinker_release)
