/* One connection: a request, and the answer or the recording that follows from it. */
#pragma once

#include "daemon/server/service.h"

/* Takes over a connection, which frees itself when it is done; false if it was turned away. */
bool client_start(struct service *service, int fd);

/* Stops the clients' recordings, and sends the idle clients away. */
void clients_shut_down(struct service *service);

/* Drops all clients at once. */
void clients_free(struct service *service);

/* Ends one recording or query, or drops an answer that is not being read; false if there is none.
 */
bool clients_shed_one(struct service *service, const char *reason);
