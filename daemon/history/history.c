#include "daemon/history/history.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "lib/base/io.h"

/* With the time that a write takes, well within the 10 s that a crash may cost. */
#define WRITE_INTERVAL_NS (4 * NS_PER_SEC)

#define IDLE_WRITE_INTERVAL_NS (30 * NS_PER_SEC)

/* A segment is a small part of the store, since it is removed as a whole. */
#define SEGMENTS_PER_STORE 16
#define MAX_SEGMENT_BYTES (8 * MIB)

/* If a disk hangs, no more than this waits for it. */
#define MAX_QUEUED_BYTES (16 * MIB)

/* Clocks that are apart by more than this have been stepped, or have slept. */
#define CLOCK_TOLERANCE_NS (100 * NS_PER_MS)

/* How long after a change of the state directory the loop expects it to have been listed. */
#define RESCAN_NS (250 * NS_PER_MS)
#define RESCAN_POLL_US 1000

/* On a busy nohz_full CPU the kernel throttles every few hundred samples, for one tick. */
#define SAMPLES_PER_HARMLESS_THROTTLE 50

struct write_job {
	struct job job;
	struct history *history;
	struct batch batch;
};

/* It gives way to any other job. Each step changes the directory, so a rescan follows and goes on.
 */
static void tidy(struct history *history)
{
	while (!__atomic_load_n(&history->is_stopping, __ATOMIC_RELAXED) &&
	       !thread_pool_has_backlog(history->thread_pool) && store_tidy(history->store))
		continue;
}

static void write_batch(struct job *job)
{
	AUTO_FREE struct write_job *pending = (struct write_job *)job;
	struct history *history = pending->history;

	store_write(history->store, &pending->batch);
	__atomic_sub_fetch(&history->queued_bytes, pending->batch.chunks.size, __ATOMIC_RELAXED);
	buffer_release(&pending->batch.chunks);
	if (pending->batch.sync)
		tidy(history);
}

/* Nobody waits for a write, so it is done as the disposal of a job that is given up. */
static void submit(struct history *history, struct batch batch)
{
	struct write_job *pending = xcalloc(1, sizeof(*pending));

	*pending = (struct write_job){ { .dispose = write_batch }, history, batch };
	__atomic_add_fetch(&history->queued_bytes, batch.chunks.size, __ATOMIC_RELAXED);
	thread_pool_drop(history->thread_pool, &pending->job);
}

static void begin_segment(struct history *history)
{
	u64 number = history->segment.number + 1;

	history->segment = segment_now(history->setup->boot);
	history->segment.number = number;
	history->segment_began_ns = now_ns();
	history->segment_bytes = 0;
	recorder_renew(history->session->recorder,
		       history->segment.start_ns - history->segment_began_ns);
}

static bool differ(u64 a_ns, u64 b_ns)
{
	return a_ns - b_ns + CLOCK_TOLERANCE_NS > 2 * CLOCK_TOLERANCE_NS;
}

static bool is_segment_over(const struct history *history)
{
	const struct config *config = history->setup->config;
	struct segment_id now = segment_now(0);
	u64 lasted_ns = now_ns() - history->segment_began_ns;

	return lasted_ns + WRITE_INTERVAL_NS >=
		       MIN(SEGMENT_SPAN_NS, config->history_age_ns / SEGMENTS_PER_STORE) ||
	       history->segment_bytes >=
		       MIN(MAX_SEGMENT_BYTES, config->history_size / SEGMENTS_PER_STORE) ||
	       differ(now.start_ns - history->segment.start_ns, lasted_ns) ||
	       differ(now.uptime_ns - history->segment.uptime_ns, lasted_ns);
}

/* A history without waits has no CPU time to be checked against, so only what may matter is noted.
 */
static void count_throttling(struct session *session)
{
	struct throttling throttling = session_take_throttling(session);

	if (throttling.times > throttling.samples / SAMPLES_PER_HARMLESS_THROTTLE)
		recorder_count(session->recorder, COUNTER_THROTTLED, throttling.times);
}

