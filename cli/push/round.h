/* One round of push: gets the history's next file, and sends what the cursor has not passed. */
#pragma once

#include "cli/push/sender.h"

/* Returns 1 if more is waiting, 0 if that was all, or what sender_send() fails with. */
int push_round(struct sender *sender);
