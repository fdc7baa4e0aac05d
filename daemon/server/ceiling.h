/*
 * Keeps the whole daemon under its setting "memory". Each client has a limit of its own, but all of
 * them together could take more than that.
 */
#pragma once

#include "daemon/server/service.h"

struct ceiling;

/* Has to happen before the sandbox closes. */
struct ceiling *ceiling_new(struct service *service);

/* Frees it, or NULL. */
void ceiling_free(struct ceiling *ceiling);

/* From now until the last client has gone, ends clients' work whenever memory runs short. */
void ceiling_watch(struct ceiling *ceiling);
