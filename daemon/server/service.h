/* What all clients share. */
#pragma once

#include "daemon/sessions/sessions.h"
#include "daemon/worker/worker.h"

struct service {
	sd_event *loop;
	const struct worker_setup *setup;
	struct sessions *sessions;
	const struct modules *modules;
	uid_t own_user;
	u64 started_ns;
	LIST_HEAD(, client) clients;
	void (*client_gone)(struct service *service);
};
