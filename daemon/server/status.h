/* The reply to "status" (docs/protocol.md). */
#pragma once

#include "daemon/server/service.h"
#include "lib/protocol/message.h"

/* A new message. */
json_t *status_describe(const struct service *service);
