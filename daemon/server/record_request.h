/* Reads a client's "record" request (docs/protocol.md). */
#pragma once

#include "daemon/sessions/recording.h"
#include "lib/protocol/message.h"

/*
 * Returns 0, or -EINVAL and why for the user. The request borrows from the message, and is to be
 * released either way.
 */
int record_request_parse(const json_t *message, pid_t client, struct recording_request *request,
			 struct error *error);

/* Frees what a request holds. */
void record_request_release(struct recording_request *request);
