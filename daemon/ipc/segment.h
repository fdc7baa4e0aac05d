/* The files of the history. Each is a recording, and its name says when it began. */
#pragma once

#include "lib/base/alloc.h"

#define SEGMENT_NAME_SIZE 160

/* A segment's samples are from its start until the next one's, or this long at most. */
#define SEGMENT_SPAN_NS (120 * NS_PER_SEC)

struct segment_id {
	u64 number;    /* rises with each, whatever the clock does */
	u64 start_ns;  /* since the epoch, as the clock stood then */
	u64 boot;      /* the start of the kernel's boot id */
	u64 uptime_ns; /* the start again, on CLOCK_BOOTTIME */
	/* A thinned file stands for the segments from its number to this one. A segment has 0 here.
	 */
	u64 last_number;
	u64 span_ns;
	u64 period_ns; /* the CPU time that one of its samples stands for, on average */
};

struct segment {
	struct segment_id id;
	u64 size;
	/* Set by segments_place(), on today's clock: */
	u64 shift_ns; /* to be added to the times in the file, modulo 2^64 */
	u64 from_ns, until_ns;
};

/* Oldest first. A thinned file comes before the files that it stands for. */
typedef VECTOR(struct segment) segment_list;

static inline bool segment_is_thinned(const struct segment *segment)
{
	return segment->id.last_number;
}

static inline u64 segment_last_number(const struct segment *segment)
{
	return MAX(segment->id.number, segment->id.last_number);
}

/* The order of a list, for qsort(). */
int segment_compare(const void *a, const void *b);

/* The highest number in a list, or 0. */
u64 segments_last_number(const segment_list *segments);

/* The name of a segment's file. */
void segment_name(const struct segment_id *id, char name[SEGMENT_NAME_SIZE]);

/* Whether a file's name is a segment's, exactly. */
bool segment_parse_name(const char *name, struct segment_id *id);

/* The id, but for its number, that a segment would have if it began now. */
struct segment_id segment_now(u64 boot);

/*
 * Puts the segments on one time line that ends at `now`. Within a boot their distances are those
 * of the boot's own clock, and no boot reaches into the next.
 */
void segments_place(segment_list *segments, const struct segment_id *now);
