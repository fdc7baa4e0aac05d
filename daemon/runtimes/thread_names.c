#include "daemon/runtimes/thread_names.h"

#include <string.h>

/* Past either, all are forgotten, and those that are still needed are asked for again. */
#define MAX_THREADS 65536
#define MAX_BYTES (4 * MIB)

struct named_thread {
	u64 start_ns, tid;
	char kernel_name[TASK_NAME_SIZE];
	const char *name;
};

static struct named_thread key_of(const struct task_id *task)
{
	struct named_thread key = { .start_ns = task->start_ns, .tid = task->tid };

	memcpy(key.kernel_name, task->name, TASK_NAME_SIZE);
	return key;
}

void thread_names_init(struct thread_names *names)
{
	*names = (struct thread_names){ .threads = POOL_KEYED(struct named_thread, name) };
}

void thread_names_release(struct thread_names *names)
{
	pool_release(&names->threads);
	string_pool_release(&names->strings);
}

void thread_names_set(struct thread_names *names, const struct task_id *task, const char *name)
{
	struct named_thread key = key_of(task);

	if (names->threads.count >= MAX_THREADS || names->strings.bytes > MAX_BYTES)
		thread_names_release(names);

	u32 id = string_pool_intern(&names->strings, name, strlen(name));
	struct named_thread *thread = pool_get(&names->threads, &key);

	names->version += *name && thread->name != names->strings.strings.items[id];
	thread->name = names->strings.strings.items[id];
}

const char *thread_names_find(const struct thread_names *names, const struct task_id *task)
{
	struct named_thread key = key_of(task);
	u32 id = pool_find(&names->threads, &key);

	return id == POOL_NONE ? NULL : ((struct named_thread *)pool_at(&names->threads, id))->name;
}
