#include "cli/view/shrink.h"

#include "cli/sources/symbols/late_names.h"
#include "cli/view/filter.h"
#include "cli/view/prune.h"
#include "cli/view/thin.h"
#include "lib/encoding/decoder.h"

#define FIRST_SPAN_NS (50 * NS_PER_MS)
#define MIN_SPANS 64 /* in a recording */
#define MIN_THINNED_NS (3600 * NS_PER_SEC)
#define STUCK_PART 8 /* of the thinned samples, that may be whole waits of stalls */

const struct shrink_limits default_shrink_limits = {
	/* The rest is room for the segment that is being read. */
	.memory = DECODER_MAX_MEMORY / 4 * 3,
	.nodes = VIEW_MAX_NODES,
	.kept_nodes = VIEW_KEPT_NODES,
	.spare_nodes = 2000000,
	.rows = 4000000,
	.threads = 1000000,
};

/* --lines adds frames that --focus may match, and functions to count. */
static bool needs_only_outlines(const struct view_options *options)
{
	return (options->stack_use == USES_OUTLINES || options->stack_use == USES_TOTALS) &&
	       !options->lines;
}

/* The selected samples keep their heaviest nodes; the others, which no view shows, an outline. */
static void shorten_stacks(struct shrinker *shrinker)
{
	/* What is kept depends on the names. */
	late_names_add(shrinker->profile);

	struct profile *profile = shrinker->profile;
	struct profile_sample *samples = profile->samples.items;
	struct shrink_limits *limits = &shrinker->limits;
	const struct view_options *options = shrinker->options;
	bool keeps_stacks = !needs_only_outlines(options);
	bool notes_cuts =
		!options->lines && (options->counts_functions || options->stack_use == USES_TOTALS);
	AUTO_FREE bool *selected = samples_may_pass(profile, options);
	CLEANUP(pruner_freep) struct pruner *pruner = pruner_new(profile, options);

	profile->repeat_stacks = false;
	for (size_t i = 0; keeps_stacks && i < profile->samples.count; i++)
		if (selected[i])
			pruner_weigh(pruner, samples[i].stack, sample_size(&samples[i]));
	if (pruner_end_tree(pruner, true) > limits->nodes)
		limits->nodes = MIN(limits->nodes, limits->kept_nodes);
	pruner_keep(pruner, limits->nodes);
	if (notes_cuts)
		cuts_begin(&shrinker->cuts, profile, options);
	for (size_t i = 0; i < profile->samples.count; i++) {
		u32 stack = keeps_stacks && selected[i] ? pruner_prune(pruner, samples[i].stack)
							: pruner_outline(pruner, samples[i].stack);

		if (notes_cuts && selected[i])
			cuts_add(&shrinker->cuts, profile, options, &samples[i], stack);
		samples[i].stack = stack;
	}
	shrinker->has_shortened = true;
}

/* While equal stacks may have two ids, their samples do not merge either. */
static size_t size_of_stacks(const struct shrinker *shrinker)
{
	const struct profile *profile = shrinker->profile;

	return profile->stacks.count +
	       (needs_only_outlines(shrinker->options) ? profile->samples.count : 0);
}

static void fit_stacks(struct shrinker *shrinker)
{
	struct profile *profile = shrinker->profile;
	struct shrink_limits *limits = &shrinker->limits;

	if (shrinker->is_tight)
		limits->nodes = MIN(limits->nodes, limits->kept_nodes);
	shorten_stacks(shrinker);
	stacks_compact(profile);
	merge_equal_rows(profile);

	/* A pass takes time for each node and each sample, so the next waits in proportion. */
	size_t spare = MAX(limits->spare_nodes, profile->samples.count);

	shrinker->next_size = needs_only_outlines(shrinker->options)
				      ? size_of_stacks(shrinker) + spare
				      : MAX(limits->nodes, size_of_stacks(shrinker) + 2 * spare);
	shrinker->is_tight = false;
}

static size_t count_rows(const struct profile *profile)
{
	return profile->samples.count + profile->usage.count;
}

static void merge_rows(struct shrinker *shrinker)
{
	merge_equal_rows(shrinker->profile);
	if (shrinker->span_ns)
		merge_close_rows(shrinker->profile, shrinker->span_ns);
}

/* Gives up one more step of detail: in time, then in stacks, then in threads. False if none is
 * left. */
