#include "daemon/base/loop.h"

#include "lib/base/alloc.h"
#include "lib/base/io.h"

#define TIMER_ACCURACY_US 500

sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t handler, void *context)
{
	sd_event_source *timer = NULL;

	sd_event_add_time(loop, &timer, CLOCK_MONOTONIC, UINT64_MAX, TIMER_ACCURACY_US, handler,
			  context);
	sd_event_source_set_enabled(allocated(timer), SD_EVENT_OFF);
	return timer;
}

/* From the clock of now_ns() to the loop's, which a time namespace shifts. */
static u64 loop_time_us(u64 when_ns)
{
	return MAX((s64)MIN(when_ns, INT64_MAX / 2) + monotonic_offset_ns(), 0) / NS_PER_US;
}

void timer_set(sd_event_source *timer, u64 when_ns)
{
	sd_event_source_set_time(timer, loop_time_us(when_ns) + 1);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

void timer_set_by(sd_event_source *timer, u64 when_ns)
{
	uint64_t set_us = UINT64_MAX;

	if (sd_event_source_get_enabled(timer, NULL) > 0)
		sd_event_source_get_time(timer, &set_us);
	if (loop_time_us(when_ns) < set_us)
		timer_set(timer, when_ns);
}

sd_event_source *reader_new(sd_event *loop, int fd, sd_event_io_handler_t handler, void *context)
{
	sd_event_source *reader = NULL;

	sd_event_add_io(loop, &reader, fd, EPOLLIN, handler, context);
	return allocated(reader);
}
