#include "daemon/server/memory_limit.h"

#include <fcntl.h>
#include <malloc.h>

#include "daemon/server/client.h"
#include "lib/base/io.h"

#define WATCH_INTERVAL_NS (100 * NS_PER_MS)

/* What the worker cannot see: the monitor, and BPF's programs and maps. */
#define UNSEEN_BYTES (32 * MIB)
#define UNSEEN_BYTES_PER_CPU (256 * KIB)

/* This part stays free, for sockets' buffers and for what comes between two looks. */
#define SPARE_PARTS 8

struct memory_limit {
	struct service *service;
	int statm;
	sd_event_source *timer;
};

static u64 anonymous_bytes(const struct memory_limit *memory_limit)
{
	char text[128] = "", *at = text;

	if (pread(memory_limit->statm, text, sizeof(text) - 1, 0) < 0)
		return 0;
	strtoull(at, &at, 10);

	u64 resident = strtoull(at, &at, 10), shared = strtoull(at, &at, 10);

	return (resident - MIN(shared, resident)) * sysconf(_SC_PAGESIZE);
}

static bool is_short(const struct memory_limit *memory_limit)
{
	const struct worker_setup *setup = memory_limit->service->setup;
	u64 used = anonymous_bytes(memory_limit) +
		   modules_arena_bytes(memory_limit->service->modules) + setup->bpf->ring.size +
		   UNSEEN_BYTES + setup->bpf->cpus * UNSEEN_BYTES_PER_CPU;

	return used > setup->config->memory - setup->config->memory / SPARE_PARTS;
}

/* What was freed counts until it has gone back to the kernel. */
static bool stays_short(const struct memory_limit *memory_limit)
{
	if (!is_short(memory_limit))
		return false;
	malloc_trim(0);
	return is_short(memory_limit);
}

static int on_timer(sd_event_source *timer, UNUSED uint64_t time, void *context)
{
	struct memory_limit *memory_limit = context;
	struct service *service = memory_limit->service;
	struct error error;

	error_format(
		&error,
		"thprofd ended this to stay under its memory ceiling of %llu MiB; try again with fewer recordings at once, or raise MemoryMax= or the setting memory",
		service->setup->config->memory / MIB);
	while (stays_short(memory_limit) && clients_shed_one(service, error.text))
		log_warning("a recording or a query was ended, to stay under the memory ceiling");
	if (!LIST_EMPTY(&service->clients))
		timer_set(timer, now_ns() + WATCH_INTERVAL_NS);
	return 0;
}

struct memory_limit *memory_limit_new(struct service *service)
{
	struct memory_limit *memory_limit = xcalloc(1, sizeof(*memory_limit));

	memory_limit->service = service;
	memory_limit->statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	memory_limit->timer = timer_new(service->loop, on_timer, memory_limit);
	return memory_limit;
}

void memory_limit_free(struct memory_limit *memory_limit)
{
	if (!memory_limit)
		return;
	closep(&memory_limit->statm);
	sd_event_source_disable_unref(memory_limit->timer);
	free(memory_limit);
}

void memory_limit_watch(struct memory_limit *memory_limit)
{
	timer_set_by(memory_limit->timer, now_ns() + WATCH_INTERVAL_NS);
}
