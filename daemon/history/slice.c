#include "daemon/history/slice.h"

#include <errno.h>
#include <string.h>

#include "daemon/history/slice_usage.h"
#include "lib/encoding/decoder.h"
#include "lib/encoding/encoder.h"
#include "lib/profile/incidents.h"
#include "lib/profile/outline.h"

/* Well above what the daemon writes into one. */
#define MAX_SEGMENT_MEMORY (256 * MIB)

/* So many are encoded at a time, while they are still in the CPU's cache. */
#define SAMPLES_PER_FLUSH 8192

/* In a segment, which an idle machine writes to twice a minute. */
#define LONGEST_USAGE_NS (35 * NS_PER_SEC)

/* Well above the time between two writes. */
#define SHORTEST_GAP_NS (10 * NS_PER_SEC)

#define COUNTER_LOST_IN_HISTORY COUNTER_LOST "history"

static const char *const counter_names[SLICE_COUNTERS] = {
	[SLICE_THROTTLED] = COUNTER_THROTTLED,
	[SLICE_BUSY] = COUNTER_BUSY,
	[SLICE_STEAL] = COUNTER_STEAL,
	[SLICE_INTERRUPTS] = COUNTER_INTERRUPTS,
	[SLICE_USAGE_LAG] = COUNTER_USAGE_LAG,
	[SLICE_UNSWEPT] = COUNTER_UNSWEPT,
	[SLICE_SWEPT] = COUNTER_SWEPT,
	[SLICE_THINNED] = COUNTER_THINNED,
	[SLICE_THINNED_PERIOD] = COUNTER_THINNED_PERIOD,
	[SLICE_SUMMARIZED] = COUNTER_SUMMARIZED,
};

struct reading {
	struct slice *slice;
	struct buffer *out;
	u64 shift_ns;
	u64 since_ns, until_ns;	 /* the range, on the clock of the file */
	enum chunk_type summary; /* of the kind that will do, or 0 */
	bool has_summary, is_over, has_samples;
	struct slice_usage usage;
	struct outliner outliner;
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
	outliner_release(&reading->outliner);
	slice_usage_release(&reading->usage);
}

static struct profile *new_result(const struct slice *slice)
{
	struct profile *profile = profile_new();

	profile->start_ns = slice->selection.since_ns;
	profile->end_ns = slice->selection.until_ns;
	profile->period_ns = slice->period_ns;
	profile->value_type = slice->selection.waits ? VALUE_WALL : VALUE_CPU;
	profile->grouping = slice->selection.grouping;
	profile->target = profile_add_string(profile, slice->selection.description);
	return profile;
}

static bool pass_on(struct reading *reading, struct profile_sample sample)
{
	if (reading->slice->selection.only_totals && !reading->has_summary)
		sample.stack = outline_of(&reading->outliner, sample.stack);
	return access_filter_add_sample(reading->access_filter, sample);
}

static void select_samples(struct reading *reading)
{
	struct profile *stored = reading->stored;

	for (size_t i = 0; i < stored->samples.count; i++) {
		struct profile_sample sample = stored->samples.items[i];

		if (!reading->wanted.items[sample.thread])
			continue;
		slice_usage_note(&reading->usage, stored, &sample);
		if (sample.time_ns < reading->since_ns || sample.time_ns >= reading->until_ns)
			continue;
		sample.time_ns += reading->shift_ns;
		if (!pass_on(reading, sample))
			continue;
		reading->has_samples = true;
		reading->slice->samples += (u64)sample.count;
		if (profile_stack(stored, sample.stack)->frame == reading->lost_frame)
			reading->slice->lost += (u64)sample.count;
	}
}

/* A wait gives the range its share of the time over which it is spread. */
static void select_waits(struct reading *reading)
{
	struct profile *stored = reading->stored;
	u64 *carry_ns = &reading->slice->wait_carry_ns, period_ns = MAX(stored->period_ns, 1);

	for (size_t i = 0; i < stored->waits.count; i++) {
		struct profile_sample wait = stored->waits.items[i];
		u64 span_ns = wait_span_ns(&wait);
		u64 from_ns = MAX(wait.time_ns - span_ns, reading->since_ns),
		    until_ns = MIN(wait.time_ns, reading->until_ns);

		if (!reading->wanted.items[wait.thread] || from_ns >= until_ns)
			continue;
		if (until_ns - from_ns < span_ns)
			wait.ns = (u64)((double)wait.ns * (double)(until_ns - from_ns) /
					(double)span_ns) /
				  NS_PER_MS * NS_PER_MS;
		wait.time_ns = until_ns + reading->shift_ns;
		*carry_ns += wait.ns;

		u64 periods = *carry_ns / period_ns;

		wait.count = (double)periods;
		*carry_ns %= period_ns;
		if (wait.ns)
			pass_on(reading, wait);
	}
}

