#include "daemon/sessions/wall.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "daemon/sessions/hook_set.h"
#include "lib/base/io.h"

/* A sweep copies every sleeper's stack, so where that takes long the sweeps are further apart. */
#define SWEEP_INTERVAL_NS (2 * NS_PER_SEC)
#define SWEEP_SPACING 200
#define RING_PAUSE_US 200
#define INTERPRETER_TIMEOUT_NS (5 * NS_PER_SEC)

struct sweep {
	struct job job;
	int inspector;
	const struct wall_handles *bpf;
	struct inspection inspection;
	u64 next_ns;
};

struct wall {
	const struct wall_handles *bpf;
	struct thread_pool *thread_pool;
	struct hook_set hooks;
	struct sweep *sweeps[MAX_WALL_SESSIONS];
};

struct wall *wall_new(const struct wall_handles *bpf, int cpus, int channel, int load_channel)
{
	struct wall *wall = xcalloc(1, sizeof(*wall));

	wall->bpf = bpf;
	wall->thread_pool = thread_pool_new("thprofd-waits");
	wall->hooks = (struct hook_set){
		.programs = PROGRAMS_WALL,
		.hook_count = WALL_HOOKS,
		.cpus = cpus,
		.channel = channel,
		.load_channel = load_channel,
		.thread_pool = wall->thread_pool,
	};
	return wall;
}

void wall_free(struct wall *wall)
{
	if (!wall)
		return;
	hook_set_release(&wall->hooks);
	thread_pool_free(wall->thread_pool);
	free(wall);
}

struct title_scan *wall_new_title_scan(const struct wall *wall)
{
	return title_scan_new(wall->thread_pool, wall->hooks.load_channel);
}

bool wall_prepare(struct wall *wall)
{
	return hook_set_prepare(&wall->hooks);
}

void wall_handle_hotplug(struct wall *wall)
{
	hook_set_handle_hotplug(&wall->hooks);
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

	if (slot == MAX_WALL_SESSIONS)
		return error_set(
			error, -EBUSY,
			"thprofd is at its limit of %d wall recordings; wait for one to end",
			MAX_WALL_SESSIONS);

	int r = hook_set_attach(&wall->hooks, error);

	if (r < 0)
		return r;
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
		hook_set_detach(&wall->hooks);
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
		.inspector = hook_set_iterator(&wall->hooks),
		.bpf = wall->bpf,
		.inspection = { .session = session, .is_last = is_over, .is_first = is_first },
	};
	thread_pool_submit(wall->thread_pool, &sweep->job);
	return false;
}
