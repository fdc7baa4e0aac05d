/* The files that a command is going to map, found without running it. */
#pragma once

#include "lib/protocol/message.h"

/* The real path of the program that execvp() would run, to be freed; or NULL. */
char *find_on_path(const char *command);

/* The real paths of a program on PATH and of its libraries; NULL, with the cause logged, if none.
 */
json_t *program_files(const char *command);