/* An idle machine leaves its disk alone, once the segment is there, but for what its sweeps find.
 */
static bool has_news(const struct history *history, const struct batch *batch)
{
	return batch->samples || !history->segment_bytes ||
	       (history->sweeper && (batch->ends_segment || history->wants_waits ||
				     recorder_has_incidents(history->session->recorder) ||
				     now_ns() >= history->snapshot_ns + IDLE_WRITE_INTERVAL_NS));
}

static void take_snapshot(struct history *history, bool sync, bool last)
{
	bool is_broken = store_status(history->store).broken_segment == history->segment.number;
	bool is_stuck =
		__atomic_load_n(&history->queued_bytes, __ATOMIC_RELAXED) > MAX_QUEUED_BYTES;
	struct batch batch = {
		.segment = history->segment,
		.ends_segment = last || is_broken || is_stuck || is_segment_over(history),
		.sync = sync,
	};
	struct sample_counters counters = session_catch_up(history->session);

	batch.samples = sample_counters_delivered(&counters) + sample_counters_lost(&counters) -
			history->samples_passed;
	history->samples_passed += batch.samples;
	if (has_news(history, &batch)) {
		count_throttling(history->session);
		if (history->sweeper)
			session_count_steal(history->session, &history->steal, history->cpu_times);
		history->snapshot_ns = now_ns();
		history->wants_waits = false;
		session_snapshot(history->session, batch.ends_segment, &batch.chunks);
	}
	history->segment_bytes += batch.chunks.size;
	if (is_stuck) {
		history->skipped_samples += batch.samples;
		buffer_release(&batch.chunks);
	} else {
		submit(history, batch);
	}
	if (batch.ends_segment)
		begin_segment(history);
}

void history_flush(struct history *history, bool with_waits)
{
	history->wants_waits = with_waits && history->sweeper;
	if (history->wants_waits)
		sweeper_write_all(history->sweeper);
	if (history->session)
		take_snapshot(history, false, false);
}

static void rescan(struct job *job)
{
	struct history *history = (void *)((char *)job - offsetof(struct history, rescan));
	u64 change_ns = __atomic_load_n(&history->change_ns, __ATOMIC_RELAXED);

	store_rescan(history->store);
	__atomic_store_n(&history->rescanned_change_ns, change_ns, __ATOMIC_RELEASE);
	tidy(history);
}

static int on_state_change(UNUSED sd_event_source *source, int fd, UNUSED u32 events, void *context)
{
	struct history *history = context;
	char changes[16 * KIB];

	if (read(fd, changes, sizeof(changes)) <= 0)
		return 0;
	__atomic_store_n(&history->change_ns, now_ns(), __ATOMIC_RELAXED);
	thread_pool_submit(history->thread_pool, &history->rescan);
	timer_set(history->after_rescan, history->change_ns + RESCAN_NS);
	return 0;
}

/* Samples are lost for as long as they go into a segment whose file is gone. */
static int on_rescanned(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct history *history = context;

	if (store_status(history->store).broken_segment == history->segment.number)
		history_flush(history, false);
	return 0;
}

struct store_status history_store_status(struct history *history)
{
	on_state_change(NULL, history->setup->state_changes, 0, history);
	while (__atomic_load_n(&history->rescanned_change_ns, __ATOMIC_ACQUIRE) !=
		       history->change_ns &&
	       now_ns() < history->change_ns + RESCAN_NS)
		usleep(RESCAN_POLL_US);
	return store_status(history->store);
}

/*
 * The service sees the file system read-only, but for a mount of the directory that it began with.
 * A restart mounts the new one. It waits until it would end no recording.
 */
