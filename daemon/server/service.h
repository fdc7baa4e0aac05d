/* What all clients share. */
#pragma once

#include "daemon/history/history.h"

struct service {
	sd_event *loop;
	const struct worker_setup *setup;
	struct sessions *sessions;
	const struct modules *modules;
	struct history *history; /* or NULL */
	uid_t own_user;
	u64 started_ns;
	LIST_HEAD(, client) clients;
	void (*client_gone)(struct service *service);
};
