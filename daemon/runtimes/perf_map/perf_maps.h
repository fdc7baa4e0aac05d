/* Names generated code from /tmp/perf-PID.map, which Node.js, the JVM and others can write. */
#pragma once

#include "bpf/shared/runtimes.h"
#include "daemon/base/loop.h"
#include "lib/profile/profile.h"

struct perf_maps;

/* No maps yet. It starts a thread, which asks the monitor through `channel`. */
struct perf_maps *perf_maps_new(sd_event *loop, int channel);

/* Frees the maps, or NULL. */
void perf_maps_free(struct perf_maps *maps);

/* Sets what to call when a map has been read. */
void perf_maps_on_read(struct perf_maps *maps, void (*read)(void *context), void *context);

/* Whether a process's map has been read since a time. If not, it will be. */
bool perf_maps_catch_up(struct perf_maps *maps, u32 pid, u64 start_ns, u64 time_ns);

/* The name of the code at an address in the process of a stack, for now; NULL if no map has it. */
const char *perf_maps_find(const struct perf_maps *maps, const struct runtime_part *process,
			   u64 address);

/* Whether the process of a stack has a map. */
bool perf_maps_exist(const struct perf_maps *maps, const struct runtime_part *process);
