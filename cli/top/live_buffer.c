#include "cli/top/live_buffer.h"

#include "cli/sources/symbols/late_names.h"
#include "cli/top/thread_table.h"

/* Dropping the old takes a copy of the rest, so it is done only now and then. */
#define LEAST_HELD_NS (MINUTE_NS + 5 * NS_PER_SEC)
#define MOST_HELD_NS (MINUTE_NS + 30 * NS_PER_SEC)

static void close_segment(struct live_buffer *live)
{
	access_filter_free(TAKE_PTR(live->access_filter));
	decoder_free(TAKE_PTR(live->decoder));
	profile_free(TAKE_PTR(live->segment));
}

static int decode(struct live_buffer *live, const struct chunk *chunk, struct error *error)
{
	if (live->decoder) {
		u64 segments = decoder_segments(live->decoder);
		int r = decoder_add(live->decoder, chunk, error);

		if (r < 0 || decoder_segments(live->decoder) == segments)
			return r;
		/* The daemon has forgotten its names, so this can too. */
		close_segment(live);
	}
	live->segment = profile_new();
	late_names_attach(live->segment);
	live->decoder = decoder_new(live->segment);
	return decoder_add(live->decoder, chunk, error);
}

/* A new recording lists the living afresh, so all others have ended in the gap. */
static void end_all_threads(struct profile *profile)
{
	CLEANUP(thread_table_release)
	struct thread_table thread_table = thread_table_make(profile, UINT64_MAX);

	for (u32 id = 0; id < thread_table.entries.count; id++) {
		const struct thread_entry *entry = pool_at(&thread_table.entries, id);

		if (entry->accounted && !entry->gone)
			profile_add_usage(profile,
					  &(struct profile_usage){ .time_ns = profile->end_ns + 1,
								   .thread = entry->thread,
								   .gone = true });
	}
}

static void begin_recording(struct live_buffer *live)
{
	struct timeline *timeline = &live->timeline;
	const struct profile *segment = live->segment;

	/* Nothing is kept across a long gap, or if the clock was set back. */
	if (timeline->profile && segment->start_ns > timeline->profile->end_ns &&
	    segment->start_ns - timeline->profile->end_ns < MINUTE_NS) {
		end_all_threads(timeline->profile);
		timeline->resumed_ns = segment->usage_times.count ? segment->usage_times.items[0]
								  : segment->start_ns;
	} else {
		timeline_release(timeline);
		timeline->profile = profile_new();
		timeline->profile->start_ns = segment->start_ns;
	}
	profile_copy_info(timeline->profile, segment);
	live->is_resuming = false;
}

static void drop_the_old(struct live_buffer *live)
{
	struct profile *profile = live->timeline.profile;
	u64 held_ns = profile->end_ns - profile->start_ns;
	bool is_full = profile_memory(profile) > (live->max_memory ?: LIVE_BUFFER_MAX_MEMORY);

	if (!is_full && held_ns <= MOST_HELD_NS)
		return;

	u64 cut_ns = profile->end_ns - MIN(is_full ? held_ns / 2 : held_ns, LEAST_HELD_NS);
	u64 boundary_ns = timeline_boundary(&live->timeline, cut_ns);
	bool is_near = boundary_ns > profile->start_ns + (cut_ns - profile->start_ns) / 2;
	struct slicing rest = { .range = { is_near ? boundary_ns : cut_ns, profile->end_ns } };

	access_filter_free(TAKE_PTR(live->access_filter));
	live->timeline.profile = profile_slice(profile, &rest);
	profile_free(profile);
}

int live_buffer_add(struct live_buffer *live, const struct chunk *chunk, struct error *error)
{
	int r = decode(live, chunk, error);

	/* A large first snapshot may begin with chunks of only names. */
	if (r < 0 || !live->segment->start_ns)
		return r;
	if (!live->timeline.profile || live->is_resuming)
		begin_recording(live);

	struct profile *profile = live->timeline.profile;
	u64 start_ns = profile->start_ns, end_ns = MAX(profile->end_ns, start_ns);

	if (!live->access_filter)
		live->access_filter = access_filter_new(live->segment, profile, 0);
	access_filter_move_all(live->access_filter, live->segment);
	profile->start_ns = start_ns;
	profile->end_ns = MAX(profile->end_ns, end_ns);
	drop_the_old(live);
	return 0;
}

void live_buffer_resume(struct live_buffer *live)
{
	close_segment(live);
	live->is_resuming = true;
}

void live_buffer_release(struct live_buffer *live)
{
	close_segment(live);
	timeline_release(&live->timeline);
}
