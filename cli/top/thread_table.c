#include "cli/top/thread_table.h"

static struct thread_entry key_of(const struct profile_thread *thread)
{
	return (struct thread_entry){ .start_ns = thread->start_ns,
				      .pid = thread->pid,
				      .tid = thread->tid };
}

static void see(struct thread_entry *entry, u32 thread, u64 time_ns)
{
	entry->thread = thread;
	entry->seen_ns = time_ns;
}

struct thread_table thread_table_make(const struct profile *profile, u64 until_ns)
{
	struct thread_table thread_table = {
		.entries = POOL_KEYED(struct thread_entry, thread),
		.by_thread = xcalloc(profile->threads.count, sizeof(u32)),
	};

	for (u32 id = 0; id < profile->threads.count; id++) {
		struct thread_entry key = key_of(profile_thread(profile, id));

		thread_table.by_thread[id] = pool_intern(&thread_table.entries, &key);
		thread_table_entry(&thread_table, id)->row = POOL_NONE;
	}
	for (size_t i = 0; i < profile->usage.count; i++) {
		const struct profile_usage *usage = &profile->usage.items[i];
		struct thread_entry *entry = thread_table_entry(&thread_table, usage->thread);

		if (usage->time_ns > until_ns || usage->time_ns < entry->seen_ns)
			continue;
		see(entry, usage->thread, usage->time_ns);
		entry->accounted = true;
		entry->gone = usage->gone;
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct thread_entry *entry = thread_table_entry(&thread_table, sample->thread);

		if (!entry->accounted && sample->time_ns <= until_ns &&
		    sample->time_ns >= entry->seen_ns)
			see(entry, sample->thread, sample->time_ns);
	}
	return thread_table;
}

void thread_table_release(struct thread_table *thread_table)
{
	pool_release(&thread_table->entries);
	free(TAKE_PTR(thread_table->by_thread));
}

struct thread_entry *thread_table_find(const struct thread_table *thread_table,
				       const struct profile_thread *thread)
{
	struct thread_entry key = key_of(thread);
	u32 id = pool_find(&thread_table->entries, &key);

	return id == POOL_NONE ? NULL : pool_at(&thread_table->entries, id);
}
