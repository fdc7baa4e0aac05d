/* The settings file: a line "name = value" for each setting, and comments behind # or ;. */
#pragma once

#include "daemon/config.h"

/* Applies a file; 0, or a negative errno with the line and the cause logged. */
int config_file_read(struct config *config, const char *path, bool may_be_missing);
