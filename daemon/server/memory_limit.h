/*
 * Keeps the whole daemon under its setting "memory". Each client has a limit of its own, but all of
 * them together could take more than that.
 */
#pragma once

#include "daemon/server/service.h"

struct memory_limit;

/* Has to happen before the sandbox closes. */
struct memory_limit *memory_limit_new(struct service *service);

/* Frees it, or NULL. */
void memory_limit_free(struct memory_limit *memory_limit);

/* From now until the last client has gone, ends clients' work whenever memory runs short. */
void memory_limit_watch(struct memory_limit *memory_limit);
