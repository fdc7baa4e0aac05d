/* Reads the ring buffer, and passes each event to whoever it is for. */
#pragma once

#include "daemon/sessions/sessions.h"

struct intake;

/* Starts reading; NULL, with the cause logged, if it cannot. */
struct intake *intake_new(sd_event *loop, const struct kernel *kernel, struct modules *modules,
			  struct sessions *sessions);

/* Frees an intake, or NULL. */
void intake_free(struct intake *intake);
