/* Hands samples to their sessions, holding back those whose binaries are still being read. */
#pragma once

#include "daemon/modules/modules.h"
#include "daemon/pipeline/copy_walk.h"
#include "daemon/pipeline/sample_sink.h"

struct pending_samples;

/* An empty room. */
struct pending_samples *pending_samples_new(struct modules *modules,
					    const struct sample_sink *sink);

/* Frees a room and the samples in it, or NULL. */
void pending_samples_free(struct pending_samples *pending);

/* Delivers a sample now or later. Takes over `copy`, which is NULL if BPF finished the walk. */
void pending_samples_admit(struct pending_samples *pending, const struct raw_sample *sample,
			   struct stack_copy *copy);

/* Drops the samples of sessions that have ended, and marks the modules of the others as in use. */
void pending_samples_sweep(struct pending_samples *pending, u64 now);
