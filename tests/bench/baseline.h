/* The one global variable of baseline.bpf.c. */
#pragma once

#include <linux/types.h>

struct baseline_state {
	__u64 device, inode; /* of the PID namespace, outside of which nothing is sampled */
	__u64 pid;	     /* or 0 for all */
	__u64 samples;
};
