/* A set of BPF programs that is loaded on demand, and attached only while a session needs it. */
#pragma once

#include "daemon/base/thread_pool.h"
#include "daemon/ipc/channel.h"
#include "lib/base/alloc.h"

/* Its owner fills in the first members, and zeroes the rest. */
struct hook_set {
	enum program_set programs;
	u32 hook_count;
	int cpus;
	int channel, load_channel; /* the event loop's, and one of its own */
	struct thread_pool *thread_pool;

	struct loading *loading;
	VECTOR(int) hooks, fault_events;
	VECTOR(void *) self_ipis;
};

/* Frees what a detached set holds, but not its thread pool. */
void hook_set_release(struct hook_set *set);

/* Has the programs loaded. Poll it until it returns true, and only then call the next two. */
bool hook_set_prepare(struct hook_set *set);

/* Makes hook_set_prepare() of a detached set ask the monitor again. */
void hook_set_unprepare(struct hook_set *set);

/* Attaches them unless that is done; 0, or a negative errno and why for the user. */
int hook_set_attach(struct hook_set *set, struct error *error);

/* The link of an attached set's iterator. */
int hook_set_iterator(const struct hook_set *set);

/* Detaches them, if they are attached. */
void hook_set_detach(struct hook_set *set);

/* Call when CPUs have come or gone. */
void hook_set_handle_hotplug(struct hook_set *set);
