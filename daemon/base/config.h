/* How thprofd was asked to run: by its settings file, and then by its command line. */
#pragma once

#include <limits.h>

#include "lib/base/log.h"
#include "lib/protocol/needs.h"

#define DEFAULT_CONFIG_PATH "/etc/thprof/thprofd.conf"

struct config {
	const char *settings_file; /* if the command line names one */
	char socket_path[PATH_MAX];
	char state_directory[PATH_MAX]; /* empty if it is to use none */
	int connection;			/* a private daemon's only client, or -1 */
	enum needs needs;		/* of that client */
	bool always_copy;
	bool history_lacks_waits, history_titles;
	bool group_only; /* ordinary users are refused */
	bool no_probes;
	bool checks; /* it is only to try its features */
	u64 history_rate, history_size, history_age_ns;
	u64 user_memory; /* for the tables and symbols of one ordinary user's binaries */
	u64 memory;	 /* the ceiling of the whole daemon */
};

/* Reads the command line and the file. Returns -1 to go on, or else the exit status. */
int config_parse(struct config *config, int argc, char **argv);
