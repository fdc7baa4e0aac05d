#include "daemon/ipc/segment.h"

#include <string.h>

#include "lib/base/io.h"

int segment_compare(const void *a, const void *b)
{
	const struct segment_id *left = &((const struct segment *)a)->id,
				*right = &((const struct segment *)b)->id;

	return COMPARE(left->number, right->number)
		       ?: COMPARE(right->last_number, left->last_number);
}

u64 segments_last_number(const segment_list *segments)
{
	u64 number = 0;

	for (size_t i = 0; i < segments->count; i++)
		number = MAX(number, segment_last_number(&segments->items[i]));
	return number;
}

void segment_name(const struct segment_id *id, char name[SEGMENT_NAME_SIZE])
{
	int length = snprintf(name, SEGMENT_NAME_SIZE, "%010llu-%llu-%016llx-%llu", id->number,
			      id->start_ns, id->boot, id->uptime_ns);

	if (id->last_number)
		snprintf(name + length, SEGMENT_NAME_SIZE - length, "-%llu-%llu-%llu.thin",
			 id->last_number, id->span_ns, id->period_ns);
	else
		snprintf(name + length, SEGMENT_NAME_SIZE - length, ".data");
}

bool segment_parse_name(const char *name, struct segment_id *id)
{
	u64 *fields[] = { &id->number,	    &id->start_ns, &id->boot,	  &id->uptime_ns,
			  &id->last_number, &id->span_ns,  &id->period_ns };
	char again[SEGMENT_NAME_SIZE], *end = NULL;
	const char *at = name;

	*id = (struct segment_id){};
	for (size_t i = 0; i < ARRAY_SIZE(fields) && (!i || *end == '-'); i++, at = end + 1) {
		*fields[i] = strtoull(at, &end, fields[i] == &id->boot ? 16 : 10);
		if (!*end || (fields[i] != &id->boot && *fields[i] > INT64_MAX / 2))
			return false;
	}
	segment_name(id, again);
	return strcmp(name, again) == 0 && (!id->last_number || id->last_number >= id->number);
}

struct segment_id segment_now(u64 boot)
{
	return (struct segment_id){
		.start_ns = clock_ns(CLOCK_REALTIME),
		.boot = boot,
		.uptime_ns = uptime_ns(),
	};
}

void segments_place(segment_list *segments, const struct segment_id *now)
{
	const struct segment_id *next = now;
	u64 next_from_ns = now->start_ns;

	for (size_t i = segments->count; i--;) {
		struct segment *segment = &segments->items[i];
		const struct segment_id *id = &segment->id;
		u64 distance_ns = id->last_number ? id->span_ns : SEGMENT_SPAN_NS;

		/* Only a clock that has gone back between two boots needs the full span of room. */
		if (id->boot == next->boot && id->uptime_ns <= next->uptime_ns)
			distance_ns = next->uptime_ns - id->uptime_ns;
		else if (id->start_ns < next_from_ns)
			distance_ns = next_from_ns - id->start_ns;
		segment->from_ns = next_from_ns - MIN(distance_ns, next_from_ns);
		segment->until_ns = id->last_number
					    ? MIN(now->start_ns, segment->from_ns + id->span_ns)
					    : MIN(next_from_ns, segment->from_ns + SEGMENT_SPAN_NS);
		segment->shift_ns = segment->from_ns - id->start_ns;
		next = id;
		next_from_ns = segment->from_ns;
	}
}
