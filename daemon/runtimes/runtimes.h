/* What the daemon keeps for the runtimes of other languages, and their part in naming a stack. */
#pragma once

#include "bpf/shared/events.h"
#include "daemon/ipc/bpf_handles.h"
#include "daemon/runtimes/blobs.h"
#include "daemon/runtimes/thread_names.h"
#include "daemon/runtimes/perf_map/perf_maps.h"
#include "daemon/base/raw_stack.h"

struct runtimes {
	struct blobs blobs;
	struct perf_maps *perf_maps;
	struct jvms *jvms;
	struct thread_names thread_names;
};

/* Sets them up, with the channels to the monitor; NULL, with the cause logged, if it cannot. */
struct runtimes *runtimes_new(sd_event *loop, const struct module_handles *bpf,
			      const int *channels);

/* Frees them, or NULL. */
void runtimes_free(struct runtimes *runtimes);

/* Sets what to call when a stack that was not ready may be. */
void runtimes_on_read(struct runtimes *runtimes, void (*read)(void *context), void *context);

/* Takes in an EVENT_BLOB, EVENT_JIT, EVENT_JVM or EVENT_THREAD_NAME of `size` bytes. */
void runtimes_handle(struct runtimes *runtimes, const void *event, size_t size);

/* Whether a stack has frames in generated code, whose names may change. */
bool stack_has_generated_code(const struct raw_stack *stack);

/* Whether a stack of some time can be named. If not, what it needs will be read. */
bool runtimes_are_ready(struct runtimes *runtimes, const struct raw_stack *stack, u64 time_ns);

/* Appends the frames of a stack's WORD_CODE, the outermost first; false if they may yet get names.
 */
bool runtimes_add_frames(const struct runtimes *runtimes, struct profile *profile,
			 const struct raw_stack *stack, u64 word, id_list *frames);

/* The name that a runtime has for a task, for now, or NULL. One that it may have is asked for. */
const char *runtimes_find_thread_name(struct runtimes *runtimes, const struct task_id *task);

/* The profile's string for the name that an interpreter has for the stack's thread, or 0. */
u32 runtimes_add_thread_name(const struct runtimes *runtimes, struct profile *profile,
			     const struct raw_stack *stack);
