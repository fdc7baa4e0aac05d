/* A settings file: a line "name = value" for each setting, and comments behind # or ;. */
#pragma once

#include "lib/base/log.h"

struct settings_reader {
	/* Takes a setting, whose text does not last; 0, or a negative errno and why. */
	int (*set)(void *context, const char *name, const char *value, struct error *error);
	void *context;
	const char *manual; /* the page that messages point to */
};

/* Applies a file; 0, or a negative errno with the line and the cause logged. */
int settings_file_read(const struct settings_reader *reader, const char *path, bool may_be_missing);
