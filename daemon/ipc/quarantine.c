#include "daemon/ipc/quarantine.h"

#include <string.h>
#include <sys/mman.h>

#include "daemon/ipc/file_path.h"

#define MAX_SUSPECTS 1024
#define STRIKES_TO_BAR 2

struct suspect {
	struct file_key key;
	u32 strikes;
};

/* The worker can write all of it, so the monitor trusts no size or index here. */
struct quarantine {
	struct {
		u32 is_reading;
		struct file_event file;
	} threads[LOADER_THREADS];
	u32 count;
	struct suspect suspects[MAX_SUSPECTS];
};

struct quarantine *quarantine_new(void)
{
	void *memory = mmap(NULL, sizeof(struct quarantine), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return allocated(memory == MAP_FAILED ? NULL : memory);
}

static struct suspect *find_suspect(struct quarantine *quarantine, const struct file_key *key)
{
	for (u32 i = 0; i < MIN(quarantine->count, MAX_SUSPECTS); i++)
		if (memcmp(&quarantine->suspects[i].key, key, sizeof(*key)) == 0)
			return &quarantine->suspects[i];
	return NULL;
}

bool quarantine_enter(struct quarantine *quarantine, int thread, const struct file_event *file)
{
	const struct suspect *suspect = find_suspect(quarantine, &file->key);

	if (suspect && suspect->strikes >= STRIKES_TO_BAR)
		return false;
	quarantine->threads[thread].file = *file;
	quarantine->threads[thread].is_reading = true;
	return true;
}

void quarantine_leave(struct quarantine *quarantine, int thread)
{
	quarantine->threads[thread].is_reading = false;
}

static void strike(struct quarantine *quarantine, const struct file_event *file, u32 strikes)
{
	struct suspect *suspect = find_suspect(quarantine, &file->key);
	char path[PATH_MAX];

	if (!suspect) {
		suspect = &quarantine->suspects[quarantine->count++ % MAX_SUSPECTS];
		*suspect = (struct suspect){ .key = file->key };
	}
	suspect->strikes += strikes;
	file_event_path(file, file->path_size, path);
	log_warning("the worker was reading %s%s", path[0] ? path : "the vDSO",
		    suspect->strikes >= STRIKES_TO_BAR
			    ? "; that file will not be read again, and its frames get no names"
			    : "");
}

bool quarantine_blame(struct quarantine *quarantine, bool crashed)
{
	int reading = 0;

	for (int i = 0; i < LOADER_THREADS; i++)
		reading += quarantine->threads[i].is_reading != 0;
	for (int i = 0; i < LOADER_THREADS; i++) {
		if (quarantine->threads[i].is_reading)
			strike(quarantine, &quarantine->threads[i].file,
			       crashed && reading == 1 ? STRIKES_TO_BAR : 1);
		quarantine_leave(quarantine, i);
	}
	return reading;
}
