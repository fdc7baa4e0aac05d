/* Tells the daemon of each step by which a CPU comes or goes, so that it need not poll. */
#pragma once

#include "bpf/ring.h"

SEC("raw_tp/cpuhp_exit")
int on_hotplug(void *arguments __attribute__((unused)))
{
	__u64 event = EVENT_HOTPLUG;

	send_event(&event, sizeof(event), true);
	return 0;
}
