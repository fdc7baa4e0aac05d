#include "cli/view/view.h"

#include <errno.h>
#include <math.h>

#include "cli/print/mismatch.h"
#include "cli/print/number.h"
#include "cli/sources/input/input.h"
#include "cli/sources/lines/lines.h"
#include "cli/sources/symbols/late_names.h"
#include "cli/view/calls.h"
#include "cli/view/filter.h"
#include "cli/view/groups.h"
#include "cli/view/idle/idle.h"
#include "cli/view/names.h"
#include "cli/view/namesakes.h"
#include "cli/view/range.h"
#include "cli/view/shrink.h"
#include "cli/view/titles.h"
#include "cli/view/tree.h"
#include "cli/view/waits.h"
#include "lib/profile/quality.h"

#define ASSUMED_PERIOD_NS NS_PER_MS

static void warn_of_lost_samples(const struct profile *profile)
{
	struct profile_quality quality = profile_quality(profile);

	if (quality.lost > 0)
		log_warning("%s of %s samples (%s) were lost while recording; they stand under %s",
			    number_count(quality.lost).text,
			    number_count(quality.lost + quality.delivered).text,
			    number_percent(quality.lost, quality.lost + quality.delivered).text,
			    MARKER_LOST);
}

static void check_against_kernel(struct view *view)
{
	CLEANUP(thread_times_release) struct thread_times times;

	thread_times_init(&times);
	thread_times_add(&times, view->profile);
	view->check = self_check(&times, view->profile);
	view->mismatch = mismatch_describe(&view->check, view->profile);
	view->check.worst.label = NULL;
	if (view->mismatch && !view->options->prints_mismatch)
		log_warning("%s", view->mismatch);
	view->freeing = freeing_describe(&view->check.growth);
	if (view->freeing && !view->options->prints_mismatch)
		log_info("%s", view->freeing);
}

void notice_append(char **notice, char *clause)
{
	if (!clause)
		return;

	AUTO_FREE char *start = *notice;

	*notice = xasprintf("%s%s%s", start ?: "", start ? "; " : "", clause);
	free(clause);
}

static void note_pruning(struct view *view)
{
	const struct profile *profile = view->profile;
	u32 marker = 0;

	for (u32 id = 1; id < profile->functions.count; id++)
		marker = function_is_marker(profile, id, MARKER_PRUNED) ? id : marker;
	if (!marker)
		return;

	AUTO_FREE bool *is_pruned = xcalloc(profile->stacks.count, sizeof(bool));
	struct weight pruned = {};

	for (u32 id = 1; id < profile->stacks.count; id++)
		is_pruned[id] = is_pruned[profile_stack(profile, id)->parent] ||
				stack_function(profile, id) == marker;
	for (size_t i = 0; i < view->groups.count; i++)
		for (size_t j = 0; j < view->groups.items[i].cell_count; j++)
			if (is_pruned[view->groups.items[i].cells[j].stack])
				weight_add(&pruned, view->groups.items[i].cells[j].weight);
	view->is_pruned = !weight_is_zero(pruned);
	if (!view->is_pruned)
		return;
	view->reduction = xasprintf(
		"the call tree is too large, so the rarest stacks (%s of all) have " MARKER_PRUNED
		" in place of some callers, whose totals are then too low (--tid and --focus narrow it)",
		number_percent(view_share(view, pruned, view->total), 1).text);
	if (!view->options->quiet)
		log_warning("%s", view->reduction);
}

/* Gives times to input that has only counts, if asked to; 0, or -ERANGE after logging. */
static int settle_times(struct view *view)
{
	const struct view_options *options = view->options;
	struct profile *profile = view->profile;

	view->timed = profile->period_ns || profile_is_memory(profile);
	for (size_t i = 0; i < profile->samples.count && !view->timed; i++)
		view->timed = profile->samples.items[i].ns;
	view->has_own_times = view->timed;
	if (view->timed && options->period_ns && !options->shares_period)
		log_warning("--period is ignored, since the input has %s of its own",
			    profile_is_memory(profile) ? "bytes" : "times");
	if (view->timed || (!options->period_ns && !options->needs_ns))
		return 0;

	view->timed = true;
	profile->period_ns = options->period_ns ?: ASSUMED_PERIOD_NS;
	if (!options->period_ns && profile->samples.count)
		log_warning(
			"the input has no times, so a count is taken as %s; give the real time with --period",
			number_time(ASSUMED_PERIOD_NS).text);
	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];
		double ns = sample->count * (double)profile->period_ns;

		if (ns >= 0x1p63)
			return log_error(
				-ERANGE,
				"a count of %s would be centuries; give a shorter --period, such as 1ns",
				number_count(sample->count).text);
		sample->ns = number_round(ns);
	}
	return 0;
}

