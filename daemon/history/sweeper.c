#include "daemon/history/sweeper.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "daemon/base/thread_pool.h"
#include "lib/base/io.h"

/* At random, so that no program keeps step. A wait of 2 s is then always found to be long. */
#define LEAST_INTERVAL_NS LONG_WAIT_NS
#define MOST_INTERVAL_NS (2 * NS_PER_SEC - LONG_WAIT_NS)

/*
 * Sweeps earn 1 ns of CPU time in this many, and are further apart once they have spent it. What
 * they may save up is for a moment at which all threads stall.
 */
#define TIME_PER_COST 240
#define MOST_SAVED_NS (400 * NS_PER_MS)
#define MOST_DEBT_NS (250 * NS_PER_MS)

/* What the event loop does for each reading, and for the stacks that come with them. */
#define READING_COST_NS 1500

/* Stacks of young waits in one sweep, on average. Chance may give it three times as many. */
static const u32 young_stacks[SAMPLE_STATES] = { [SAMPLE_RUNNABLE] = 16, [SAMPLE_BLOCKED] = 32 };

/* A query is content with a sweep that is this much older. */
#define FRESH_NS (20 * NS_PER_MS)

#define RING_PAUSE_US 500
#define STOP_TIMEOUT_SECONDS 2

struct sweep {
	struct job job;
	struct sweeper *sweeper;
	u64 began_ns, cost_ns; /* `began_ns` is 0 for a free one */
	bool is_whole;
};

struct sweeper {
	struct job loading;
	struct session *session;
	volatile struct sweep_state *state;
	int channel;
	int link; /* of the iterator, or a negative errno */
	struct error error;
	struct swept_threads *threads; /* the recorder's; NULL if the program cannot be loaded */
	struct thread_pool *thread_pool;
	sd_event_source *timer;
	struct sweep sweeps[SWEEP_LANES];
	struct sweep *latest; /* NULL once it has ended */
	u64 began_ns, swept_ns, interval_ns;
	s64 saved_ns;
	u32 lost_exits;
	bool is_loaded, reads_all;
	unsigned short random[3];
};

