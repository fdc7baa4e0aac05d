/* The names that a runtime has for threads that no sample need have been taken of. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/base/pool.h"

struct thread_names {
	struct pool threads;
	struct string_pool strings;
	u32 version; /* it changes with any name */
};

/* None yet. */
void thread_names_init(struct thread_names *names);

/* Frees them; they can be used again. */
void thread_names_release(struct thread_names *names);

/* Sets the name for a task under its present name in the kernel. An empty one stands for none. */
void thread_names_set(struct thread_names *names, const struct task_id *task, const char *name);

/* That name, until the next is set; NULL if none was set. */
const char *thread_names_find(const struct thread_names *names, const struct task_id *task);