/* Whether there are script frames, and no stack that has one has any of the interpreter's. */
static bool lacks_interpreter(const struct profile *profile)
{
	enum {
		SCRIPT = 1,
		INTERPRETER = 2
	};
	AUTO_FREE u8 *kinds = xcalloc(profile->stacks.count, 1);
	const struct view_options hiding = {};
	bool has_script = false;

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 function = stack_function(profile, id);

		kinds[id] = kinds[profile_stack(profile, id)->parent];
		if (kind_is_script(profile_function(profile, function)->kind))
			kinds[id] |= SCRIPT;
		else if (function_is_hidden(profile, &hiding, function, true))
			kinds[id] |= INTERPRETER;
		if (kinds[id] == (SCRIPT | INTERPRETER))
			return false;
		has_script |= kinds[id] & SCRIPT;
	}
	return has_script;
}

/* Each remainder is carried on to the next sample, so that the total stays right. */
static void round_counts(struct profile *profile)
{
	bool rounded = false;
	double carry = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		double *count = &profile->samples.items[i].count;

		if (*count == floor(*count))
			continue;
		carry += *count;
		*count = floor(carry + 0.5);
		carry -= *count;
		rounded = true;
	}
	if (rounded)
		log_warning("this format has whole counts only, so fractions were rounded");
}

const char *view_lack_of_waits(const struct view *view)
{
	if (profile_is_memory(view->profile))
		return "the input has only the growth of memory; record time and waits with \"thprofctl record --wall\"";
	return view->options->history.since
		       ? "the input has only the time that threads ran; --wall adds the history's waits"
		       : "the input has only the time that threads ran; record their waits with \"thprofctl record --wall\"";
}

static bool needs_all_waits(const struct view_options *options)
{
	return options->active || options->analyse;
}

static int analyse_waits(struct view *view)
{
	const struct view_options *options = view->options;
	int r = needs_all_waits(options)
			? require_timed_waits(view, options->analysed_by ?: "--active")
			: 0;

	if (r < 0)
		return r;
	if (options->lines)
		lines_add(view->profile, !options->explains_lines);
	if (options->analyse)
		return options->analyse(view);
	if (options->annotate)
		options->annotate(view);
	if (options->active)
		drop_idle_waits(view);
	return 0;
}

static struct view *make_view(struct profile *profile, const struct view_options *options,
			      struct range_cutter *cutter)
{
	CLEANUP(view_freep) struct view *view = xcalloc(1, sizeof(*view));

	view->profile = profile;
	view->options = options;
	if (options->drops_titles)
		titles_drop(profile);
	if (range_settle(cutter, view) < 0)
		return NULL;
	view->no_frames =
		profile_add_stack(profile, 0, profile_add_marker(profile, MARKER_NO_FRAMES));
	if (!options->quiet)
		warn_of_lost_samples(profile);
	/* Folded text does not say which frames are the interpreter's. */
	if (options->interpreter && !options->quiet && profile->start_ns &&
	    lacks_interpreter(profile))
		log_warning(
			"the input has no frames of the interpreter among the script's; export it with --interpreter to keep them");
	if (!options->quiet)
		history_warn_of_resolution(profile, profile_is_wall(profile));
	history_settle_usage(profile, options->keep_times);
	if (!view_is_part(view))
		calls_warn(profile);
	find_namesakes(&profile, 1);
	waits_from_markers(profile);
	if (!options->quiet)
		check_against_kernel(view);
	threads_identify(view);

