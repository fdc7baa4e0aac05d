#include "daemon/sessions/wall.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/base/thread_pool.h"
#include "daemon/ipc/channel.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"

/* A sweep copies every sleeper's stack, so where that takes long the sweeps are further apart. */
#define SWEEP_INTERVAL_NS (2 * NS_PER_SEC)
#define SWEEP_SPACING 200
#define RING_PAUSE_US 200
#define INTERPRETER_TIMEOUT_NS (5 * NS_PER_SEC)

/* A page of control data and one of events. */
#define SELF_IPI_BUFFER_SIZE (2 * (size_t)getpagesize())

/* Has the monitor load the programs, which may take seconds. */
struct loading {
	struct job job;
	int channel;
	int inspector; /* the iterator's link, or a negative errno */
	struct error error;
};

struct sweep {
	struct job job;
	int inspector;
	const struct wall_handles *bpf;
	struct inspection inspection;
	u64 next_ns;
};

struct wall {
	const struct wall_handles *bpf;
	int cpus, channel, load_channel;
	struct loading *loading;
	struct thread_pool *thread_pool;
	VECTOR(int) hooks;
	VECTOR(void *) self_ipis;
	struct sweep *sweeps[MAX_WALL_SESSIONS];
};

struct wall *wall_new(const struct wall_handles *bpf, int cpus, int channel, int load_channel)
{
	struct wall *wall = xcalloc(1, sizeof(*wall));

	wall->bpf = bpf;
	wall->cpus = cpus;
	wall->channel = channel;
	wall->load_channel = load_channel;
	wall->thread_pool = thread_pool_new("thprofd-waits");
	return wall;
}

void wall_free(struct wall *wall)
{
	if (!wall)
		return;
	thread_pool_drop(wall->thread_pool, (struct job *)wall->loading);
	thread_pool_free(wall->thread_pool);
	free(wall->hooks.items);
	free(wall->self_ipis.items);
	free(wall);
}

struct title_scan *wall_new_title_scan(const struct wall *wall)
{
	return title_scan_new(wall->thread_pool, wall->load_channel);
}

static void run_loading(struct job *job)
{
	struct loading *loading = (struct loading *)job;

	loading->inspector =
		channel_load_programs(loading->channel, PROGRAMS_WALL, &loading->error);
}

static void free_loading(struct job *job)
{
	closep(&((struct loading *)job)->inspector);
	free(job);
}

bool wall_prepare(struct wall *wall)
{
	if (!wall->loading) {
		wall->loading = xcalloc(1, sizeof(*wall->loading));
		wall->loading->job = (struct job){ .run = run_loading, .dispose = free_loading };
		wall->loading->channel = wall->load_channel;
		wall->loading->inspector = -ECANCELED;
		thread_pool_submit(wall->thread_pool, &wall->loading->job);
	}
	return job_is_done(&wall->loading->job);
}

/* The cause may pass, as a lack of memory does, so the next recording tries again. */
static int refuse_unloaded(struct wall *wall, struct error *error)
{
	int r = wall->loading->inspector;

	*error = wall->loading->error;
	thread_pool_drop(wall->thread_pool, (struct job *)TAKE_PTR(wall->loading));
	return r;
}

static void close_self_ipis(struct wall *wall)
{
	while (wall->self_ipis.count)
		munmap(wall->self_ipis.items[--wall->self_ipis.count], SELF_IPI_BUFFER_SIZE);
}

static void detach(struct wall *wall)
{
	while (wall->hooks.count)
		close(wall->hooks.items[--wall->hooks.count]);
	close_self_ipis(wall);
}

static int ask_for(const struct wall *wall, enum request_type type, u32 number)
{
	struct monitor_request request = { .type = type, .number = number };
	struct monitor_reply reply;
	int fd;

	return channel_ask(wall->channel, &request, &reply, &fd) ?: fd < 0 ? -EMFILE : fd;
}

static int open_self_ipis(struct wall *wall)
{
	for (int cpu = 0; cpu < wall->cpus; cpu++) {
		AUTO_CLOSE int event = ask_for(wall, REQUEST_SELF_IPI, cpu);

		if (event == -ENODEV) /* it is offline */
			continue;
		if (event < 0)
			return take_fd(&event);

		/* Mapped read-only, its buffer is overwritten and never fills. */
		void *buffer = mmap(NULL, SELF_IPI_BUFFER_SIZE, PROT_READ, MAP_SHARED, event, 0);

		if (buffer == MAP_FAILED)
			return -errno;
		VECTOR_PUSH(&wall->self_ipis, buffer);
	}
	return 0;
}

