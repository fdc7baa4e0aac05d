#include "cli/view/range.h"

#include <errno.h>
#include <math.h>

#include "cli/view/range_usage.h"
#include "cli/view/view.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

void range_cutter_release(struct range_cutter *cutter)
{
	free(cutter->runs.items);
}

bool range_cut_sample(const struct profile *profile, struct time_range range,
		      struct profile_sample *sample)
{
	u64 length = profile_is_wall(profile) ? MIN(sample->ns, sample->time_ns) : 0;
	u64 begin = MAX(sample->time_ns - length, range.since_ns);
	u64 end = MIN(sample->time_ns, range.until_ns);

	if (!length)
		return sample->time_ns >= range.since_ns && sample->time_ns < range.until_ns;
	if (end <= begin)
		return false;
	if (end - begin < length) {
		sample->count *= (double)(end - begin) / (double)length;
		sample->ns = end - begin;
		sample->time_ns = end;
	}
	return true;
}

static int resolve(struct range_cutter *cutter, const struct profile *profile, struct error *error)
{
	struct time_range source = { profile->start_ns, profile->end_ns }, *asked = &cutter->asked;
	int r = when_parse_part(cutter->options->from, cutter->options->to, source,
				clock_ns(CLOCK_REALTIME), asked, error);

	/* Samples stick out a little at a source's ends, and its parts are to add up to all. */
	cutter->kept = ALL_TIME;
	if (r == 0 && asked->since_ns > source.since_ns)
		cutter->kept.since_ns = asked->since_ns;
	if (r == 0 && asked->until_ns > source.since_ns && asked->until_ns < source.until_ns)
		cutter->kept.until_ns = asked->until_ns;
	return r;
}

static bool is_near(u64 time_ns, u64 edge_ns)
{
	return MAX(time_ns, edge_ns) - MIN(time_ns, edge_ns) <= RANGE_EDGE_NS;
}

static void note_new_samples(struct range_cutter *cutter, const struct profile *profile)
{
	for (size_t i = cutter->done; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		cutter->had_samples = true;
		if (sample_state(profile, sample) == STATE_RUNNING && !profile_is_memory(profile) &&
		    (is_near(sample->time_ns, cutter->asked.since_ns) ||
		     is_near(sample->time_ns, cutter->asked.until_ns)))
			VECTOR_PUSH(&cutter->runs,
				    (struct run){ profile_thread(profile, sample->thread)->tid,
						  sample->time_ns, sample->ns });
	}
}

/* Whole counts stay whole. Each remainder is carried on, so that the total stays right. */
static void cut_samples(struct range_cutter *cutter, struct profile *profile, size_t first)
{
	size_t kept = first;

	for (size_t i = first; i < profile->samples.count; i++) {
		struct profile_sample sample = profile->samples.items[i];
		bool was_whole = sample.count == floor(sample.count);

		cutter->lacks_times |= !sample.time_ns;
		if (!range_cut_sample(profile, cutter->kept, &sample))
			continue;
		if (was_whole && sample.count != floor(sample.count)) {
			cutter->carry += sample.count;
			sample.count = floor(cutter->carry + 0.5);
			cutter->carry -= sample.count;
		}
		profile->samples.items[kept++] = sample;
	}
	cutter->done = profile->samples.count = kept;
}

bool range_cut_new_samples(struct range_cutter *cutter, struct profile *profile)
{
	struct time_range before = cutter->kept;
	struct error error;

	if (!profile->start_ns || resolve(cutter, profile, &error) < 0)
		return false;

	bool start_moved = cutter->kept.since_ns != before.since_ns;

	note_new_samples(cutter, profile);
	cut_samples(cutter, profile,
		    start_moved || cutter->kept.until_ns != before.until_ns ? 0 : cutter->done);
	return start_moved && !before.since_ns;
}

