/* Command-line parsing that all commands share. */
#pragma once

#include <getopt.h>

#include "lib/base/base.h"

/*
 * getopt_long() with thprofctl's own messages: after wrong usage, which it has logged, it
 * returns '?'. Options end at the first other word if `short_options` begins with '+'.
 */
int next_option(int argc, char **argv, const char *short_options, const struct option *options);

/* Logs a message that ends in the way to the command's help; returns EXIT_USAGE. */
int usage_error(const char *command, const char *format, ...) PRINTF_LIKE(2, 3);
