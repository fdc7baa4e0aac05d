#include "daemon/history/slice.h"

#include <errno.h>
#include <string.h>

#include "daemon/sessions/excerpt.h"
#include "lib/encoding/decoder.h"
#include "lib/encoding/encoder.h"
#include "lib/profile/quality.h"

/* A sample that had to wait for its binary, or for a stalled daemon, lies in a later segment. */
#define LATENESS_NS (20 * NS_PER_SEC)

/* Well above what the daemon writes into one. */
#define MAX_SEGMENT_MEMORY (256 * MIB)

#define COUNTER_LOST_IN_HISTORY COUNTER_LOST "history"

struct reading {
	struct slice *slice;
	u64 shift_ns;
	struct chunk_reader reader;
	struct profile *stored, *selected;
	struct decoder *decoder;
	struct excerpt *excerpt;
	VECTOR(bool) wanted; /* by thread */
};

static void reading_release(struct reading *reading)
{
	chunk_reader_release(&reading->reader);
	excerpt_free(reading->excerpt);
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
		if (reading->wanted.items[sample.thread] && sample.time_ns >= selection->since_ns &&
		    sample.time_ns < selection->until_ns)
			excerpt_add_sample(reading->excerpt, sample);
	}
	stored->samples.count = 0;
}

static int take_chunks(struct reading *reading, struct error *error)
{
	struct chunk chunk;
	int r;

	while ((r = chunk_reader_next(&reading->reader, &chunk, error)) > 0) {
		r = decoder_add(reading->decoder, &chunk, error);
		if (r < 0)
			return r;
		select_samples(reading);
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

		if (r < 0)
			return r;
	}
	if (got < 0)
		return error_set(error, (int)got, "%s", strerror((int)-got));
	if (reading->reader.input.size || !reading->reader.offset)
		return error_set(error, -EBADMSG, "it is torn at byte %llu",
				 reading->reader.offset);
	return 0;
}

/* The stored counters are of all threads and times, so the slice gets its own. */
static u64 count_samples(struct profile *profile)
{
	struct profile_quality quality = profile_quality(profile);

	profile_count(profile, COUNTER_TAKEN, (u64)(quality.delivered + quality.lost));
	profile_count(profile, COUNTER_DELIVERED, (u64)quality.delivered);
	if (quality.lost > 0)
		profile_count(profile, COUNTER_LOST_IN_HISTORY, (u64)quality.lost);
	return (u64)(quality.delivered + quality.lost);
}

static void encode(struct profile *profile, bool last, struct buffer *out)
{
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);

	encoder_flush(encoder, last, out);
}

int slice_add(struct slice *slice, const struct segment *segment, int fd, struct buffer *out,
	      struct error *error)
{
	CLEANUP(reading_release)
	struct reading reading = {
		.slice = slice,
		.shift_ns = segment->shift_ns,
		.stored = profile_new(),
		.selected = new_result(slice),
	};

	reading.stored->repeat_stacks = reading.selected->repeat_stacks = true;
	reading.decoder = decoder_new(reading.stored);
	reading.excerpt = excerpt_new(reading.stored, reading.selected, slice->selection.viewer);

	int r = read_segment(&reading, fd, error);

	if (!reading.selected->samples.count)
		return r;
	slice->period_ns = reading.selected->period_ns = reading.stored->period_ns;
	snprintf(slice->host, sizeof(slice->host), "%s",
		 profile_string(reading.stored, reading.stored->host));
	reading.selected->host = profile_add_string(reading.selected, slice->host);
	slice->samples += count_samples(reading.selected);
	encode(reading.selected, false, out);
	return r;
}

void slice_finish(const struct slice *slice, struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *profile = new_result(slice);

	profile->host = profile_add_string(profile, slice->host);
	encode(profile, true, out);
}
