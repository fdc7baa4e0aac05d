/* Prints the incidents of a part of the history, each with a sentence and the command that shows
 * more. */
#pragma once

#include "lib/profile/profile.h"

/* `socket` is for those commands, and may be NULL. */
void incidents_print(const struct profile *profile, const char *socket, bool json);
