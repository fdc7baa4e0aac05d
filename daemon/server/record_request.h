/* Reads a client's "record" request (docs/protocol.md). */
#pragma once

#include "daemon/sessions/sessions.h"
#include "lib/protocol/message.h"

/*
 * Returns 0, or -EINVAL and why for the user. The request borrows from the message, and its
 * target's ids are to be freed either way.
 */
int record_request_parse(const json_t *message, pid_t client, struct session_request *request,
			 struct error *error);
