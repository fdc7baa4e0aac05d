/* The worker's event loop: sd-event, in nanoseconds, and with no failure but a lack of memory. */
#pragma once

#include <systemd/sd-event.h>

#include "lib/base/base.h"

/* A timer that is not yet set. */
sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t handler, void *context);

/* Makes it fire once at a time on the clock of now_ns(). */
void timer_set(sd_event_source *timer, u64 when_ns);

/* The same, unless it is set to fire sooner. */
void timer_set_by(sd_event_source *timer, u64 when_ns);

/* Calls the handler whenever a descriptor is readable. */
sd_event_source *reader_new(sd_event *loop, int fd, sd_event_io_handler_t handler, void *context);
