#include "daemon/pipeline/symbols/title_quota.h"

#include "daemon/base/hash.h"
#include "lib/base/text.h"

#define EXACT_TITLES 128
#define ALL_TITLES 256

struct process {
	u64 start_ns, pid;
	u32 titles;
};

/* By a hash, so that a title that is refused leaves no string behind. */
struct grant {
	u64 process, hash;
};

void title_quota_init(struct title_quota *quota)
{
	quota->processes = POOL_KEYED(struct process, titles);
	quota->granted = POOL_OF(struct grant);
}

void title_quota_release(struct title_quota *quota)
{
	pool_release(&quota->processes);
	pool_release(&quota->granted);
}

/* The title's string if the process has had it, or has fewer than `most`; otherwise 0. */
static u32 grant(struct title_quota *quota, struct profile *profile, u32 id, const char *title,
		 u32 most)
{
	struct process *process = pool_at(&quota->processes, id);
	struct grant key = { .process = id };

	for (const char *at = title; *at; at++)
		key.hash = hash_word(key.hash, (u8)*at);
	if (pool_find(&quota->granted, &key) == POOL_NONE) {
		if (process->titles >= most)
			return 0;
		process->titles++;
	}
	pool_intern(&quota->granted, &key);
	return profile_add_string(profile, title);
}

u32 title_quota_admit(struct title_quota *quota, struct profile *profile,
		      const struct task_id *task, const char *title)
{
	if (!title[0])
		return 0;

	u32 process = pool_intern(&quota->processes, (u64[]){ task->process_start_ns, task->pid });
	u32 exact = grant(quota, profile, process, title, EXACT_TITLES);

	if (exact)
		return exact;

	AUTO_FREE char *folded = text_fold_numbers(title);
	AUTO_FREE char *others = xasprintf("%.*s [other titles]", TASK_NAME_SIZE, task->process);

	return grant(quota, profile, process, folded, ALL_TITLES)
		       ?: profile_add_string(profile, others);
}
