/* Accepts clients, and ends the event loop when the daemon is done. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/sessions/recording.h"

struct server;

/* Serves the setup's listener, or its one connection. */
struct server *server_new(sd_event *loop, const struct worker_setup *setup,
			  const struct sessions *sessions, struct recordings *recordings,
			  struct history *history);

/* Frees a server and its clients, or NULL. */
void server_free(struct server *server);

/* Takes no more clients, completes the recordings, and then ends the loop. */
void server_stop(struct server *server);
