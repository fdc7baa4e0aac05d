/* "record --since": a slice of the daemon's history, as a file. */
#pragma once

#include "cli/record/options.h"

/* Writes the file; returns the exit status. */
int save_history(const struct record_options *options);
