/* thprof's BPF object: one translation unit, since its programs share their maps. */
#include "bpf/calls.h"
#include "bpf/hotplug.h"
#include "bpf/wall/inspect.h"
#include "bpf/lifecycle.h"
#include "bpf/memory/hooks.h"
#include "bpf/queries.h"
#include "bpf/runtimes/hotspot/requests.h"
#include "bpf/sample.h"
#include "bpf/title_scan.h"
#include "bpf/wall/scheduler.h"
#include "bpf/wall/sweep.h"

/* It is called in place of what a recording does not need: see daemon/monitor/unneeded.c. */
GLOBAL int do_nothing(void)
{
	return 0;
}

/* The kernel lends the helpers that read memory only to programs that say this. */
char LICENSE[] SEC("license") = "GPL";
