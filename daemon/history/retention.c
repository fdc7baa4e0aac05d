#include "daemon/history/retention.h"

/* Only a daemon that is restarted without end, or a huge --history-age, comes near it. */
#define MAX_FILES_IN_STORE 200000

/* Segments are thinned in groups of this part of the size, and at most this many bytes or this
 * long. */
#define GROUPS_PER_STORE 32
#define MAX_GROUP_BYTES (16 * MIB)
#define MAX_GROUP_NS (3600 * NS_PER_SEC)

/* A group is thinned ahead of need, for the sake of long queries, unless it is smaller than this.
 */
#define LEAST_EARLY_BYTES MIB

#define FIRST_THINNING 8

/* Few files make long queries fast, but each is made in one go, and queries wait for that. */
#define MAX_THINNED_BYTES (3 * MIB)

/* The parts of the store for thinned files: normally, and while push is behind. */
#define THINNED_PART 2
#define THINNED_PART_FOR_PUSH 8

/* A thinned file expires as a whole, so it spans no more than this part of the age. */
#define SPANS_PER_AGE 16

/* Kept free for the draft of a thinned file. */
#define DRAFT_PART 64

#define NOWHERE SIZE_MAX

struct survey {
	u64 bytes, needed_bytes; /* the second of thinned files that are needed */
	size_t oldest_segment;
	size_t superseded; /* a thinned file that has been thinned again, into another */
	bool is_oldest_covered;
};

bool retention_needs_thinned(const segment_list *files, size_t at)
{
	const struct segment *file = &files->items[at];

	return segment_is_thinned(file) &&
	       (at + 1 == files->count || file[1].id.number != file->id.number ||
		segment_is_thinned(&file[1]));
}

static struct survey survey_of(const segment_list *files)
{
	struct survey survey = { .oldest_segment = NOWHERE, .superseded = NOWHERE };
	u64 covered = 0, needed = 0; /* up to these numbers */

	for (size_t i = 0; i < files->count; i++) {
		const struct segment *file = &files->items[i];

		survey.bytes += file->size;
		if (segment_is_thinned(file) && file->id.last_number <= needed) {
			survey.superseded = MIN(survey.superseded, i);
			continue;
		}
		if (retention_needs_thinned(files, i)) {
			survey.needed_bytes += file->size;
			needed = file->id.last_number;
		}
		covered = MAX(covered, file->id.last_number);
		if (!segment_is_thinned(file) && survey.oldest_segment == NOWHERE) {
			survey.oldest_segment = i;
			survey.is_oldest_covered = covered && file->id.number <= covered;
		}
	}
	return survey;
}

static struct retention_step removal(size_t at)
{
	return (struct retention_step){ RETAIN_REMOVE, at, 1, 0, true };
}

static bool is_open(const struct segment *file, const struct retention *retention)
{
	return retention->open_number && !segment_is_thinned(file) &&
	       file->id.number == retention->open_number;
}

static bool has_expired(const struct segment *file, const struct retention *retention)
{
	return !is_open(file, retention) && file->until_ns + retention->age_ns <= retention->now_ns;
}

/* A thinned file must not bring back a segment that has expired, so it goes first. */
static size_t find_expired(const segment_list *files, const struct retention *retention)
{
	if (files->count >= MAX_FILES_IN_STORE || has_expired(files->items, retention))
		return 0;
	if (files->count < 2 || !has_expired(&files->items[1], retention))
		return NOWHERE;
	return retention_needs_thinned(files, 0);
}

/* The group that begins with the segment at `first`. `is_whole` says that no more will join it. */
static struct retention_step group_at(const segment_list *files, size_t first,
				      const struct retention *retention, bool *is_whole)
{
	const struct segment *start = &files->items[first], *end = files->items + files->count,
			     *file = start;
	u64 most_bytes = MIN(retention->size / GROUPS_PER_STORE, MAX_GROUP_BYTES), bytes = 0;
	u64 longest_ns = MIN(retention->age_ns / SPANS_PER_AGE, MAX_GROUP_NS);

	for (*is_whole = false; file < end && !is_open(file, retention); file++) {
		*is_whole = file > start &&
			    (segment_is_thinned(file) || file->id.boot != start->id.boot ||
			     bytes >= most_bytes || file->until_ns > start->from_ns + longest_ns);
		if (*is_whole)
			break;
		bytes += file->size;
	}
	return (struct retention_step){ RETAIN_THIN, first, file - start, bytes / FIRST_THINNING,
					false };
}