static bool give_up_detail(struct shrinker *shrinker)
{
	struct profile *profile = shrinker->profile;
	struct shrink_limits *limits = &shrinker->limits;
	u64 duration_ns = profile->end_ns - MIN(profile->start_ns, profile->end_ns);

	if (!profile->merge_samples && shrinker->span_ns <= duration_ns / MIN_SPANS) {
		shrinker->span_ns = shrinker->span_ns ? 4 * shrinker->span_ns : FIRST_SPAN_NS;
	} else if (limits->nodes && profile->samples.count > profile->usage.count) {
		limits->nodes =
			MIN(MIN(limits->nodes, profile->stacks.count) / 4, limits->kept_nodes);
		shorten_stacks(shrinker);
	} else if (limits->threads) {
		limits->threads = MIN(limits->threads, profile->threads.count) / 4;
		merge_threads(&shrinker->threads, profile, shrinker->options, limits->threads,
			      limits->threads);
	} else {
		return false;
	}
	merge_rows(shrinker);
	return true;
}

static void fit_rows(struct shrinker *shrinker)
{
	const struct shrink_limits *limits = &shrinker->limits;

	merge_threads(&shrinker->threads, shrinker->profile, shrinker->options, limits->threads,
		      limits->threads / 2);
	merge_rows(shrinker);
	while (count_rows(shrinker->profile) > limits->rows && give_up_detail(shrinker))
		;
}

static size_t count_selected(const struct shrinker *shrinker)
{
	AUTO_FREE bool *selected = samples_may_pass(shrinker->profile, shrinker->options);
	size_t count = 0;

	for (size_t i = 0; i < shrinker->profile->samples.count; i++)
		count += selected[i];
	return count;
}

/* Few stacks repeat within a span that a timeline could show, so merging would gain little. */
static void thin_rows(struct shrinker *shrinker)
{
	struct profile *profile = shrinker->profile;
	size_t most = shrinker->options->thinned_samples;
	u64 duration_ns = profile->end_ns - MIN(profile->start_ns, profile->end_ns);
	bool is_cut_later = has_range(shrinker->options) && !shrinker->cutter;

	if (!most || !profile->start_ns || duration_ns < MIN_THINNED_NS || is_cut_later)
		return;
	if (shrinker->thinned_ns)
		thin_samples(profile, shrinker->thinned_ns, most / STUCK_PART);
	while (profile->samples.count > most && shrinker->thinned_ns <= duration_ns / MIN_SPANS &&
	       count_selected(shrinker) > most) {
		u64 factor = profile->samples.count > 2 * most ? 4 : 2;

		shrinker->thinned_ns = factor * shrinker->thinned_ns ?: NS_PER_SEC;
		thin_samples(profile, shrinker->thinned_ns, most / STUCK_PART);
	}
	if (shrinker->thinned_ns)
		merge_close_usage(profile, shrinker->thinned_ns);
	shrinker->next_rows = MAX(2 * count_rows(profile), 4 * most);
}

static void cut_to_range(struct shrinker *shrinker)
{
	/* Waits are judged by the whole recording, and only now is it known to have some. */
	if (shrinker->options->annotate && profile_is_wall(shrinker->profile))
		shrinker->cutter = NULL;
	if (!shrinker->cutter || !range_cut_new_samples(shrinker->cutter, shrinker->profile))
		return;
	cuts_release(&shrinker->cuts);
	shrinker->cuts = (struct cuts){ .pool = POOL_KEYED(struct view_cut, weight) };
}

/* Rows may have been merged. */
static void resume_cutting(struct shrinker *shrinker)
{
	if (shrinker->cutter)
		shrinker->cutter->done = shrinker->profile->samples.count;
}

static void fit(struct shrinker *shrinker, bool before_segment)
{
	struct profile *profile = shrinker->profile;

	if (before_segment &&
	    (shrinker->is_tight || size_of_stacks(shrinker) > shrinker->next_size))
		fit_stacks(shrinker);
	/* A table adds up by function, so it can spare the look-up of each node. */
	if (before_segment && needs_only_outlines(shrinker->options))
		profile->repeat_stacks = true;
	if (count_rows(profile) > shrinker->next_rows)
		thin_rows(shrinker);
	if (profile_memory(profile) <= shrinker->next_memory)
		return;
	fit_rows(shrinker);
	shrinker->is_tight = true;

	size_t used = profile_memory(profile);

	shrinker->next_memory =
		MAX(shrinker->limits.memory, MIN(2 * used, (used + DECODER_MAX_MEMORY) / 2));
}

