/* The TARGET options, which say what to sample. */
#pragma once

#include "cli/sources/target/container.h"
#include "lib/base/alloc.h"
#include "lib/options/options.h"
#include "lib/protocol/message.h"

enum target_option {
	TARGET_OPTION_PID = 1,
	TARGET_OPTION_TID,
	TARGET_OPTION_NAME,
	TARGET_OPTION_CGROUP,
	TARGET_OPTION_UNIT,
	TARGET_OPTION_ALL,
	TARGET_OPTION_CONTAINER,
};

/* All zero is no target yet. */
struct target_options {
	int option; /* enum target_option, or 0 for a command */
	VECTOR(u32) ids;
	bool children;
	const char *text;
	struct container_prefix container;
	char **command;
};

extern const struct option_spec target_option_table[];

/* Among the SECTIONS() of a command that has its target_options in `member`. */
#define TARGET_SECTIONS(type, member)                                                              \
	{                                                                                          \
		"Target, one of", target_option_table, offsetof(type, member)                      \
	}

#define TITLES_OPTION(type, member)                                                                \
	{                                                                                          \
		"titles", NULL,                                                                    \
			"keep each process's command line, as ps shows it; it may hold secrets",   \
			INTO(type, member, option_flag)                                            \
	}

#define TARGET_COMMAND_NOTE                                                                        \
	"The target may also be \"-- COMMAND...\": it is run, its descendants are followed,\n"     \
	"and the exit status is the command's.\n"

/* See `released` of struct command_line. */
#define TARGET_RELEASED "pid tid name cgroup unit-name all "

/* Takes the words after the options, and checks that there is one target; as options_parse(). */
int target_take_command(struct target_options *target, int argc, char **argv);

/* For a target that selects from what is already recorded; as options_parse(). */
int target_check_recorded(const struct target_options *target, const char *command);

/* Frees what the options hold. */
void target_options_release(struct target_options *target);

/* The target as a request has it; NULL, with the cause logged, if it cannot be found. */
json_t *target_to_json(const struct target_options *target);

/* The target in words, to be freed. */
char *target_describe(const struct target_options *target);

/*
 * An older daemon ignores what it does not know of a request to record. Fails, with the cause
 * logged, if its reply "started" shows that of the target or of the titles.
 */
int target_check_granted(const json_t *request, const json_t *reply);
