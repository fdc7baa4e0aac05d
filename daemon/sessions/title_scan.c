#include "daemon/sessions/title_scan.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "daemon/ipc/channel.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"

/* A scan visits every thread of the machine, so where that takes long, scans are further apart. */
#define SCAN_INTERVAL_NS (900 * NS_PER_MS)
#define SCAN_SPACING 200
#define RING_PAUSE_US 200

struct title_scan {
	struct job job;
	struct thread_pool *thread_pool;
	int channel;
	int program; /* the iterator's link, or a negative errno */
	bool has_failed;
	u64 began_ns; /* 0 before the first */
	u64 next_ns;
};

static void load(struct title_scan *scan)
{
	struct error error;

	scan->program = channel_load_programs(scan->channel, PROGRAMS_TITLES, &error);
	if (scan->program < 0 && !scan->has_failed)
		log_warning("only processes that are sampled get titles: %s", error.text);
	scan->has_failed |= scan->program < 0;
}

/* The iterator writes nothing here. It asks to be run again while the ring buffer is filling up. */
static void run(struct job *job)
{
	struct title_scan *scan = (struct title_scan *)job;

	if (scan->program < 0)
		load(scan);

	AUTO_CLOSE int iterator = bpf_iter_create(scan->program);
	u64 cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
	char byte;

	while (read(iterator, &byte, 1) < 0 && errno == EAGAIN && !job_is_dropped(job))
		usleep(RING_PAUSE_US);
	cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	scan->next_ns = scan->program < 0
				? UINT64_MAX
				: now_ns() + MAX(SCAN_INTERVAL_NS, cost_ns * SCAN_SPACING);
}

static void dispose(struct job *job)
{
	closep(&((struct title_scan *)job)->program);
	free(job);
}

struct title_scan *title_scan_new(struct thread_pool *thread_pool, int load_channel)
{
	struct title_scan *scan = xcalloc(1, sizeof(*scan));

	scan->job = (struct job){ .run = run, .dispose = dispose };
	scan->thread_pool = thread_pool;
	scan->channel = load_channel;
	scan->program = -ENOENT;
	return scan;
}

void title_scan_free(struct title_scan *scan)
{
	if (scan)
		thread_pool_drop(scan->thread_pool, &scan->job);
}

bool title_scan_ensure(struct title_scan *scan, u64 since_ns)
{
	if (scan->began_ns && !job_is_done(&scan->job))
		return false;
	if (scan->began_ns > since_ns)
		return true;
	scan->job.done = false;
	scan->began_ns = now_ns();
	thread_pool_submit(scan->thread_pool, &scan->job);
	return false;
}

void title_scan_repeat(struct title_scan *scan)
{
	if (job_is_done(&scan->job) && now_ns() >= scan->next_ns)
		title_scan_ensure(scan, scan->began_ns);
}
