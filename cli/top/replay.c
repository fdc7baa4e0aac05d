#include "cli/top/replay.h"

#include <errno.h>
#include <fnmatch.h>

#include "cli/print/mismatch.h"
#include "cli/sources/input/input.h"
#include "cli/sources/symbols/late_names.h"
#include "cli/view/range_usage.h"
#include "cli/view/shrink.h"

struct narrowing {
	const struct profile *profile;
	const struct target_options *target;
};

static bool is_in_target(const void *context, const struct profile_thread *thread)
{
	const struct narrowing *narrowing = context;
	const struct target_options *target = narrowing->target;
	u32 id = target->option == TARGET_OPTION_PID ? thread->pid : thread->tid;

	if (target->option == TARGET_OPTION_CONTAINER)
		return container_has_thread(&target->container, narrowing->profile, thread);
	for (size_t i = 0; i < target->ids.count; i++)
		if (target->ids.items[i] == id)
			return true;
	return target->text && thread->tid &&
	       fnmatch(target->text, profile_string(narrowing->profile, thread->process), 0) == 0;
}

static int narrow(struct timeline *timeline, const struct target_options *target, const char *name)
{
	CLEANUP(profile_freep) struct profile *whole = timeline->profile;
	AUTO_FREE char *description = target_describe(target);
	struct slicing slicing = {
		.range = { whole->start_ns, whole->end_ns },
		.keeps = is_in_target,
		.context = &(struct narrowing){ whole, target },
	};

	timeline->profile = profile_slice(whole, &slicing);
	if (container_check_profile(&target->container, whole, name) < 0)
		return -ESRCH;
	if (timeline->profile->threads.count > 1)
		return 0;
	return log_error(-ESRCH, "%s has no thread of %s; \"thprofctl threads\" lists its threads",
			 name, description);
}

/* A replay steps from one reading of the kernel's accounting to the next, so it keeps whole ones.
 */
static int cut_to_range(const struct top_options *options, struct timeline *timeline)
{
	const struct view_options view = { .from = options->from, .to = options->to };
	AUTO_RANGE_CUTTER struct range_cutter cutter = { .options = &view };
	int r = range_check(&cutter, timeline->profile);

	if (r < 0 || !has_range(&view))
		return r;

	CLEANUP(profile_freep) struct profile *whole = timeline->profile;
	struct time_range range = { MAX(cutter.kept.since_ns, whole->start_ns),
				    MIN(cutter.kept.until_ns, whole->end_ns) };

	if (whole->usage_times.count)
		range = (struct time_range){ scans_around(whole, range.since_ns + 1).since_ns,
					     scans_around(whole, range.until_ns).until_ns };
	timeline->profile = profile_slice(whole, &(struct slicing){ .range = range });
	return 0;
}

static void note_freeing(const struct profile *profile)
{
	struct growth_check growth = growth_by_kernel(profile);
	AUTO_FREE char *note = freeing_describe(&growth);

	if (note)
		log_info("%s", note);
}

int replay_load(const struct top_options *options, struct timeline *timeline)
{
	const struct target_options *target = &options->record.target;
	struct history_options history = record_history_options(&options->record);
	const char *name = options->input ? input_name(options->input) : "the history";
	struct profile *profile = timeline->profile = profile_new();
	const struct view_options view = { .keep_times = true };
	AUTO_SHRINKER struct shrinker shrinker = {};

	late_names_attach(profile);
	shrinker_attach(&shrinker, profile, &view, &default_shrink_limits);

	int r = options->input ? input_load(options->input, NULL, profile)
			       : history_fetch(&history, profile, NULL, NULL);

	if (r < 0)
		return r;
	shrinker_finish(&shrinker);

	AUTO_FREE char *losses = shrinker_describe(&shrinker);

	if (shrinker.limits.nodes < default_shrink_limits.nodes)
		notice_append(
			&losses,
			xstrdup("the call tree is too large, so the rarest stacks have " MARKER_PRUNED
				" in place of some callers"));
	if (losses)
		log_warning("%s", losses);
	note_freeing(profile);
	history_settle_usage(profile, true);
	history_warn_of_resolution(profile, profile_is_wall(profile));
	if (!profile->start_ns || profile->end_ns <= profile->start_ns ||
	    profile->end_ns > INT64_MAX ||
	    (profile_counter_sum(profile, COUNTER_IMPORTED) && !profile->period_ns))
		return log_error(
			-ENODATA,
			"cannot replay %s: it has no times; \"thprofctl threads\" and \"thprofctl report\" show it whole",
			name);
	/* One that was cut short ends between two. */
	if (profile->usage_times.count)
		profile_add_usage_time(profile, profile->end_ns);
	if ((r = cut_to_range(options, timeline)) < 0)
		return r;
	if (options->input && target->option && target->option != TARGET_OPTION_ALL)
		return narrow(timeline, target, name);
	return 0;
}
