/* The settings of "thprofctl push", from its command line and from --config. */
#pragma once

#include "cli/push/labels.h"
#include "lib/options/options.h"

enum push_api {
	API_AUTO,
	API_PUSH,
	API_INGEST,
};

struct push_options {
	char *url, *tenant, *credentials, *ca_file, *state_directory, *socket;
	const char *settings_file;
	label_list labels;
	enum push_api api;
	u64 interval_ns;
	u64 since_ns; /* where to begin if there is no cursor */
	u64 max_size; /* of a profile and of a request, uncompressed */
	bool has_since, once;
};

extern const struct command_line push_command_line;

/* Fills in `options`, which are to be released either way; returns as options_parse() does. */
int push_options_parse(struct push_options *options, int argc, char **argv);

/* Frees what they hold. */
void push_options_release(struct push_options *options);
