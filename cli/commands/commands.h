/* The subcommands of thprofctl, a file each. */
#pragma once

#include "lib/options/options.h"

struct command {
	const struct command_line *line;
	/* Gets the command's name as argv[0], and returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* In the order of --help. The row for NAME is command_NAME, in NAME.c. */
/* clang-format off */
#define COMMANDS(ROW) \
	ROW(record) \
	ROW(top) \
	ROW(threads) \
	ROW(why) \
	ROW(incidents) \
	ROW(report) \
	ROW(annotate) \
	ROW(outliers) \
	ROW(wakers) \
	ROW(stack) \
	ROW(diff) \
	ROW(export) \
	ROW(status) \
	ROW(push)
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command command_##name;
COMMANDS(DECLARE_COMMAND)
