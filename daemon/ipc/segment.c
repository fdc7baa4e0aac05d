#include "daemon/ipc/segment.h"

#include <string.h>

#include "lib/base/io.h"

void segment_name(const struct segment_id *id, char name[SEGMENT_NAME_SIZE])
{
	snprintf(name, SEGMENT_NAME_SIZE, "%010llu-%llu-%016llx-%llu.data", id->number,
		 id->start_ns, id->boot, id->uptime_ns);
}

bool segment_parse_name(const char *name, struct segment_id *id)
{
	u64 *fields[] = { &id->number, &id->start_ns, &id->boot, &id->uptime_ns };
	char again[SEGMENT_NAME_SIZE], *end;
	const char *at = name;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++, at = end + 1) {
		*fields[i] = strtoull(at, &end, fields[i] == &id->boot ? 16 : 10);
		if (!*end || (fields[i] != &id->boot && *fields[i] > INT64_MAX / 2))
			return false;
	}
	segment_name(id, again);
	return strcmp(name, again) == 0;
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
		u64 distance_ns = SEGMENT_SPAN_NS;

		/* Only a clock that has gone back between two boots needs the full span of room. */
		if (id->boot == next->boot && id->uptime_ns <= next->uptime_ns)
			distance_ns = next->uptime_ns - id->uptime_ns;
		else if (id->start_ns < next_from_ns)
			distance_ns = next_from_ns - id->start_ns;
		segment->from_ns = next_from_ns - MIN(distance_ns, next_from_ns);
		segment->until_ns = MIN(next_from_ns, segment->from_ns + SEGMENT_SPAN_NS);
		segment->shift_ns = segment->from_ns - id->start_ns;
		next = id;
		next_from_ns = segment->from_ns;
	}
}
