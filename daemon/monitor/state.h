/* The state directory. The worker can reach nothing in it but segments, by their ids. */
#pragma once

#include "daemon/ipc/channel.h"

/* It is whichever directory has the path, also after the first has been removed or moved away. */
struct state {
	const char *path; /* NULL if there is to be none */
	int directory;	  /* locked; or -1 while there is none */
	int changes; /* inotify, for the worker to read; or -1 if the kernel has none to spare */
	int watch;
};

#define STATE_INIT ((struct state){ .directory = -1, .changes = -1, .watch = -1 })

/* Makes it if need be, and locks it; false, with the cause logged, if it cannot. */
bool state_open(struct state *state, const char *path);

/* Unlocks it. */
void state_close(struct state *state);

/* Lists its segments; 0 or a negative errno. */
int state_list(struct state *state, segment_list *segments);

/* Carries out one of the actions on segments; a descriptor or a negative errno. */
int state_serve(struct state *state, const struct segment_request *request);

/* What tells this boot from others. */
u64 state_boot(void);
