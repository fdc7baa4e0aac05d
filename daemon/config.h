/* How thprofd was asked to run. */
#pragma once

#include "lib/base/base.h"

struct config {
	const char *socket_path;
	const char *state_directory;
	int connection; /* a private daemon's only client, or -1 */
	bool always_copy;
};

/* Reads the command line. Returns -1 to go on, or else the exit status. */
int config_parse(struct config *config, int argc, char **argv);
