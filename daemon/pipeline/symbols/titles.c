#include "daemon/pipeline/symbols/titles.h"

#include <string.h>

#include "lib/base/pool.h"

/* Of one generation. */
#define MAX_PROCESSES 32768
#define MAX_TEXTS 65535
#define MAX_BYTES (4 * MIB)

/* A stamp is the number of a generation, above that of a string in it. */
#define TEXT_BITS 16

struct process {
	u64 start_ns;
	u32 pid, owner;
	char name[TASK_NAME_SIZE];
	u32 stamp;
};

struct generation {
	u16 number;
	struct pool processes;
	struct string_pool texts;
};

/* When the newer generation is full, BPF is made to announce again what is still in use. */
struct titles {
	u64 *title_map;
	struct generation newer, older;
};

static struct generation new_generation(u16 number)
{
	return (struct generation){ .number = number ?: 1,
				    .processes = POOL_KEYED(struct process, stamp) };
}

static void release_generation(struct generation *generation)
{
	pool_release(&generation->processes);
	string_pool_release(&generation->texts);
}

struct titles *titles_new(u64 *title_map)
{
	struct titles *titles = xcalloc(1, sizeof(*titles));

	/* A worker before this one may have had some. */
	titles->title_map = memset(title_map, 0, TITLE_SLOTS * sizeof(u64));
	titles->older = new_generation(1);
	titles->newer = new_generation(2);
	return titles;
}

void titles_free(struct titles *titles)
{
	if (!titles)
		return;
	release_generation(&titles->newer);
	release_generation(&titles->older);
	free(titles);
}

static struct process key_of(const struct task_id *task)
{
	struct process key = { task->process_start_ns, task->pid, task->owner, "", 0 };

	memcpy(key.name, task->process, TASK_NAME_SIZE);
	return key;
}

/* As ps does, this puts a blank between arguments, and drops the padding after the last. */
static size_t join_arguments(char *text, const char *arguments, size_t size)
{
	for (size_t i = 0; i < size; i++)
		text[i] = arguments[i] ?: ' ';
	while (size && text[size - 1] == ' ')
		size--;
	return size;
}

void titles_add(struct titles *titles, const struct title_event *event, size_t size)
{
	struct generation *newer = &titles->newer;
	char text[TITLE_MAX_SIZE];

	if (event->size > sizeof(text) || size != offsetof(struct title_event, text) + event->size)
		return;
	if (newer->processes.count >= MAX_PROCESSES || newer->texts.strings.count >= MAX_TEXTS ||
	    newer->texts.bytes > MAX_BYTES) {
		release_generation(&titles->older);
		titles->older = *newer;
		*newer = new_generation(newer->number + 1);
		memset(titles->title_map, 0, TITLE_SLOTS * sizeof(u64));
	}

	struct process key = key_of(&event->task), *process = pool_get(&newer->processes, &key);

	size = join_arguments(text, event->text, event->size);
	process->stamp =
		(u32)newer->number << TEXT_BITS | string_pool_intern(&newer->texts, text, size);
}

static u32 latest_in(const struct generation *generation, const struct process *key)
{
	u32 at = pool_find(&generation->processes, key);

	return at == POOL_NONE
		       ? 0
		       : ((const struct process *)pool_at(&generation->processes, at))->stamp;
}

u32 titles_latest(const struct titles *titles, const struct task_id *task)
{
	if (!titles->newer.processes.count)
		return 0;

	struct process key = key_of(task);

	return latest_in(&titles->newer, &key) ?: latest_in(&titles->older, &key);
}

const char *titles_text(const struct titles *titles, u32 stamp)
{
	const struct generation *generation =
		stamp >> TEXT_BITS == titles->newer.number ? &titles->newer : &titles->older;
	u32 id = stamp % (1U << TEXT_BITS);

	return stamp >> TEXT_BITS == generation->number && id < generation->texts.strings.count
		       ? generation->texts.strings.items[id]
		       : NULL;
}
