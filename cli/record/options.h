/* The command line of "record". */
#pragma once

#include "cli/sources/history/fetch.h"
#include "cli/sources/target/target.h"

#define RECORD_DEFAULT_RATE 199

struct record_options {
	struct target_options target;
	struct history_options history;
	const char *output, *socket;
	text_list globs; /* of the functions to count */
	u64 rate;
	u64 duration_ns; /* 0 for no limit */
	bool per_thread, titles, wall, memory;
};

/* Rows that "top" has too. */
#define DURATION_OPTION(type, member, help)                                                        \
	{                                                                                          \
		"duration", "TIME", help, INTO(type, member, option_duration),                     \
			.letter = 'd', .takes = "a time such as 30, 500ms or 2m"                   \
	}
#define FREQUENCY_OPTION(type, member)                                                             \
	{                                                                                          \
		"frequency", "HZ", "samples per second of CPU time (default 199)",                 \
			INTO(type, member, option_number),                                         \
			.letter = 'F', .min = 1, .max = INT64_MAX,                                 \
			.takes = "a whole number of samples per second"                            \
	}

extern const struct command_line record_command_line;

/* Reads and checks the command line; returns as options_parse() does. */
int record_options_parse(struct record_options *options, int argc, char **argv);

/* What the recording is to measure. */
enum value_type record_value_type(const struct record_options *options);

/* The request that starts such a recording; NULL, with the cause logged, if there is no target. */
json_t *record_request(const struct record_options *options);

/* The part of the history that --since, --until and the target select. */
struct history_options record_history_options(const struct record_options *options);

/* Frees what the options hold. */
void record_options_release(struct record_options *options);

/* Whether the daemon's reply "started" echoes what record_request() asked for. */
bool record_was_granted(const struct record_options *options, const json_t *reply);
