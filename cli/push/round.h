/* One round of push: the spooled profiles that are due, and what is new in the history's next file.
 */
#pragma once

#include "cli/push/sender.h"

/* Returns 1 if more is waiting, 0 if that was all, or what sender_send() fails with. */
int push_round(struct sender *sender);
