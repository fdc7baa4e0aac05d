/* The reply to "status" (docs/protocol.md). */
#pragma once

#include "daemon/server/service.h"
#include "lib/protocol/message.h"

/* A new message, with no more than `viewer`, an OWNER() or 0, may know. */
json_t *status_describe(const struct service *service, u32 viewer);
