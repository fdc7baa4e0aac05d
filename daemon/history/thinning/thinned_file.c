#include "daemon/history/thinning/thinned_file.h"

#include <errno.h>

#include "daemon/history/thinning/kept_rows.h"
#include "daemon/history/thinning/thinning.h"
#include "lib/base/io.h"
#include "lib/encoding/decoder.h"
#include "lib/encoding/encoder.h"
#include "lib/profile/access_filter.h"
#include "lib/profile/incidents.h"

/* A first guess, with the row's share of stacks and names. */
#define BYTES_PER_ROW 13
#define LEAST_ROWS 32
#define MOST_ATTEMPTS 4

/* A smaller file is read about as fast as its summary would be. */
#define LEAST_SIZE_WITH_SUMMARY (64 * KIB)
#define SUMMARY_ROWS_PER_THREAD 1
#define LEAST_SUMMARY_ROWS 1000

static struct profile *new_profile(void)
{
	struct profile *profile = profile_new();

	profile->is_history = true;
	return profile;
}

static int add_source(struct profile *all, const struct segment *source, int fd,
		      const struct thinning *thinning)
{
	CLEANUP(profile_freep) struct profile *profile = new_profile();
	char name[SEGMENT_NAME_SIZE];
	struct error error;

	profile->repeat_stacks = true;
	segment_name(&source->id, name);

	int r = decode_recording(fd, NULL, 0, profile, &error);

	if (r == -ENOMEM)
		return r;
	if (r < 0 && source->size)
		log_warning("the history's file %s is thinned only up to its damage: %s", name,
			    error.text);
	if (!profile->start_ns)
		return 0;
	if (!profile->usage_times.count && profile->samples.count)
		profile_count(profile, COUNTER_UNSWEPT, source->until_ns - source->from_ns);
	thin_profile(profile, all, thinning);
	return 0;
}

/* Returns the CPU time that a sample stands for. */
static u64 encode(struct profile *all, const struct thinning *thinning, struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *profile = new_profile();
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);
	u64 total_ns = 0;

	thin_profile(all, profile, thinning);
	VECTOR_SORT(&profile->samples, rows_by_time);
	VECTOR_SORT(&profile->waits, rows_by_time);
	for (size_t i = 0; i < profile->samples.count; i++)
		total_ns += profile->samples.items[i].ns;

	u64 period_ns =
		profile->samples.count ? total_ns / profile->samples.count : profile->period_ns;

	encoder_set_packing(encoder, thinning->is_summary ? CHUNK_SUMMARY : CHUNK_DATA);
	encoder_flush(encoder, true, out);
	return period_ns;
}

static void encode_incidents(struct profile *all, struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *profile = new_profile();
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);
	CLEANUP(access_filter_freep)
	struct access_filter *copier = access_filter_new_copy(all, profile);

	incidents_settle(all);
	for (size_t i = 0; i < all->incidents.count; i++)
		access_filter_add_incident(copier, all->incidents.items[i]);
	profile->start_ns = all->start_ns;
	profile->end_ns = all->end_ns;
	if (all->usage_times.count)
		profile_add_usage_time(profile, all->end_ns);
	profile_count(profile, COUNTER_UNSWEPT, profile_counter_sum(all, COUNTER_UNSWEPT));
	encoder_set_packing(encoder, CHUNK_INCIDENTS);
	encoder_flush(encoder, true, out);
}

static u64 encode_within(struct profile *all, struct thinning thinning, u64 size,
			 struct buffer *out)
{
	size_t start = out->size;

	for (int attempt = 1;; attempt++) {
		u64 period_ns = encode(all, &thinning, out);
		double excess = (double)out->size / (double)size;

		if (excess < 1.1 || attempt == MOST_ATTEMPTS || thinning.rows <= LEAST_ROWS)
			return period_ns;
		/* Stacks and names shrink less than their rows do. */
		thinning.rows =
			MAX((u64)((double)thinning.rows / excess / MIN(excess, 1.2)), LEAST_ROWS);
		out->size = start;
	}
}

int thinned_file_make(const struct segment *sources, size_t count, u64 size,
		      segment_opener *open_source, const void *context, struct segment_id *id,
		      struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *all = new_profile();
	const struct segment *last = &sources[count - 1];
	unsigned short random[3] = { sources->id.number, last->id.start_ns,
				     last->id.start_ns >> 16 };
	struct thinning thinning = { .rows = MAX(size / BYTES_PER_ROW, LEAST_ROWS),
				     .random = random };
	double total = 1;

	for (size_t i = 0; i < count; i++)
		total += (double)sources[i].size;
	/* Each source is thinned by itself first, so that the memory follows the result. */
	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int fd = open_source(context, &sources[i].id);
		struct thinning first = thinning;

		first.rows = LEAST_ROWS +
			     (u64)(1.25 * (double)thinning.rows * (double)sources[i].size / total);
		first.shift_ns = sources[i].shift_ns - sources->shift_ns;

		int r = fd < 0 ? fd : add_source(all, &sources[i], fd, &first);

		if (r < 0 && r != -ENOENT && r != -EACCES)
			return r;
	}
	*id = sources->id;
	id->last_number = segment_last_number(last);
	id->span_ns = last->until_ns - sources->from_ns;
	stream_add_header(out);
	if (size >= LEAST_SIZE_WITH_SUMMARY) {
		encode_incidents(all, out);
		encode(all,
		       &(struct thinning){
			       .rows = MIN(thinning.rows / 4,
					   LEAST_SUMMARY_ROWS + SUMMARY_ROWS_PER_THREAD *
									(u64)all->threads.count),
			       .is_summary = true,
			       .random = random },
		       out);
	}
	id->period_ns = encode_within(all, thinning, MAX(size, 1), out);
	return 0;
}