static void select_incidents(struct reading *reading)
{
	for (size_t i = 0; i < reading->stored->incidents.count; i++) {
		struct profile_incident incident = reading->stored->incidents.items[i];

		if (!reading->wanted.items[incident.example.thread] ||
		    incident.example.time_ns < reading->since_ns ||
		    incident_start(&incident) >= reading->until_ns)
			continue;
		incident.example.time_ns += reading->shift_ns;
		access_filter_add_incident(reading->access_filter, incident);
	}
}

/* A chunk's counters are of the time since the one before. */
static void select_counters(struct reading *reading, u64 since_ns)
{
	struct profile *stored = reading->stored;

	if (MAX(since_ns, stored->start_ns) < reading->until_ns &&
	    stored->end_ns > reading->since_ns)
		for (int i = 0; i < SLICE_STORED_COUNTERS; i++)
			reading->slice->counts[i] += profile_counter_sum(stored, counter_names[i]);
	pool_release(&stored->counters);
}

static void judge_new_threads(struct reading *reading)
{
	while (reading->wanted.count < reading->stored->threads.count)
		VECTOR_PUSH(&reading->wanted,
			    selection_wants(&reading->slice->selection, reading->stored,
					    reading->wanted.count));
}

static void select_chunk(struct reading *reading, u64 since_ns)
{
	const struct selection *selection = &reading->slice->selection;
	struct profile *stored = reading->stored;

	judge_new_threads(reading);
	if (selection->only_incidents) {
		reading->has_samples |= stored->samples.count > 0;
		select_incidents(reading);
	} else {
		select_samples(reading);
	}
	if (selection->waits)
		select_waits(reading);
	/* A thinned file has its counters once, with its end. */
	if (stored->end_ns > since_ns)
		select_counters(reading, since_ns);
	stored->samples.count = stored->waits.count = stored->incidents.count = 0;
}

static void flush(struct reading *reading)
{
	struct profile *selected = reading->selected;
	struct slice *slice = reading->slice;

	if (!selected->samples.count && !selected->usage.count && !selected->incidents.count)
		return;
	slice->period_ns = selected->period_ns = reading->stored->period_ns;
	snprintf(slice->host, sizeof(slice->host), "%s",
		 profile_string(reading->stored, reading->stored->host));
	selected->host = profile_add_string(selected, slice->host);
	encoder_flush(reading->encoder, false, reading->out);
}

/* Whether a segment has nothing more for the range. A wait is written when it ends, or later. */
static bool is_past_the_range(const struct reading *reading)
{
	const struct profile *stored = reading->stored;
	const struct selection *selection = &reading->slice->selection;

	return !selection->waits && !selection->only_incidents &&
	       stored->end_ns >= reading->until_ns + LATENESS_NS &&
	       (!stored->usage_times.count ||
		stored->usage_times.items[stored->usage_times.count - 1] >= reading->until_ns);
}

static int take_chunks(struct reading *reading, struct error *error)
{
	struct chunk chunk;
	int r;

	while ((r = chunk_reader_next(&reading->reader, &chunk, error)) > 0) {
		u64 since_ns = reading->stored->end_ns;

		reading->is_over = reading->has_summary && chunk.type != reading->summary;
		if (reading->is_over)
			return 0;
		if (reading->summary && chunk.type == reading->summary) {
			reading->has_summary = true;
			chunk.type = CHUNK_DATA;
		}
		r = decoder_add(reading->decoder, &chunk, error);
		if (r < 0)
			return r;
		select_chunk(reading, since_ns);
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

		if (r < 0 || reading->is_over || is_past_the_range(reading))
			return r;
	}
	if (got < 0)
		return error_set(error, (int)got, "%s", strerror((int)-got));
	if (reading->reader.input.size || !reading->reader.offset)
		return error_set(error, -EBADMSG, "it is torn at byte %llu",
				 reading->reader.offset);
	return 0;
}

/* Notes how much of the range a file has answered for, and how well. */
static void count_coverage(struct reading *reading, const struct segment *file)
{
	struct slice *slice = reading->slice;
	const struct profile *stored = reading->stored;
	u64 from_ns = MAX(file->from_ns, slice->selection.since_ns),
	    until_ns = MIN(file->until_ns, slice->selection.until_ns);
	u64 ns = until_ns - MIN(from_ns, until_ns);
	/*
	 * By its name, a segment lasts until the next one could have begun. Its own end is exact
	 * only with sweeps, since an idle machine writes nothing otherwise.
	 */
	u64 end_ns = stored->usage_times.count && !segment_is_thinned(file)
			     ? stored->end_ns + reading->shift_ns
			     : file->until_ns;

	slice->covered_ns = MAX(slice->covered_ns, end_ns);
	if (stored->usage_times.count) {
		slice->counts[SLICE_SWEPT] += ns;
		slice->accounted_ns = stored->usage_times.items[stored->usage_times.count - 1] +
				      reading->shift_ns;
	} else if (!segment_is_thinned(file) && reading->has_samples) {
		slice->counts[SLICE_UNSWEPT] += MAX(ns, 1);
	}
	if (!segment_is_thinned(file) || !ns || slice->selection.only_incidents)
		return;
	slice->counts[reading->has_summary ? SLICE_SUMMARIZED : SLICE_THINNED] += ns;
	if (!reading->has_summary)
		slice->counts[SLICE_THINNED_PERIOD] =
			MAX(slice->counts[SLICE_THINNED_PERIOD], file->id.period_ns);
}