/* A wait that ends on a CPU without a self-IPI event is marked as truncated. */
void wall_handle_hotplug(struct wall *wall)
{
	close_self_ipis(wall);
	if (wall->hooks.count)
		open_self_ipis(wall);
}

static int attach(struct wall *wall)
{
	int r = open_self_ipis(wall);

	if (r < 0)
		return r;
	for (u32 number = 0; number < WALL_HOOKS; number++) {
		int hook = ask_for(wall, REQUEST_WALL_HOOK, number);

		if (hook < 0)
			return hook;
		VECTOR_PUSH(&wall->hooks, hook);
	}
	return 0;
}

/* The slot of a session, or for 0 a free one; MAX_WALL_SESSIONS if there is none. */
static u32 find_slot(const struct wall *wall, u32 session)
{
	u32 slot = 0;

	while (slot < MAX_WALL_SESSIONS && wall->bpf->wall_sessions[slot] != session)
		slot++;
	return slot;
}

int wall_join(struct wall *wall, u32 session, struct error *error)
{
	u32 slot = find_slot(wall, 0);

	if (wall->loading->inspector < 0)
		return refuse_unloaded(wall, error);
	if (slot == MAX_WALL_SESSIONS)
		return error_set(
			error, -EBUSY,
			"thprofd is at its limit of %d wall recordings; wait for one to end",
			MAX_WALL_SESSIONS);

	int r = wall->hooks.count ? 0 : attach(wall);

	if (r < 0) {
		detach(wall);
		return error_set(error, r, "cannot attach to the scheduler's tracepoints: %s",
				 strerror(-r));
	}
	wall->bpf->wall_sessions[slot] = session;
	wall->bpf->sessions[session % MAX_SESSIONS].wall_slot = slot + 1;
	return 0;
}

void wall_leave(struct wall *wall, u32 session)
{
	u32 slot = find_slot(wall, session), others = 0;

	if (slot == MAX_WALL_SESSIONS)
		return;
	wall->bpf->wall_sessions[slot] = 0;
	thread_pool_drop(wall->thread_pool, (struct job *)TAKE_PTR(wall->sweeps[slot]));
	for (slot = 0; slot < MAX_WALL_SESSIONS; slot++)
		others |= wall->bpf->wall_sessions[slot];
	if (!others)
		detach(wall);
}

/* The iterator writes nothing here. It asks to be run again while the ring buffer is filling up. */
static void run_sweep(struct job *job)
{
	struct sweep *sweep = (struct sweep *)job;
	AUTO_CLOSE int iterator = bpf_iter_create(sweep->inspector);
	u64 cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
	char byte;

	*sweep->bpf->inspection = sweep->inspection;
	sweep->bpf->inspection->patient_until_ns = now_ns() + INTERPRETER_TIMEOUT_NS;
	while (read(iterator, &byte, 1) < 0 && errno == EAGAIN && !job_is_dropped(job))
		usleep(RING_PAUSE_US);
	cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	sweep->next_ns = now_ns() + MAX(SWEEP_INTERVAL_NS, cost_ns * SWEEP_SPACING);
}

static void free_sweep(struct job *job)
{
	free(job);
}

bool wall_sweep(struct wall *wall, u32 session, bool is_over)
{
	u32 slot = find_slot(wall, session);

	if (slot == MAX_WALL_SESSIONS)
		return true;

	struct sweep *sweep = wall->sweeps[slot];

	if (sweep && !job_is_done(&sweep->job))
		return false;
	if (sweep && sweep->inspection.is_last)
		return true;
	if (!is_over && sweep && now_ns() < sweep->next_ns)
		return false;

	bool is_first = !sweep && !is_over;

	thread_pool_drop(wall->thread_pool, (struct job *)sweep);
	sweep = wall->sweeps[slot] = xcalloc(1, sizeof(*sweep));
	*sweep = (struct sweep){
		.job = { .run = run_sweep, .dispose = free_sweep },
		.inspector = wall->loading->inspector,
		.bpf = wall->bpf,
		.inspection = { .session = session, .is_last = is_over, .is_first = is_first },
	};
	thread_pool_submit(wall->thread_pool, &sweep->job);
	return false;
}