	bool analyses = needs_all_waits(options) || (options->annotate && has_timed_waits(profile));

	if (settle_times(view) < 0 || filter_check(view) < 0 ||
	    (analyses && analyse_waits(view) < 0))
		return NULL;
	range_apply(cutter, view);
	if (filter_threads(view) < 0)
		return NULL;
	threads_weigh_names(view);
	titles_choose(view);
	if (options->lines && !analyses)
		lines_add(profile, !options->explains_lines);
	filter_samples(view);
	if (calls_prepare(view) < 0)
		return NULL;
	if (options->waits_in_callers)
		end_waits_at_callers(profile);
	if (options->whole_counts)
		round_counts(profile);
	view_regroup(view, options->has_grouping ? options->grouping : profile->grouping);
	if (options->stack_use == USES_TREE)
		tree_fit(view, VIEW_MAX_NODES, VIEW_KEPT_NODES);
	note_pruning(view);
	return TAKE_PTR(view);
}

struct view *view_new(struct profile *profile, const struct view_options *options)
{
	AUTO_RANGE_CUTTER struct range_cutter cutter = { .options = options };

	return make_view(profile, options, &cutter);
}

static int load_history(const struct view_options *options, struct profile *profile)
{
	struct history_options history = options->history;

	history.wall |= needs_all_waits(options) || options->reasons ||
			options->states & ~(1U << STATE_RUNNING);
	history.usage = true;
	history.titles = needs_titles(options);
	history.only_totals &= !options->titles.count && !filters_samples(options) &&
			       !has_range(options) && !needs_cpus(options) && !options->lines &&
			       !options->interpreter;
	/* The cause of a wait may be in any thread. */
	if (!needs_all_waits(options) && !(options->annotate && history.wall)) {
		history.pids = options->pids.items;
		history.pid_count = options->pids.count;
		history.tids = options->tids.items;
		history.tid_count = options->tids.count;
	}
	return history_fetch(&history, profile, NULL, NULL);
}

struct view *view_open(const struct view_options *options)
{
	const char *path = options->history.since ? "the history" : options->input ?: VIEW_DEFAULT_INPUT;
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	AUTO_SHRINKER struct shrinker shrinker = {};
	AUTO_RANGE_CUTTER struct range_cutter cutter = { .options = options };
	const struct view_options unfiltered = { .keep_times = true, .interpreter = true };

	profile->merge_samples =
		!options->keep_times && !needs_all_waits(options) && !has_range(options);
	profile->kept_details = needs_all_waits(options) ? ALL_ATTRIBUTES
				: needs_cpus(options)	 ? ATTRIBUTE_BIT(ATTR_CPU)
							 : 0;
	profile->count_stacks = options->count_stacks;
	late_names_attach(profile);
	shrinker_attach(&shrinker, profile, needs_all_waits(options) ? &unfiltered : options,
			&default_shrink_limits);
	/* Waits are judged by the whole recording. */
	if (has_range(options) && !needs_all_waits(options))
		shrinker.cutter = &cutter;
	if ((options->history.since ? load_history(options, profile)
				    : input_load(path, options->event, profile)) < 0)
		return NULL;
	shrinker_finish(&shrinker);
	/* Filters move the samples, after which nothing can be merged into them. */
	pool_release(&profile->merged_samples);

	bool had_samples = profile->samples.count || cutter.had_samples;
	struct view *view = make_view(TAKE_PTR(profile), options, &cutter);

	if (view)
		shrinker_hand_over(&shrinker, view);
	if (view && weight_is_zero(view->total))
		log_info("no %ssamples in %s%s",
			 view->profile->value_type == VALUE_CPU ? "CPU " : "", input_name(path),
			 had_samples && !view->profile->samples.count ? " pass the filters" : "");
	return view;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	profile_free(view->profile);
	free(view->threads);
	pool_release(&view->title_labels);
	free(view->groups_by_set);
	free(view->groups.items);
	free(view->cells);
	pool_release(&view->counted);
	free(view->calls.items);
	free(view->in_probe);
	free(view->cuts);
	free(view->reduction);
	free(view->mismatch);
	free(view->freeing);
	free(view);
}