static void make_room(void *shrinker, bool before_segment)
{
	cut_to_range(shrinker);
	fit(shrinker, before_segment);
	resume_cutting(shrinker);
}

void shrinker_attach(struct shrinker *shrinker, struct profile *profile,
		     const struct view_options *options, const struct shrink_limits *limits)
{
	*shrinker = (struct shrinker){
		.profile = profile,
		.options = options,
		.limits = *limits,
		.cuts.pool = POOL_KEYED(struct view_cut, weight),
		.next_memory = limits->memory,
		.next_size = needs_only_outlines(options) ? limits->spare_nodes : limits->nodes,
	};
	profile->make_room = make_room;
	profile->make_room_context = shrinker;
}

/* A few deep stacks that many threads share are small, but slow to walk for each thread. */
static bool has_many_frames(const struct shrinker *shrinker)
{
	const struct profile *profile = shrinker->profile;
	size_t frames = 0;

	for (size_t i = 0; i < profile->samples.count; i++)
		frames += profile_stack(profile, profile->samples.items[i].stack)->depth;
	return frames > shrinker->limits.nodes;
}

void shrinker_finish(struct shrinker *shrinker)
{
	const struct view_options *options = shrinker->options;
	struct profile *profile = shrinker->profile;

	profile->make_room = NULL;
	late_names_add(profile);
	cut_to_range(shrinker);
	thin_rows(shrinker);
	if (options->max_threads)
		merge_threads(&shrinker->threads, profile, options, options->max_threads,
			      options->max_threads / 10);
	if (shrinker->span_ns)
		merge_rows(shrinker);
	while (options->max_samples && profile->samples.count > options->max_samples &&
	       count_selected(shrinker) > options->max_samples && give_up_detail(shrinker))
		;
	if (shrinker->has_shortened || size_of_stacks(shrinker) > shrinker->next_size ||
	    (needs_only_outlines(options) && has_many_frames(shrinker)))
		fit_stacks(shrinker);
	profile->repeat_stacks = false;
	merge_threads_finish(&shrinker->threads, profile);
	resume_cutting(shrinker);
}

char *shrinker_describe(const struct shrinker *shrinker)
{
	char *text = NULL;

	if (shrinker->span_ns)
		notice_append(
			&text,
			xasprintf(
				"there are too many samples to keep each one's time, so equal ones within %s are added up",
				number_time((double)shrinker->span_ns).text));
	if (shrinker->thinned_ns)
		notice_append(
			&text,
			xasprintf(
				"there are too many samples to show, so one stands for up to %s of its thread, and the times of functions and causes are estimates (a shorter range has more detail)",
				number_time((double)shrinker->thinned_ns).text));
	if (shrinker->threads.count)
		notice_append(
			&text,
			xasprintf(
				"there are too many threads to keep apart, so the %s least busy are added up by pool, under the tid 0 (--pid, --tid and --thread select fewer)",
				number_count((double)shrinker->threads.count).text));
	if (shrinker->cuts.is_incomplete)
		notice_append(
			&text,
			xstrdup("there are too many pairs of a thread and a function, so some totals of functions are too low (--pid, --tid and --thread select fewer)"));
	return text;
}

void shrinker_hand_over(struct shrinker *shrinker, struct view *view)
{
	struct pool *cuts = &shrinker->cuts.pool;
	const id_list *new_ids = &shrinker->threads.into;

	view->is_thinned = shrinker->thinned_ns;
	view->cut_count = cuts->count;
	view->cuts = TAKE_PTR(cuts->items);
	for (size_t i = 0; new_ids->count && i < view->cut_count; i++)
		view->cuts[i].thread = new_ids->items[view->cuts[i].thread];
	cuts_distribute(view);

	char *losses = shrinker_describe(shrinker);

	if (losses)
		log_warning("%s", losses);
	notice_append(&view->reduction, losses);
}

void shrinker_release(struct shrinker *shrinker)
{
	free(shrinker->threads.into.items);
	cuts_release(&shrinker->cuts);
}
