/* What the daemon keeps for the runtimes of other languages, and their part in naming a stack. */
#pragma once

#include "bpf/shared/events.h"
#include "daemon/runtimes/blobs.h"
#include "daemon/runtimes/perf_map/perf_maps.h"
#include "daemon/base/raw_stack.h"

struct runtimes {
	struct blobs blobs;
	struct perf_maps *perf_maps;
};

/* A frame of an interpreter, and the number of the native frame that executes it. */
struct interpreted_frame {
	u32 frame, anchor;
};

typedef VECTOR(struct interpreted_frame) interpreted_frames;

/* Sets them up, with BPF's `blob_map` and a channel to the monitor. */
struct runtimes *runtimes_new(sd_event *loop, u64 *blob_map, int channel);

/* Frees them. */
void runtimes_free(struct runtimes *runtimes);

/* Takes in an EVENT_BLOB or an EVENT_JIT of `size` bytes. */
void runtimes_handle(struct runtimes *runtimes, const void *event, size_t size);

/* Whether a stack has frames in generated code, whose names may change. */
bool stack_has_generated_code(const struct raw_stack *stack);

/* Whether a stack of some time can be named. If not, perf_maps_on_read() tells when to ask again.
 */
bool runtimes_are_ready(struct runtimes *runtimes, const struct raw_stack *stack, u64 time_ns);

/* Lists the stack's interpreted frames, the outermost first. */
void runtimes_add_frames(const struct runtimes *runtimes, struct profile *profile,
			 const struct raw_stack *stack, interpreted_frames *frames);

/* The profile's string for the name that an interpreter has for the stack's thread, or 0. */
u32 runtimes_add_thread_name(const struct runtimes *runtimes, struct profile *profile,
			     const struct raw_stack *stack);
