/* The command line of "top". */
#pragma once

#include "cli/record/options.h"
#include "cli/top/order.h"

struct top_options {
	struct record_options record; /* its output is the folder to save in */
	const char *input;
	const char *from, *to;
	struct table_settings model;
	struct order order;
	u64 span_ns; /* 0 for all of a replay */
	size_t rows; /* of a plain table */
	bool plain;
};

extern const struct command_line top_command_line;

/* Reads and checks the command line; returns as options_parse() does. */
int top_options_parse(struct top_options *options, int argc, char **argv);

/* Frees what the options hold. */
void top_options_release(struct top_options *options);

static inline bool top_replays(const struct top_options *options)
{
	return options->input || options->record.history.since;
}