static int explain_no_overlap(const struct range_cutter *cutter, const struct profile *profile)
{
	const struct view_options *options = cutter->options;
	struct time_range asked = cutter->asked;
	AUTO_FREE char *span =
		when_is_time_of_day(profile->start_ns)
			? xasprintf(", from %s to %s", when_format(profile->start_ns).text,
				    when_format(profile->end_ns).text)
			: xstrdup("");
	AUTO_FREE char *cause = NULL;

	if (options->from && options->to && asked.since_ns >= asked.until_ns)
		cause = xasprintf("%s: it begins at \"%s\" and ends at \"%s\"",
				  asked.since_ns == asked.until_ns ? "is empty" : "is reversed",
				  options->from, options->to);
	else if (options->from && asked.since_ns >= profile->end_ns)
		cause = xasprintf("begins at \"%s\", when the input has ended", options->from);
	else if (options->to && asked.until_ns <= profile->start_ns)
		cause = xasprintf("ends at \"%s\", when the input has not begun", options->to);
	else
		return 0;
	return log_error(-ERANGE, "the range %s; %s lasts %s%s", cause,
			 options->history.role ?: "the input",
			 number_time((double)(profile->end_ns - profile->start_ns)).text, span);
}

int range_check(struct range_cutter *cutter, const struct profile *profile)
{
	struct error error;
	int r;

	cutter->kept = ALL_TIME;
	if (!has_range(cutter->options))
		return 0;
	for (size_t i = 0; i < profile->samples.count; i++)
		cutter->lacks_times |= !profile->samples.items[i].time_ns;
	if (!profile->start_ns || profile->end_ns < profile->start_ns || cutter->lacks_times)
		return log_error(
			-ENODATA,
			"--from and --to need to know when each sample was taken, and the input does not say, as folded text never does; give them the recording itself");
	if ((r = resolve(cutter, profile, &error)) < 0)
		return log_error(r, "%s", error.text);
	return explain_no_overlap(cutter, profile);
}

int range_settle(struct range_cutter *cutter, struct view *view)
{
	struct profile *profile = view->profile;
	int r = range_check(cutter, profile);

	view->range = cutter->kept;
	view->source_start_ns = profile->start_ns;
	if (r < 0 || !view_is_part(view))
		return r;
	if (view->options->normalize_function)
		return log_error(
			-ENODATA,
			"cannot normalize a range by %s: calls are counted only for a whole recording; give --normalize a number, or leave out --from and --to",
			view->options->normalize_function);
	if (profile->calls.count)
		log_info("calls are counted only for a whole recording, so a range shows none");
	profile->is_partial = true;
	return 0;
}

/* These count samples and calls, and nothing says when. */
static void drop_counts(struct profile *profile)
{
	static const char *const untimed[] = {
		COUNTER_TAKEN,
		COUNTER_DELIVERED,
		COUNTER_LOST "*",
		COUNTER_TRUNCATED "*",
		COUNTER_CALLS_MISSED,
		COUNTER_CALLS_SHARED "*",
		NULL,
	};
	AUTO_POOL struct pool all = profile->counters;

	pool_release(&profile->calls);
	profile->counters = POOL_KEYED(struct profile_counter, zero);
	for (u32 id = 0; id < all.count; id++) {
		const struct profile_counter *counter = pool_at(&all, id);
		const char *name = profile_string(profile, counter->name);

		if (!text_matches_any(name, untimed))
			profile_count(profile, name, counter->value);
	}
}

void range_apply(struct range_cutter *cutter, struct view *view)
{
	struct profile *profile = view->profile;

	if (!view_is_part(view))
		return;
	note_new_samples(cutter, profile);
	cut_samples(cutter, profile, 0);
	drop_counts(profile);

	struct time_range part = { MAX(view->range.since_ns, profile->start_ns),
				   MIN(view->range.until_ns, profile->end_ns) };

	range_cut_usage(cutter, view, part);
	profile->start_ns = part.since_ns;
	profile->end_ns = part.until_ns;
}
