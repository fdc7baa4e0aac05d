#include "daemon/history/slice.h"

#include <errno.h>
#include <string.h>

#include "lib/encoding/decoder.h"
#include "lib/encoding/encoder.h"
#include "lib/profile/access_filter.h"

/* A sample that had to wait for its binary, or for a stalled daemon, lies in a later segment. */
#define LATENESS_NS (20 * NS_PER_SEC)

/* Well above what the daemon writes into one. */
#define MAX_SEGMENT_MEMORY (256 * MIB)

/* So many are encoded at a time, while they are still in the CPU's cache. */
#define SAMPLES_PER_FLUSH 8192

#define COUNTER_LOST_IN_HISTORY COUNTER_LOST "history"

struct reading {
	struct slice *slice;
	struct buffer *out;
	u64 shift_ns;
	struct chunk_reader reader;
	struct profile *stored, *selected;
	struct decoder *decoder;
	struct access_filter *access_filter;
	struct encoder *encoder;
	VECTOR(bool) wanted; /* by thread */
	u32 lost_frame;	     /* in `stored` */
};

static void reading_release(struct reading *reading)
{
	chunk_reader_release(&reading->reader);
	encoder_free(reading->encoder);
	access_filter_free(reading->access_filter);
	decoder_free(reading->decoder);
	profile_free(reading->selected);
	profile_free(reading->stored);
	free(reading->wanted.items);
}

bool slice_touches(const struct slice *slice, const struct segment *segment)
{
	return segment->from_ns < slice->selection.until_ns + LATENESS_NS &&
	       segment->until_ns + LATENESS_NS > slice->selection.since_ns;
}

static struct profile *new_result(const struct slice *slice)
{
	struct profile *profile = profile_new();

	profile->start_ns = slice->selection.since_ns;
	profile->end_ns = slice->selection.until_ns;
	profile->period_ns = slice->period_ns;
	profile->grouping = slice->selection.grouping;
	profile->target = profile_add_string(profile, slice->selection.description);
	return profile;
}

static void select_samples(struct reading *reading)
{
	const struct selection *selection = &reading->slice->selection;
	struct profile *stored = reading->stored;

	while (reading->wanted.count < stored->threads.count)
		VECTOR_PUSH(&reading->wanted,
			    selection_wants(selection, stored, reading->wanted.count));
	for (size_t i = 0; i < stored->samples.count; i++) {
		struct profile_sample sample = stored->samples.items[i];

		sample.time_ns += reading->shift_ns;
		if (!reading->wanted.items[sample.thread] || sample.time_ns < selection->since_ns ||
		    sample.time_ns >= selection->until_ns ||
		    !access_filter_add_sample(reading->access_filter, sample))
			continue;
		reading->slice->samples += (u64)sample.count;
		if (profile_stack(stored, sample.stack)->frame == reading->lost_frame)
			reading->slice->lost += (u64)sample.count;
	}
	stored->samples.count = 0;
}

/* A chunk's counters are of the time since the one before. */
static void select_throttling(struct reading *reading, u64 since_ns)
{
	const struct selection *selection = &reading->slice->selection;
	struct profile *stored = reading->stored;

	if (MAX(since_ns, stored->start_ns) + reading->shift_ns < selection->until_ns &&
	    stored->end_ns + reading->shift_ns > selection->since_ns)
		reading->slice->throttled += profile_counter_sum(stored, COUNTER_THROTTLED);
	pool_release(&stored->counters);
}

static void flush(struct reading *reading)
{
	struct profile *selected = reading->selected;
	struct slice *slice = reading->slice;

	if (!selected->samples.count)
		return;
	slice->period_ns = selected->period_ns = reading->stored->period_ns;
	snprintf(slice->host, sizeof(slice->host), "%s",
		 profile_string(reading->stored, reading->stored->host));
	selected->host = profile_add_string(selected, slice->host);
	encoder_flush(reading->encoder, false, reading->out);
}

/* Whether a segment that has got as far as this time has nothing more for it. */
static bool is_past_the_range(const struct slice *slice, u64 reached_ns)
{
	return reached_ns >= slice->selection.until_ns + LATENESS_NS;
}

static int take_chunks(struct reading *reading, struct error *error)
{
	struct chunk chunk;
	int r;

	while ((r = chunk_reader_next(&reading->reader, &chunk, error)) > 0) {
		u64 since_ns = reading->stored->end_ns;

		r = decoder_add(reading->decoder, &chunk, error);
		if (r < 0)
			return r;
		select_samples(reading);
		select_throttling(reading, since_ns);
		if (reading->selected->samples.count >= SAMPLES_PER_FLUSH)
			flush(reading);
		if (profile_memory(reading->stored) + profile_memory(reading->selected) >
		    MAX_SEGMENT_MEMORY)
			return error_set(error, -EFBIG,
					 "it needs more than the limit of %llu MiB of memory",
					 MAX_SEGMENT_MEMORY / MIB);
	}
	return r;
}

static int read_segment(struct reading *reading, int fd, struct error *error)
{
	ssize_t got;

	while ((got = chunk_reader_fill(&reading->reader, fd)) > 0) {
		int r = take_chunks(reading, error);
		u64 end_ns = reading->stored->end_ns;

		if (r < 0 ||
		    (end_ns && is_past_the_range(reading->slice, end_ns + reading->shift_ns)))
			return r;
	}
	if (got < 0)
		return error_set(error, (int)got, "%s", strerror((int)-got));
	if (reading->reader.input.size || !reading->reader.offset)
		return error_set(error, -EBADMSG, "it is torn at byte %llu",
				 reading->reader.offset);
	return 0;
}

int slice_add(struct slice *slice, const struct segment *segment, int fd, struct buffer *out,
	      struct error *error)
{
	CLEANUP(reading_release)
	struct reading reading = {
		.slice = slice,
		.out = out,
		.shift_ns = segment->shift_ns,
		.stored = profile_new(),
		.selected = new_result(slice),
	};

	reading.stored->repeat_stacks = reading.selected->repeat_stacks = true;
	reading.decoder = decoder_new(reading.stored);
	reading.access_filter =
		access_filter_new(reading.stored, reading.selected, slice->selection.viewer);
	reading.encoder = encoder_new(reading.selected);
	reading.lost_frame = profile_add_marker(reading.stored, MARKER_LOST);

	int r = read_segment(&reading, fd, error);

	flush(&reading);
	return r;
}

/* The stored counters are of all threads and times, so the slice gets its own. */
void slice_finish(const struct slice *slice, struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *profile = new_result(slice);
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);

	profile->host = profile_add_string(profile, slice->host);
	profile_count(profile, COUNTER_TAKEN, slice->samples);
	profile_count(profile, COUNTER_DELIVERED, slice->samples - slice->lost);
	if (slice->lost)
		profile_count(profile, COUNTER_LOST_IN_HISTORY, slice->lost);
	if (slice->throttled)
		profile_count(profile, COUNTER_THROTTLED, slice->throttled);
	encoder_flush(encoder, true, out);
}