/* The iterator writes nothing. It asks to be run again while the ring is filling up. */
static void run_sweep(struct job *job)
{
	struct sweep *sweep = (struct sweep *)job;
	AUTO_CLOSE int iterator = bpf_iter_create(sweep->sweeper->link);
	u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	ssize_t r;
	char byte;

	while ((r = read(iterator, &byte, 1)) < 0 && errno == EAGAIN &&
	       __atomic_load_n(&sweep->sweeper->latest, __ATOMIC_RELAXED) == sweep)
		usleep(RING_PAUSE_US);
	sweep->is_whole = r == 0;
	sweep->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

static void set_latest(struct sweeper *sweeper, struct sweep *sweep)
{
	__atomic_store_n(&sweeper->latest, sweep, __ATOMIC_RELAXED);
}

static void earn(struct sweeper *sweeper, s64 ns)
{
	sweeper->saved_ns =
		MAX(MIN(sweeper->saved_ns + ns, (s64)MOST_SAVED_NS), -(s64)MOST_DEBT_NS);
}

static void schedule(struct sweeper *sweeper)
{
	u64 interval_ns = LEAST_INTERVAL_NS +
			  (u64)(erand48(sweeper->random) * (MOST_INTERVAL_NS - LEAST_INTERVAL_NS));
	u64 debt_ns = (u64)MAX(-sweeper->saved_ns, 0);

	timer_set(sweeper->timer, sweeper->began_ns + MAX(interval_ns, debt_ns * TIME_PER_COST));
}

static void finish_sweep(struct job *job, bool has_run)
{
	struct sweep *sweep = (struct sweep *)job;
	struct sweeper *sweeper = sweep->sweeper;
	u64 began_ns = sweep->began_ns;

	sweep->began_ns = 0;
	if (!has_run || sweep != sweeper->latest)
		return;
	set_latest(sweeper, NULL);
	session_catch_up(sweeper->session);
	earn(sweeper, -(s64)sweep->cost_ns);
	schedule(sweeper);
	if (!sweep->is_whole)
		return;
	swept_threads_end_sweep(sweeper->threads, began_ns, sweeper->reads_all);
	sweeper->reads_all = false;
	sweeper->swept_ns = began_ns;
}

static void plan_stacks(volatile struct sweep_state *state)
{
	for (u32 i = 0; i < SAMPLE_STATES; i++) {
		state->chance[i] = (u32)((u64)UINT32_MAX * young_stacks[i] /
					 MAX(MAX(state->found[i], young_stacks[i]), 1));
		state->stacks_left[i] = 3 * (s32)young_stacks[i];
		state->found[i] = 0;
	}
}

/* A sweep that has not ended by then hangs in a page fault, and this one takes its place. */
static void start_sweep(struct sweeper *sweeper)
{
	volatile struct sweep_state *state = sweeper->state;
	struct sweep *sweep = sweeper->sweeps;
	u64 now = now_ns();

	timer_set(sweeper->timer, now + MOST_INTERVAL_NS);
	while (sweep < sweeper->sweeps + SWEEP_LANES && sweep->began_ns)
		sweep++;
	if (sweep == sweeper->sweeps + SWEEP_LANES)
		return;
	sweeper->reads_all |= state->lost_exits != sweeper->lost_exits;
	sweeper->lost_exits = state->lost_exits;
	state->generation += sweeper->reads_all;
	state->began_ns = now;
	plan_stacks(state);
	earn(sweeper, (s64)((now - sweeper->began_ns) / TIME_PER_COST));
	sweeper->began_ns = now;
	*sweep = (struct sweep){
		{ .run = run_sweep, .finish = finish_sweep }, sweeper, now, 0, false
	};
	set_latest(sweeper, sweep);
	thread_pool_submit(sweeper->thread_pool, &sweep->job);
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct sweeper *sweeper = context;

	sweeper->interval_ns = (3 * sweeper->interval_ns + now_ns() - sweeper->began_ns) / 4;
	start_sweep(sweeper);
	return 0;
}

static void run_loading(struct job *job)
{
	struct sweeper *sweeper = (struct sweeper *)job;

	sweeper->link = channel_load_programs(sweeper->channel, PROGRAMS_SWEEP, &sweeper->error);
}

static void finish_loading(struct job *job, bool has_run)
{
	struct sweeper *sweeper = (struct sweeper *)job;

	if (!has_run || !sweeper->timer)
		return;
	if (sweeper->link < 0) {
		log_warning("the history will have no waits: %s", sweeper->error.text);
		sweeper->state->session = 0;
		sweeper->interval_ns = 0;
		sweeper->threads = NULL;
		return recorder_drop_sweeps(sweeper->session->recorder);
	}
	sweeper->is_loaded = true;
	/* What older threads have used so far is not known. */
	recorder_count(sweeper->session->recorder, COUNTER_USAGE_LAG, now_ns() - sweeper->began_ns);
	start_sweep(sweeper);
}

struct sweeper *sweeper_new(sd_event *loop, const struct worker_setup *setup,
			    struct session *session)
{
	struct thread_pool *thread_pool = thread_pool_start(
		&(struct thread_pool_options){ .name = "thprofd-sweep",
					       .threads = SWEEP_LANES,
					       .loop = loop,
					       .stop_timeout_seconds = STOP_TIMEOUT_SECONDS });

	if (!thread_pool)
		return NULL;

	struct sweeper *sweeper = xcalloc(1, sizeof(*sweeper));

	*sweeper = (struct sweeper){
		.loading = { .run = run_loading, .finish = finish_loading },
		.session = session,
		.state = setup->bpf->sweep,
		.channel = setup->channels[CHANNEL_SWEEP],
		.link = -ECANCELED,
		.thread_pool = thread_pool,
		.timer = timer_new(loop, on_timer, sweeper),
		.began_ns = now_ns(),
		.interval_ns = NS_PER_SEC,
		.saved_ns = MOST_SAVED_NS,
		.reads_all = true,
		.random = { (u16)now_ns() },
	};
	sweeper->threads = recorder_take_sweeps(session->recorder, sweeper->began_ns);
	sweeper->state->session = session->id;
	thread_pool_submit(thread_pool, &sweeper->loading);
	return sweeper;
}

void sweeper_free(struct sweeper *sweeper)
{
	if (!sweeper)
		return;
	sweeper->state->session = 0;
	set_latest(sweeper, NULL);
	sweeper->timer = sd_event_source_disable_unref(sweeper->timer);
	thread_pool_free(sweeper->thread_pool);
	closep(&sweeper->link);
	free(sweeper);
}

void sweeper_add_reading(struct sweeper *sweeper, const struct reading_event *reading)
{
	if (!(reading->flags & READING_EXITED))
		earn(sweeper, -READING_COST_NS);
	if (sweeper->threads)
		swept_threads_add_reading(sweeper->threads, reading);
}

bool sweeper_catch_up(struct sweeper *sweeper, u64 time_ns)
{
	if (sweeper->swept_ns + FRESH_NS >= time_ns || !sweeper->interval_ns)
		return true;
	if (sweeper->latest || !sweeper->is_loaded)
		return false;
	/* Queries may spend half of the savings. */
	if (sweeper->saved_ns < (s64)MOST_SAVED_NS / 2)
		return true;
	start_sweep(sweeper);
	return false;
}

void sweeper_write_all(struct sweeper *sweeper)
{
	if (sweeper->threads)
		swept_threads_write(sweeper->threads, true);
}

u64 sweeper_interval_ns(const struct sweeper *sweeper)
{
	return sweeper->interval_ns;
}