/* Tells of the part of the range between the files so far and `next_ns`, if there is one. */
static void put_gap(const struct slice *slice, u64 next_ns, struct buffer *out)
{
	u64 from_ns = MAX(slice->covered_ns, slice->selection.since_ns);
	u64 until_ns = MIN(next_ns, slice->selection.until_ns);

	if (until_ns < from_ns + SHORTEST_GAP_NS)
		return;

	CLEANUP(profile_freep) struct profile *profile = new_result(slice);
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);
	AUTO_FREE char *name = xasprintf(COUNTER_GAP "%llu", from_ns);

	profile_count(profile, name, until_ns - from_ns);
	encoder_flush(encoder, false, out);
}

int slice_add(struct slice *slice, const struct plan_step *step, int fd, struct buffer *out,
	      struct error *error)
{
	const struct segment *segment = step->file;
	const struct selection *selection = &slice->selection;
	u64 since_ns = MAX(step->since_ns, selection->since_ns);
	CLEANUP(reading_release)
	struct reading reading = {
		.slice = slice,
		.out = out,
		.shift_ns = segment->shift_ns,
		.since_ns = (u64)MAX((s64)(since_ns - segment->shift_ns), 0),
		.until_ns = (u64)MAX((s64)(selection->until_ns - segment->shift_ns), 0),
		.summary = !step->is_summary	       ? 0
			   : selection->only_incidents ? CHUNK_INCIDENTS
						       : CHUNK_SUMMARY,
		.stored = profile_new(),
		.selected = new_result(slice),
	};

	reading.stored->repeat_stacks = reading.selected->repeat_stacks = true;
	reading.stored->is_history = selection->waits || selection->usage;
	reading.usage = (struct slice_usage){
		.since_ns = reading.since_ns,
		.until_ns = reading.until_ns,
		.shift_ns = segment->shift_ns,
		.reach_ns = MAX(segment->id.span_ns, LONGEST_USAGE_NS),
		.is_at_edge = selection->usage && (segment->from_ns < since_ns + LONGEST_USAGE_NS ||
						   segment->until_ns > selection->until_ns),
	};
	reading.outliner = outliner_new(reading.stored);
	reading.decoder = decoder_new(reading.stored);
	reading.access_filter =
		access_filter_new(reading.stored, reading.selected, slice->selection.viewer);
	if (!selection->titles)
		access_filter_drop_titles(reading.access_filter);
	reading.encoder = encoder_new(reading.selected);
	reading.lost_frame = profile_add_marker(reading.stored, MARKER_LOST);

	put_gap(slice, segment->from_ns, out);

	int r = read_segment(&reading, fd, error);

	judge_new_threads(&reading);
	if (selection->usage)
		slice_usage_add(&reading.usage, reading.stored, reading.wanted.items,
				reading.access_filter);
	count_coverage(&reading, segment);
	flush(&reading);
	return r;
}

/* The stored counters are of all threads and times, so the slice gets its own. */
void slice_finish(const struct slice *slice, struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *profile = new_result(slice);
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);

	put_gap(slice, UINT64_MAX, out);
	profile->host = profile_add_string(profile, slice->host);
	profile_count(profile, COUNTER_TAKEN, slice->samples);
	profile_count(profile, COUNTER_DELIVERED, slice->samples - slice->lost);
	if (slice->lost)
		profile_count(profile, COUNTER_LOST_IN_HISTORY, slice->lost);
	for (int i = 0; i < SLICE_COUNTERS; i++)
		if (slice->counts[i] &&
		    (i == SLICE_THROTTLED || i > SLICE_SWEPT || slice->selection.waits ||
		     slice->selection.usage || slice->selection.only_incidents))
			profile_count(profile, counter_names[i], slice->counts[i]);
	if (slice->accounted_ns && slice->accounted_ns < profile->end_ns)
		profile_count(profile, COUNTER_USAGE_LAG, profile->end_ns - slice->accounted_ns);
	encoder_flush(encoder, true, out);
}
