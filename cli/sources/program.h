/* Runs another program and reads what it prints. */
#pragma once

#include <sys/types.h>

#include "lib/base/base.h"

struct program {
	pid_t pid;
	FILE *output;
};

/* Starts arguments[0] from the PATH. `input` is its stdin, or -1 for ours. 0 or a negative errno.
 */
int program_start(struct program *program, char *const *arguments, char *const *environment,
		  int input, bool with_stderr);

/* Closes the output and waits for the end. Returns whether it succeeded. */
bool program_finish(struct program *program);
