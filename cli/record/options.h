/* The command line of "record". */
#pragma once

#include "cli/history/fetch.h"
#include "cli/record/target.h"

struct record_options {
	struct target_options target;
	struct history_options history;
	const char *output, *socket;
	VECTOR(const char *) globs; /* of the functions to count */
	u64 rate;
	u64 duration_ns; /* 0 for no limit */
	bool per_thread, wall;
};

/* Reads the command line. Returns -1 to go on, or else the exit status. */
int record_options_parse(struct record_options *options, int argc, char **argv);

/* Frees what the options hold. */
void record_options_release(struct record_options *options);