/* The two neighbours that take the most bytes for their time become one file, a third smaller. */
static struct retention_step thin_again(const segment_list *files,
					const struct retention *retention)
{
	struct retention_step best = removal(0);
	double most_density = 0;

	for (size_t i = 0; !retention->is_at_floor && i + 1 < files->count; i++) {
		const struct segment *file = &files->items[i];
		u64 bytes = file->size + file[1].size, span_ns = file[1].until_ns - file->from_ns;
		double density = (double)bytes / (double)(span_ns + 1);

		if (!retention_needs_thinned(files, i) || !retention_needs_thinned(files, i + 1) ||
		    file->id.boot != file[1].id.boot ||
		    span_ns > retention->age_ns / SPANS_PER_AGE || density <= most_density)
			continue;
		most_density = density;
		best = (struct retention_step){ RETAIN_THIN, i, 2,
						MIN(bytes * 2 / 3, MAX_THINNED_BYTES), true };
	}
	return best;
}

static struct retention_step make_room(const segment_list *files, const struct survey *survey,
				       const struct retention *retention)
{
	const struct segment *oldest =
		survey->oldest_segment == NOWHERE ? NULL : &files->items[survey->oldest_segment];
	bool has_closed = oldest && !is_open(oldest, retention), is_whole;
	bool is_unsent = has_closed && retention->unsent_number &&
			 oldest->id.number >= retention->unsent_number;
	u64 share = retention->size / (is_unsent ? THINNED_PART_FOR_PUSH : THINNED_PART);

	if (survey->needed_bytes > (has_closed ? share : 0)) {
		struct retention_step step = thin_again(files, retention);

		/* Push's samples are not worth the loss of whole days. */
		if (step.action == RETAIN_THIN || !has_closed ||
		    survey->needed_bytes > retention->size / THINNED_PART)
			return step;
	}
	if (!has_closed)
		return (struct retention_step){};
	if (survey->is_oldest_covered)
		return removal(survey->oldest_segment);

	struct retention_step step = group_at(files, survey->oldest_segment, retention, &is_whole);

	step.is_urgent = true;
	return step;
}

/* A full store that another version has left is not thinned early, since that would take its room.
 */
static struct retention_step thin_early(const segment_list *files, const struct survey *survey,
					const struct retention *retention)
{
	bool has_room = survey->bytes < retention->size - retention->size / GROUPS_PER_STORE ||
			survey->needed_bytes > retention->size / FIRST_THINNING,
	     is_whole;
	size_t first = files->count;

	while (first && !segment_is_thinned(&files->items[first - 1]))
		first--;

	u64 covered = first ? files->items[first - 1].id.last_number : 0;

	while (first < files->count &&
	       (files->items[first].id.number <= covered ||
		(!has_room && files->items[first].id.number < retention->own_number)))
		first++;
	while (first < files->count) {
		struct retention_step step = group_at(files, first, retention, &is_whole);

		if (!is_whole)
			break;
		if (step.size * FIRST_THINNING >= LEAST_EARLY_BYTES)
			return step;
		first += step.count;
	}
	return (struct retention_step){};
}

struct retention_step retention_next(const segment_list *files, const struct retention *retention)
{
	if (!files->count)
		return (struct retention_step){};

	struct survey survey = survey_of(files);
	size_t expired = find_expired(files, retention);
	bool is_own = survey.oldest_segment != NOWHERE &&
		      files->items[survey.oldest_segment].id.number >= retention->own_number;
	u64 room = retention->size - (is_own ? retention->size / DRAFT_PART : 0);

	if (expired != NOWHERE)
		return removal(expired);
	if (survey.superseded != NOWHERE)
		return removal(survey.superseded);

	struct retention_step step = survey.bytes + retention->coming > room
					     ? make_room(files, &survey, retention)
					     : thin_early(files, &survey, retention);

	return step.action == RETAIN_THIN && !retention->may_thin ? (struct retention_step){}
								  : step;
}
