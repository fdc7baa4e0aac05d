/* What all clients share. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/sessions/recording.h"

struct service {
	sd_event *loop;
	const struct worker_setup *setup;
	const struct sessions *sessions;
	struct recordings *recordings;
	const struct modules *modules;
	struct history *history; /* or NULL */
	uid_t own_user;
	u64 started_ns;
	LIST_HEAD(, client) clients;
	void (*client_gone)(struct service *service);
};
