/* Tells real threads apart, and sorts their samples into groups. */
#pragma once

#include "cli/view/view.h"

/* Creates view->threads, with `latest` and the reuses filled in. */
void threads_identify(struct view *view);

/* A name that a thread had for less of its time than this is brief. */
#define LASTING_NAME_SHARE 0.05

/* Fills in each name's `running_ns` and `life_share`. */
void threads_weigh_names(struct view *view);

/* The group, without samples, that a profile_thread belongs in, whether or not it is selected. */
struct view_group describe_group(struct view *view, u32 thread);

/* The name of the pool that a thread of this name is in, to be freed: digits become "*". */
char *pool_name(const char *thread_name);
