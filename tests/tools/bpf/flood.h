/* Made-up samples, as the tool flood hands them to its BPF program. */
#pragma once

#include "bpf/shared/events.h"

#define BATCH_SAMPLES 256
#define MADE_FRAMES 32

struct made_stack {
	__u64 count;
	__u64 frames[MADE_FRAMES]; /* innermost first */
};

struct made_sample {
	struct task_id task;
	struct made_stack user, kernel;
};

struct batch {
	__u32 session, count;
	struct made_sample samples[BATCH_SAMPLES];
};
