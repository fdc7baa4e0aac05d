/* Reads the ring buffer, and passes each event to whoever it is for. */
#pragma once

#include "daemon/sessions/sessions.h"

struct intake;

/* Starts reading; NULL, with the cause logged, if it cannot. */
struct intake *intake_new(sd_event *loop, const struct kernel *kernel, struct modules *modules,
			  struct sessions *sessions);

/* Frees an intake, or NULL. */
void intake_free(struct intake *intake);

/* Handles one event as if it had come from the ring buffer. */
void intake_handle(struct intake *intake, const void *event, size_t size);
