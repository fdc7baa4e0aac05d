#include "cli/top/timeline.h"

/* Thread scans are not quite regular, and a span may be shorter by this for it. */
#define SLACK_NS (300 * NS_PER_MS)

#define NEAR_NS (5 * MINUTE_NS)

void timeline_release(struct timeline *timeline)
{
	profile_free(timeline->profile);
	profile_free(timeline->near);
	*timeline = (struct timeline){};
}

static size_t scans_until(const struct profile *profile, u64 time_ns)
{
	size_t low = 0, high = profile->usage_times.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (profile->usage_times.items[middle] <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static u64 within(const struct profile *profile, u64 time_ns)
{
	return MIN(MAX(time_ns, profile->start_ns), profile->end_ns);
}

/* A recording's first thread scan follows its start at once, and stands for it. */
static size_t opening_scans(const struct profile *profile)
{
	return profile->usage_times.count &&
	       profile->usage_times.items[0] < profile->start_ns + SLACK_NS;
}

u64 timeline_boundary(const struct timeline *timeline, u64 time_ns)
{
	const struct profile *profile = timeline->profile;
	size_t count = scans_until(profile, time_ns);

	if (profile->usage_times.count)
		return within(profile, count > opening_scans(profile)
					       ? profile->usage_times.items[count - 1]
					       : 0);
	time_ns = within(profile, time_ns);
	return time_ns == profile->end_ns ? time_ns
					  : time_ns - (time_ns - profile->start_ns) % NS_PER_SEC;
}

u64 timeline_end(const struct timeline *timeline)
{
	return timeline_boundary(timeline, UINT64_MAX);
}

u64 timeline_next(const struct timeline *timeline, u64 time_ns)
{
	const struct profile *profile = timeline->profile;
	size_t next = MAX(scans_until(profile, time_ns), opening_scans(profile));

	if (!profile->usage_times.count)
		return within(profile, timeline_boundary(timeline, time_ns) + NS_PER_SEC);
	return next < profile->usage_times.count ? within(profile, profile->usage_times.items[next])
						 : timeline_end(timeline);
}

struct time_range timeline_span(const struct timeline *timeline, u64 until_ns, u64 length_ns)
{
	u64 wanted_ns = length_ns && length_ns < until_ns ? until_ns - length_ns : 0;
	u64 since_ns = timeline_boundary(timeline, wanted_ns),
	    later_ns = timeline_next(timeline, since_ns);

	if (since_ns < wanted_ns && later_ns + SLACK_NS < until_ns &&
	    later_ns - wanted_ns < wanted_ns - since_ns)
		since_ns = later_ns;
	if (until_ns >= timeline->resumed_ns)
		since_ns = MAX(since_ns, timeline_boundary(timeline, timeline->resumed_ns));
	return (struct time_range){ MIN(since_ns, until_ns), until_ns };
}

u64 timeline_ahead(const struct timeline *timeline, u64 since_ns, u64 length_ns)
{
	u64 end_ns = timeline_end(timeline);

	if (!length_ns || end_ns <= since_ns || end_ns - since_ns <= length_ns - SLACK_NS)
		return 0;
	return timeline_next(timeline, since_ns + length_ns - SLACK_NS);
}

struct profile *timeline_around(struct timeline *timeline, struct time_range span)
{
	struct profile *whole = timeline->profile, *near = timeline->near;
	/* The ends of a profile are taken loosely, so the span keeps clear of those that are cut.
	 */
	u64 since_ns = within(whole, span.since_ns - MIN(span.since_ns, MINUTE_NS + SLACK_NS));
	u64 until_ns = within(whole, span.until_ns + SLACK_NS);

	if (whole->end_ns - whole->start_ns < 2 * NEAR_NS || until_ns - since_ns > NEAR_NS)
		return whole;
	if (near && near->start_ns <= since_ns && near->end_ns >= until_ns)
		return near;

	struct slicing around = { .range = { within(whole, since_ns - MIN(since_ns, MINUTE_NS)),
					     within(whole, until_ns + NEAR_NS) } };

	profile_free(timeline->near);
	return timeline->near = profile_slice(whole, &around);
}
