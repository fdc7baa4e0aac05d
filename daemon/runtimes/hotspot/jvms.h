/*
 * The JVMs that BPF has met, and the names of their code. Reading a process may block, so threads
 * do it. What a JVM says of itself is kept for that process alone, and counts against its user.
 */
#pragma once

#include "daemon/base/loop.h"
#include "daemon/base/raw_stack.h"
#include "daemon/runtimes/blobs.h"
#include "daemon/runtimes/hotspot/code.h"

struct jvms;

/* None yet. It starts the threads, which ask the monitor through `channel`; NULL if it cannot. */
struct jvms *jvms_new(sd_event *loop, const struct blobs *blobs, struct hotspot_request *requests,
		      int channel);

/* Frees them, or NULL. */
void jvms_free(struct jvms *jvms);

/* Sets what to call when something has been read, or is overdue. */
void jvms_on_read(struct jvms *jvms, void (*read)(void *context), void *context);

/* Has a JVM set up. */
void jvms_announce(struct jvms *jvms, const struct jvm_event *event);

/* Has the code in a blob read, if it is such a blob, before its process ends. */
void jvms_read_ahead(struct jvms *jvms, u64 key);

/* Whether the code of a stack's words has been read, or will not be. If not, it will be. */
bool jvms_catch_up(struct jvms *jvms, const struct raw_stack *stack);

/* The code with a key in the process of a stack, until the event loop goes on; or NULL. */
const struct java_code *jvms_find_code(const struct jvms *jvms, const struct runtime_part *process,
				       u64 key);

/* Has BPF send the names of a process's threads soon; false if it is no JVM. */
bool jvms_want_thread_names(struct jvms *jvms, u32 pid, u64 start_ns);