static bool needs_restart(const struct history *history)
{
	struct store_status store = store_status(history->store);

	if (!history->setup->systemd_made_state || !(store.removed_segments || store.lost_mount) ||
	    (store.error != EROFS && store.error != EACCES && store.error != ENOENT))
		return false;
	return sessions_count(history->sessions) == (history->session ? 1 : 0);
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct history *history = context;

	if (needs_restart(history))
		return sd_event_exit(history->loop, WORKER_NEEDS_NEW_STATE);
	if (history->session)
		take_snapshot(history, true, false);
	else
		submit(history, (struct batch){ .sync = true });
	timer_set(history->timer,
		  now_ns() + (history->session ? WRITE_INTERVAL_NS : SEGMENT_SPAN_NS));
	return 0;
}

/* Samples are dated from their segment's start by a clock that stands still in a suspend. */
static int on_clock_jump(UNUSED sd_event_source *source, int fd, UNUSED u32 events, void *context)
{
	struct history *history = context;
	u64 expirations;

	if (read(fd, &expirations, sizeof(expirations)) < 0 && is_segment_over(history))
		take_snapshot(history, true, false);
	return 0;
}

/* A timer that never expires. The kernel cancels it when the clock is set, and on each resume. */
static void watch_clock(struct history *history)
{
	const struct itimerspec never = { .it_value.tv_sec = INT64_MAX / NS_PER_SEC };
	AUTO_CLOSE int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);

	if (timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL) < 0)
		return;
	history->clock_watch = reader_new(history->loop, take_fd(&fd), on_clock_jump, history);
	sd_event_source_set_io_fd_own(history->clock_watch, true);
}

static void on_reading(void *context, const struct reading_event *reading)
{
	struct history *history = context;

	if (history->sweeper)
		sweeper_add_reading(history->sweeper, reading);
}

struct history *history_new(sd_event *loop, const struct worker_setup *setup,
			    struct sessions *sessions)
{
	CLEANUP(history_freep) struct history *history = xcalloc(1, sizeof(*history));
	const segment_list *found = &setup->segments;
	struct session_options options = {
		.target = &(struct target){ .kind = TARGET_ALL },
		.description = "history",
		.rate = setup->config->history_rate,
		.keeps_owners = true,
		.titles = setup->config->history_titles,
		.holders = true,
		.idle_work = IDLE_SHARED,
	};
	struct error error;

	history->loop = loop;
	history->cpu_times = steal_open();
	history->setup = setup;
	history->sessions = sessions;
	history->store = store_new(setup);
	history->thread_pool = thread_pool_new("thprofd-history");
	history->segment.number = segments_last_number(found);
	history->timer = timer_new(loop, on_timer, history);
	timer_set(history->timer, 0);
	history->rescan.run = rescan;
	history->after_rescan = timer_new(loop, on_rescanned, history);
	if (setup->state_changes >= 0)
		history->state_watch =
			reader_new(loop, setup->state_changes, on_state_change, history);
	if (!options.rate)
		return TAKE_PTR(history);
	history->session = session_new(
		sessions, &options,
		&(struct session_owner){ .context = history, .on_reading = on_reading }, &error);
	if (!history->session) {
		log_info("cannot start the history, whose rate is set by --history-rate: %s",
			 error.text);
		return NULL;
	}
	session_open_window(history->session, 0);
	watch_clock(history);
	begin_segment(history);
	if (!setup->config->history_lacks_waits &&
	    !(history->sweeper = sweeper_new(loop, setup, history->session)))
		return NULL;
	return TAKE_PTR(history);
}

void history_free(struct history *history)
{
	if (!history)
		return;
	__atomic_store_n(&history->is_stopping, true, __ATOMIC_RELAXED);
	if (history->session)
		take_snapshot(history, true, true);
	/* This comes first, since a sweep that hangs ends the process. */
	thread_pool_free(history->thread_pool);
	sweeper_free(TAKE_PTR(history->sweeper));
	session_free(history->session);
	steal_release(&history->steal);
	closep(&history->cpu_times);
	store_free(history->store);
	sd_event_source_disable_unref(history->timer);
	sd_event_source_disable_unref(history->clock_watch);
	sd_event_source_disable_unref(history->state_watch);
	sd_event_source_disable_unref(history->after_rescan);
	free(history);
}
