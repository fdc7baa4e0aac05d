#include "cli/top/roster.h"

static struct member key_of(const struct profile_thread *thread)
{
	return (struct member){ .start_ns = thread->start_ns,
				.pid = thread->pid,
				.tid = thread->tid };
}

static void see(struct member *member, u32 thread, u64 time_ns)
{
	member->thread = thread;
	member->seen_ns = time_ns;
}

struct roster roster_make(const struct profile *profile, u64 until_ns)
{
	struct roster roster = {
		.members = POOL_KEYED(struct member, thread),
		.by_thread = xcalloc(profile->threads.count, sizeof(u32)),
	};

	for (u32 id = 0; id < profile->threads.count; id++) {
		struct member key = key_of(profile_thread(profile, id));

		roster.by_thread[id] = pool_intern(&roster.members, &key);
		roster_member(&roster, id)->row = POOL_NONE;
	}
	for (size_t i = 0; i < profile->usage.count; i++) {
		const struct profile_usage *usage = &profile->usage.items[i];
		struct member *member = roster_member(&roster, usage->thread);

		if (usage->time_ns > until_ns || usage->time_ns < member->seen_ns)
			continue;
		see(member, usage->thread, usage->time_ns);
		member->accounted = true;
		member->gone = usage->gone;
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct member *member = roster_member(&roster, sample->thread);

		if (!member->accounted && sample->time_ns <= until_ns &&
		    sample->time_ns >= member->seen_ns)
			see(member, sample->thread, sample->time_ns);
	}
	return roster;
}

void roster_release(struct roster *roster)
{
	pool_release(&roster->members);
	free(TAKE_PTR(roster->by_thread));
}

struct member *roster_find(const struct roster *roster, const struct profile_thread *thread)
{
	struct member key = key_of(thread);
	u32 id = pool_find(&roster->members, &key);

	return id == POOL_NONE ? NULL : pool_at(&roster->members, id);
}
