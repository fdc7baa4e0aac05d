#pragma once
/* For the messages that refuse an ordinary user something. */

#include "lib/protocol/message.h"

/* How to get what only the privileged have, for the end of a message. */
#define BECOME_PRIVILEGED                                                                          \
	"use sudo, or join the group " ACCESS_GROUP " with \"sudo usermod -aG " ACCESS_GROUP       \
	" $USER\" and log in again"
