/* The command line of "record". */
#pragma once

#include "cli/sources/history/fetch.h"
#include "cli/sources/target/target.h"

#define RECORD_DEFAULT_RATE 199

enum {
	RECORD_OPTION_PER_THREAD = TARGET_OPTIONS_END,
	RECORD_OPTION_WALL,
	RECORD_OPTION_SINCE,
	RECORD_OPTION_UNTIL,
	RECORD_OPTION_COUNT,
	RECORD_OPTION_SOCKET,
	RECORD_OPTIONS_END,
};

struct record_options {
	struct target_options target;
	struct history_options history;
	const char *output, *socket;
	VECTOR(const char *) globs; /* of the functions to count */
	u64 rate;
	u64 duration_ns; /* 0 for no limit */
	bool per_thread, wall;
};

/* Takes one option. Returns -1 to go on, or else the exit status. */
int record_apply_option(struct record_options *options, int option, const char *command);

/* Reads the command line; the same results. */
int record_options_parse(struct record_options *options, int argc, char **argv);

/* The request that starts such a recording; NULL, with the cause logged, if there is no target. */
json_t *record_request(const struct record_options *options);

/* The part of the history that --since, --until and the target select. */
struct history_options record_history_options(const struct record_options *options);

/* Frees what the options hold. */
void record_options_release(struct record_options *options);
