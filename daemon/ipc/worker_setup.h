/* What the monitor hands to a new worker, and how the worker reports back. */
#pragma once

#include <signal.h>

#include "daemon/base/config.h"
#include "daemon/ipc/bpf_handles.h"
#include "daemon/ipc/quarantine.h"

/* Sent to the monitor once clients are served, and then as a sign of life. */
#define WORKER_READY_SIGNAL SIGUSR1

/* Its exit status when the state directory was replaced by one that only a restart can reach. */
#define WORKER_NEEDS_NEW_STATE 75

struct worker_setup {
	const struct config *config;
	const struct bpf_handles *bpf;
	int channels[CHANNEL_COUNT];
	int listener; /* or -1 for a private daemon */
	pid_t monitor;
	gid_t access_group;    /* or -1 if there is none */
	segment_list segments; /* in the state directory */
	int state_changes;     /* readable when files have gone from it or come; or -1 */
	bool systemd_made_state;
	u64 boot;
	struct quarantine *quarantine;
	u64 heartbeat_ns; /* or 0 if no watchdog asks for one */
	u32 restarts;
};
