/* The TARGET options, which say what to sample. */
#pragma once

#include "cli/options/options.h"
#include "lib/base/alloc.h"
#include "lib/protocol/message.h"

enum target_option {
	TARGET_OPTION_PID = 512,
	TARGET_OPTION_TID,
	TARGET_OPTION_NAME,
	TARGET_OPTION_CGROUP,
	TARGET_OPTION_UNIT,
	TARGET_OPTION_ALL,
	TARGET_OPTIONS_END,
};

/* clang-format off */
#define TARGET_LONG_OPTIONS							\
	{ "pid", required_argument, NULL, TARGET_OPTION_PID },			\
	{ "tid", required_argument, NULL, TARGET_OPTION_TID },			\
	{ "name", required_argument, NULL, TARGET_OPTION_NAME },		\
	{ "cgroup", required_argument, NULL, TARGET_OPTION_CGROUP },		\
	{ "unit-name", required_argument, NULL, TARGET_OPTION_UNIT },		\
	{ "all", no_argument, NULL, TARGET_OPTION_ALL }
/* clang-format on */

#define TARGET_HELP                                                                                  \
	"Target, one of:\n"                                                                          \
	"  --pid P[,P]           these processes, with all their threads\n"                          \
	"  --tid T[,T]           these threads\n"                                                    \
	"  --name GLOB           processes of this name, including those that start later\n"         \
	"  --cgroup PATH         a cgroup (version 2) and those below it\n"                          \
	"  --unit-name SERVICE   a systemd unit, also after it restarts; a recording with no time\n" \
	"                        limit ends once the unit has had no process for 10 s\n"             \
	"  --all                 everything that the daemon can see\n"                               \
	"  -- COMMAND...         run it, follow its descendants, and exit with its status\n"

/* All zero is no target yet. */
struct target_options {
	int option; /* enum target_option, or 0 for a command */
	VECTOR(u32) ids;
	const char *text;
	char **command;
};

/* Takes one of the options. Returns -1 to go on, or else the exit status. */
int target_apply_option(struct target_options *target, int option, const char *command);

/* Takes the words after the options, and checks that there is one target; the same results. */
int target_take_command(struct target_options *target, int argc, char **argv);

/* Frees what the options hold. */
void target_options_release(struct target_options *target);

/* The target as a request has it; NULL, with the cause logged, if it cannot be found. */
json_t *target_to_json(const struct target_options *target);

/* The target in words, to be freed. */
char *target_describe(const struct target_options *target);
