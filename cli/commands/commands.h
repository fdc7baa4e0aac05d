/* The subcommands of thprofctl, a file each. */
#pragma once

struct command {
	const char *name;
	const char *summary;
	/* Gets the command's name as argv[0], and returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command command_record;
extern const struct command command_threads;
extern const struct command command_report;
extern const struct command command_outliers;
extern const struct command command_wakers;
extern const struct command command_stack;
extern const struct command command_top;
extern const struct command command_diff;
extern const struct command command_export;
extern const struct command command_status;
extern const struct command command_push;
