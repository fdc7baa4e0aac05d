#include "cli/top/intake.h"

#include "cli/top/roster.h"

/* Dropping the old takes a copy of the rest, so it is done only now and then. */
#define LEAST_HELD_NS (MINUTE_NS + 5 * NS_PER_SEC)
#define MOST_HELD_NS (MINUTE_NS + 30 * NS_PER_SEC)

static void close_inbox(struct intake *intake)
{
	access_filter_free(TAKE_PTR(intake->access_filter));
	decoder_free(TAKE_PTR(intake->decoder));
	profile_free(TAKE_PTR(intake->inbox));
}

static int decode(struct intake *intake, const struct chunk *chunk, struct error *error)
{
	if (intake->decoder) {
		u64 segments = decoder_segments(intake->decoder);
		int r = decoder_add(intake->decoder, chunk, error);

		if (r < 0 || decoder_segments(intake->decoder) == segments)
			return r;
		/* The daemon has forgotten its names, so this can too. */
		close_inbox(intake);
	}
	intake->inbox = profile_new();
	intake->decoder = decoder_new(intake->inbox);
	return decoder_add(intake->decoder, chunk, error);
}

/* A new recording lists the living afresh, so all others have ended in the gap. */
static void end_all_threads(struct profile *profile)
{
	CLEANUP(roster_release) struct roster roster = roster_make(profile, UINT64_MAX);

	for (u32 id = 0; id < roster.members.count; id++) {
		const struct member *member = pool_at(&roster.members, id);

		if (member->accounted && !member->gone)
			profile_add_usage(profile,
					  &(struct profile_usage){ .time_ns = profile->end_ns + 1,
								   .thread = member->thread,
								   .gone = true });
	}
}

static void begin_recording(struct intake *intake)
{
	struct timeline *timeline = &intake->timeline;
	const struct profile *inbox = intake->inbox;

	/* Nothing is kept across a long gap, or if the clock was set back. */
	if (timeline->profile && inbox->start_ns > timeline->profile->end_ns &&
	    inbox->start_ns - timeline->profile->end_ns < MINUTE_NS) {
		end_all_threads(timeline->profile);
		timeline->resumed_ns =
			inbox->censuses.count ? inbox->censuses.items[0] : inbox->start_ns;
	} else {
		timeline_release(timeline);
		timeline->profile = profile_new();
		timeline->profile->start_ns = inbox->start_ns;
	}
	profile_copy_info(timeline->profile, inbox);
	intake->is_resuming = false;
}

static void drop_the_old(struct intake *intake)
{
	struct profile *profile = intake->timeline.profile;
	u64 held_ns = profile->end_ns - profile->start_ns;
	bool is_full = profile_memory(profile) > (intake->max_memory ?: INTAKE_MAX_MEMORY);

	if (!is_full && held_ns <= MOST_HELD_NS)
		return;

	u64 cut_ns = profile->end_ns - MIN(is_full ? held_ns / 2 : held_ns, LEAST_HELD_NS);
	u64 beat_ns = timeline_beat(&intake->timeline, cut_ns);
	bool is_near = beat_ns > profile->start_ns + (cut_ns - profile->start_ns) / 2;
	struct slicing rest = { .range = { is_near ? beat_ns : cut_ns, profile->end_ns } };

	access_filter_free(TAKE_PTR(intake->access_filter));
	intake->timeline.profile = profile_slice(profile, &rest);
	profile_free(profile);
}

int intake_add(struct intake *intake, const struct chunk *chunk, struct error *error)
{
	int r = decode(intake, chunk, error);

	/* A large first snapshot may begin with chunks of only names. */
	if (r < 0 || !intake->inbox->start_ns)
		return r;
	if (!intake->timeline.profile || intake->is_resuming)
		begin_recording(intake);

	struct profile *profile = intake->timeline.profile;
	u64 start_ns = profile->start_ns, end_ns = MAX(profile->end_ns, start_ns);

	if (!intake->access_filter)
		intake->access_filter = access_filter_new(intake->inbox, profile, 0);
	access_filter_move_all(intake->access_filter, intake->inbox);
	profile->start_ns = start_ns;
	profile->end_ns = MAX(profile->end_ns, end_ns);
	drop_the_old(intake);
	return 0;
}

void intake_resume(struct intake *intake)
{
	close_inbox(intake);
	intake->is_resuming = true;
}

void intake_release(struct intake *intake)
{
	close_inbox(intake);
	timeline_release(&intake->timeline);
}
