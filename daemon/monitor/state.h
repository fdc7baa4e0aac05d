/* The state directory. The worker can reach nothing in it but segments, by their ids. */
#pragma once

#include "daemon/monitor/channel.h"

/* Makes it if need be, and locks it; a descriptor, or -1 with the cause logged. */
int state_open(const char *path);

/* Lists its segments; 0 or a negative errno. */
int state_list(int directory, segment_list *segments);

/* Opens a segment, makes one or removes one; a descriptor or a negative errno. */
int state_serve(int directory, const struct segment_request *request);

/* What tells this boot from others. */
u64 state_boot(void);
