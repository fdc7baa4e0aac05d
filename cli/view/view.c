#include "cli/view/view.h"

#include <math.h>

#include "cli/input/input.h"
#include "cli/lines/lines.h"
#include "cli/print/number.h"
#include "cli/view/filter.h"
#include "cli/view/groups.h"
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

/* Gives times to input that has only counts, if asked to; returns whether there are times. */
static bool settle_times(struct profile *profile, const struct view_options *options)
{
	bool timed = profile->period_ns;

	for (size_t i = 0; i < profile->samples.count && !timed; i++)
		timed = profile->samples.items[i].ns;
	if (timed && options->period_ns)
		log_warning("--period is ignored, since the input has times of its own");
	if (timed || (!options->period_ns && !options->needs_ns))
		return timed;

	profile->period_ns = options->period_ns ?: ASSUMED_PERIOD_NS;
	if (!options->period_ns && profile->samples.count)
		log_warning(
			"the input has no times, so a count is taken as %s; give the real time with --period",
			number_time(ASSUMED_PERIOD_NS).text);
	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];

		sample->ns = number_round(sample->count * (double)profile->period_ns);
	}
	return true;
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

struct view *view_new(struct profile *profile, const struct view_options *options)
{
	CLEANUP(view_freep) struct view *view = xcalloc(1, sizeof(*view));

	view->profile = profile;
	view->options = options;
	view->timed = settle_times(profile, options);
	view->no_frames =
		profile_add_stack(profile, 0, profile_add_marker(profile, MARKER_NO_FRAMES));
	warn_of_lost_samples(profile);
	threads_identify(view);
	if (filter_threads(view) < 0)
		return NULL;
	if (options->lines)
		lines_add(profile);
	filter_stacks(view);
	if (options->whole_counts)
		round_counts(profile);
	view_regroup(view, options->has_grouping ? options->grouping : profile->grouping);
	return TAKE_PTR(view);
}

struct view *view_open(const struct view_options *options)
{
	const char *path = options->input ?: VIEW_DEFAULT_INPUT;
	CLEANUP(profile_freep) struct profile *profile = profile_new();

	profile->merge_samples = !options->keep_times;
	if (input_load(path, profile) < 0)
		return NULL;
	/* Filters move the samples, after which nothing can be merged into them. */
	pool_release(&profile->merged_samples);

	bool had_samples = profile->samples.count;
	struct view *view = view_new(TAKE_PTR(profile), options);

	if (view && weight_is_zero(view->total))
		log_info("no CPU samples in %s%s", input_name(path),
			 had_samples && !view->profile->samples.count ? " pass the filters" : "");
	return view;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	profile_free(view->profile);
	free(view->threads);
	free(view->groups.items);
	free(view->cells);
	free(view);
}
