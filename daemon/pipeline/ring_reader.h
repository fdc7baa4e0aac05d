/* Reads the ring buffer, and passes each event to whoever it is for. */
#pragma once

#include "daemon/sessions/sessions.h"

struct ring_reader;

/* Starts reading; NULL, with the cause logged, if it cannot. */
struct ring_reader *ring_reader_new(sd_event *loop, const struct kernel *kernel,
				    struct modules *modules, struct sessions *sessions);

/* Frees a ring reader, or NULL. */
void ring_reader_free(struct ring_reader *ring_reader);
