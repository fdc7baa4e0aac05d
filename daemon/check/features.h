/* For each feature: a process to record, and what its profile must show. */
#pragma once

#include "lib/profile/profile.h"

#define COUNTED_CALLS 100

struct feature {
	const char *name;
	const char *program; /* from the PATH, if it needs one */
	/* Runs in a child, once the recording has begun, until it is killed. */
	void (*work)(void);
	bool wall;
	const char *counted; /* a function, or NULL */
	bool (*is_shown)(const struct profile *profile);
	const char *lack; /* what it means if that stays false */
};

extern const struct feature features[];
extern const size_t feature_count;

/* Removes the files that the work of a child has made. */
void features_tidy(pid_t child);
