/* The course of one session: its start, its snapshots, and how it settles after its end. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "daemon/sessions/internal.h"
#include "lib/base/io.h"
#include "lib/protocol/message.h"

#define SNAPSHOT_INTERVAL_NS (500 * NS_PER_MS)

#define ROOT_CGROUP_ID 1

/* How a stopped session waits: for samples' binaries, and for exited threads' final figures. */
#define SETTLE_POLL_NS (5 * NS_PER_MS)
#define SETTLE_SAMPLES_NS (20 * NS_PER_SEC)
#define SETTLE_THREADS_NS (100 * NS_PER_MS)

/* On a busy nohz_full CPU the kernel throttles every few hundred samples, for one tick. */
#define SAMPLES_PER_HARMLESS_THROTTLE 50

#define UNIT_ABSENCE_NS (10 * NS_PER_SEC)

/* With more than this unsent, samples are counted as lost. */
#define MAX_BACKLOG (16 * MIB)
#define MAX_USER_BACKLOG (2 * MIB)

bool session_is_backed_up(const struct session *session)
{
	return session->sink.out->size > (session->state->viewer ? MAX_USER_BACKLOG : MAX_BACKLOG);
}

u64 session_reached_ns(const struct session *session)
{
	return MIN(now_ns(), session->state->until_ns);
}

static bool ends_with_its_threads(const struct session *session)
{
	return session->state->kind == TARGET_PROCESSES || session->state->kind == TARGET_THREADS ||
	       session->state->kind == TARGET_CGROUP;
}

static void count_ring_losses(struct session *session)
{
	u64 ring_full = session->state->ring_full, ns[THREAD_STATES];

	for (u32 state = 0; state < THREAD_STATES; state++) {
		ns[state] =
			session->state->ring_full_ns[state] - session->ring_full_ns_counted[state];
		session->ring_full_ns_counted[state] += ns[state];
	}
	recorder_lose(session->recorder, NULL, 0, LOSS_RING_FULL,
		      ring_full - session->ring_full_counted, ns);
	session->ring_full_counted = ring_full;
}

static u64 samples_under_way(const struct session *session)
{
	struct sample_counters counters = recorder_counters(session->recorder);

	return session->state->taken - sample_counters_delivered(&counters) -
	       sample_counters_lost(&counters);
}

/* Its window is not open while its probes are being attached. */
static bool is_open(const struct session *session)
{
	return session->state->id;
}

/* The history has no CPU time to be checked against, so it notes only what may matter. */
static void count_throttling(struct session *session)
{
	u64 throttled = session->state->throttled - session->throttled_counted;
	u64 taken = session->state->taken - session->taken_at_snapshot;

	if (!session->state->is_history || throttled > taken / SAMPLES_PER_HARMLESS_THROTTLE)
		recorder_count(session->recorder, COUNTER_THROTTLED, throttled);
	session->throttled_counted += throttled;
	session->taken_at_snapshot += taken;
}

void session_snapshot(struct session *session, bool last)
{
	count_throttling(session);
	accounting_record_usage(session);
	if (session->counter)
		counter_collect(session->counter, session->recorder);
	recorder_snapshot(session->recorder, session_reached_ns(session), last, session->sink.out);
}

struct sample_counters session_catch_up(struct session *session)
{
	ring_reader_drain(session->sessions->ring_reader);
	count_ring_losses(session);
	if (session->clocks.idle_work == IDLE_SHARED && session->state->throttled_idle) {
		session->clocks.idle_work = IDLE_APART;
		sessions_restart_clocks(session->sessions, session);
	}
	return recorder_counters(session->recorder);
}

void session_renew(struct session *session, u64 to_epoch_ns)
{
	recorder_renew(session->recorder, to_epoch_ns);
}

static void tell_client(const struct session *session, const char *reply, const char *text)
{
	message_add(session->sink.out, json_pack("{s:s, s:o*}", "reply", reply, "message",
						 text ? message_text(text) : NULL));
}

static void pass_on_warnings(struct session *session)
{
	for (char *text; session->counter && (text = counter_take_warning(session->counter));
	     free(text))
		tell_client(session, "warning", text);
}

static void write_off_the_rest(struct session *session)
{
	u64 ns[THREAD_STATES];

	count_ring_losses(session);
	for (u32 state = 0; state < THREAD_STATES; state++) {
		u64 taken = session->state->taken_ns[state];

		ns[state] = taken - MIN(taken, recorder_wall_ns(session->recorder, state));
	}
	recorder_lose(session->recorder, NULL, 0, LOSS_UNFINISHED, samples_under_way(session), ns);
}

void session_stop(struct session *session, enum stop_reason reason)
{
	if (session->stopped_ns)
		return;
	session->stopped_ns = now_ns();
	session->reason = reason;
	session->state->until_ns = session->thread_usage.until_ns = session_reached_ns(session);
	if (is_open(session) && !session->state->is_history)
		accounting_final_scan(session);
	clocks_stop(&session->clocks);
	timer_set(session->timer, 0);
}

static void settle(struct session *session, u64 now)
{
	u64 waited = now - session->stopped_ns;
	bool inspected = wall_inspect(session->sessions->wall, session->id, true);

	if (((!inspected || samples_under_way(session)) && waited < SETTLE_SAMPLES_NS) ||
	    (session->thread_usage.unsettled && waited < SETTLE_THREADS_NS)) {
		timer_set(session->timer, now + SETTLE_POLL_NS);
		return;
	}
	write_off_the_rest(session);
	if (session->counter && counter_check_coverage(session->counter))
		recorder_count(session->recorder, COUNTER_CALLS_MISSED, 1);
	session_snapshot(session, true);
	pass_on_warnings(session);
	session->sink.finish(session->sink.context, session->reason);
}

/* A unit may come back. Only a recording that nothing else would end gives it up. */
static bool has_lost_its_unit(struct session *session, u64 now)
{
	if (session->state->kind != TARGET_UNIT)
		return false;

	bool waits = session->duration_ns || session->is_watched;

	if (session->living_threads || !session->last_thread_ns)
		session->last_thread_ns = now;
	if (!session->living_threads && !session->has_missed_its_unit)
		tell_client(
			session, "warning",
			session->state->viewer
				? "the unit has no process of yours now; those of other users take sudo or the group " ACCESS_GROUP
			: waits ? "the unit has no process now; it is sampled again when it starts"
				: "the unit has no process now; the recording ends unless it starts within 10 s. One with a time limit, such as -d 1h, waits for it");
	session->has_missed_its_unit |= !session->living_threads;
	return !waits && now > session->last_thread_ns + UNIT_ABSENCE_NS;
}

static void go_on(struct session *session, u64 now)
{
	if (now >= session->next_scan_ns)
		accounting_scan(session);
	if ((ends_with_its_threads(session) && session->had_threads && !session->living_threads) ||
	    has_lost_its_unit(session, now)) {
		session_stop(session, STOP_TARGETS_GONE);
		return;
	}
	timer_set(session->timer, MIN(now + SNAPSHOT_INTERVAL_NS, session->state->until_ns));
	if (session_is_backed_up(session))
		return;
	wall_inspect(session->sessions->wall, session->id, false);
	session_snapshot(session, false);
	session->sink.send(session->sink.context);
}

static void open_window(struct session *session)
{
	u64 now = now_ns();

	recorder_set_start(session->recorder, now);
	session->state->from_ns = now;
	session->state->until_ns = session->duration_ns ? now + session->duration_ns : UINT64_MAX;
	thread_usage_init(&session->thread_usage, now, session->state->until_ns,
			  session->state->period_ns);
	__atomic_store_n(&session->state->id, session->id, __ATOMIC_RELEASE);
	if (session->state->is_history)
		return;
	accounting_scan(session);
	timer_set(session->timer, 0);
}

static void await_probes(struct session *session)
{
	struct error error = { "the recording was stopped before its probes were attached" };
	int r = session->stopped_ns ? -ECANCELED : counter_poll(session->counter, &error);

	if (r == 0) {
		timer_set(session->timer, now_ns() + SETTLE_POLL_NS);
	} else if (r < 0) {
		tell_client(session, "error", error.text);
		session->sink.finish(session->sink.context, STOP_REQUESTED);
	} else {
		open_window(session);
		pass_on_warnings(session);
		tell_client(session, "counting", NULL);
	}
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct session *session = context;

	if (!is_open(session)) {
		await_probes(session);
		return 0;
	}
	if (now_ns() >= session->state->until_ns)
		session_stop(session, STOP_DURATION);
	session_catch_up(session);
	if (session->stopped_ns)
		settle(session, now_ns());
	else
		go_on(session, now_ns());
	return 0;
}

static void prepare(struct session *session, const struct session_request *request)
{
	struct sessions *sessions = session->sessions;
	struct recording_info info = {
		.start_ns = now_ns(),
		.period_ns = NS_PER_SEC / request->rate,
		.grouping = request->grouping,
		.wall = request->wall,
		.host = sessions->host,
		.target = request->description,
		.viewer = request->target.viewer,
		.origins = request->is_history || request->target.viewer ? sessions->cgroups : NULL,
	};

	session->recorder = recorder_new(&info, &sessions->bpf->kallsyms, sessions->modules);
	session->duration_ns = request->duration_ns;
	session->is_watched = request->watched && !request->target.viewer;
	session->state->period_ns = info.period_ns;
	session->timer = timer_new(sessions->loop, on_timer, session);
}

static bool target_may_want_idle(const struct target *target)
{
	return !target->viewer &&
	       (target->kind == TARGET_ALL ||
		(target->kind == TARGET_CGROUP && target->cgroup == ROOT_CGROUP_ID) ||
		(target->kind == TARGET_NAME &&
		 (fnmatch(target->glob, "swapper/0", 0) == 0 || strstr(target->glob, "swapper"))));
}

static int attach(struct session *session, const struct session_request *request,
		  struct error *error)
{
	struct sessions *sessions = session->sessions;
	int r = target_install(&request->target, &sessions->bpf->targets, session->id, error);

	session->clocks = (struct clocks){ .session = session->id, .rate = request->rate };
	if (sessions->sees_idle_task && target_may_want_idle(&request->target))
		session->clocks.idle_work = request->is_history ? IDLE_SHARED : IDLE_APART;
	r = r ?: clocks_start(&session->clocks, sessions->channel, sessions->bpf->cpus, error);
	if (r == 0 && request->count.globs.count) {
		/* For the counter's thread scan. With an empty window, nothing is sampled. */
		session->state->id = session->id;
		session->counter =
			counter_start(&request->count, &sessions->bpf->calls, session->id,
				      sessions->probe_pool, sessions->probe_channel);
		session->state->id = 0;
		session->state->counts_calls = true;
	}
	return r || !request->wall ? r : wall_join(sessions->wall, session->id, error);
}

struct session *session_start(struct sessions *sessions, const struct session_request *request,
			      const struct session_sink *sink, struct error *error)
{
	u32 id = sessions_choose_id(sessions);

	if (!id) {
		error_format(error, "thprofd is at its limit of %d recordings; wait for one to end",
			     MAX_SESSIONS);
		return NULL;
	}

	struct session *session = xcalloc(1, sizeof(*session));

	session->sessions = sessions;
	session->id = id;
	session->description = xstrdup(request->description);
	session->sink = *sink;
	session->state = memset(&sessions->bpf->sessions.states[id % MAX_SESSIONS], 0,
				sizeof(*session->state));
	session->state->is_history = request->is_history;
	sessions_set_slot(sessions, id, session);
	if (attach(session, request, error) < 0) {
		session_free(session);
		return NULL;
	}
	prepare(session, request);
	if (session->counter)
		timer_set(session->timer, 0);
	else
		open_window(session);
	return session;
}

void session_free(struct session *session)
{
	if (!session)
		return;

	struct sessions *sessions = session->sessions;

	session->state->id = 0;
	clocks_stop(&session->clocks);
	wall_leave(sessions->wall, session->id);
	counter_free(session->counter);
	target_remove(&sessions->bpf->targets, session->id);
	if (session->recorder) {
		write_off_the_rest(session);

		struct sample_counters counters = recorder_counters(session->recorder);

		sample_counters_add(&sessions->past, &counters);
	}
	sessions_set_slot(sessions, session->id, NULL);
	sd_event_source_disable_unref(session->timer);
	recorder_free(session->recorder);
	thread_usage_release(&session->thread_usage);
	steal_release(&session->steal);
	free(session->description);
	free(session);
}

struct session_summary session_summary(const struct session *session)
{
	struct session_summary summary = {
		.id = session->id,
		.viewer = session->state->viewer,
		.wall = session->state->wall_slot,
		.is_history = session->state->is_history,
		.description = session->description,
		.rate = session->clocks.rate,
		.untracked_processes = session->state->untracked_processes,
		.living_threads = session->living_threads,
		.counters = recorder_counters(session->recorder),
	};

	summary.counters.lost[LOSS_RING_FULL] = session->state->ring_full;
	summary.taken = session->state->taken;
	return summary;
}

void session_lose(struct session *session, const struct sample_event *event, enum loss loss)
{
	u64 ns[THREAD_STATES] = {};

	ns[event->wall.state] = event->wall.weight_ns;
	recorder_lose(session->recorder, session_is_backed_up(session) ? NULL : &event->task,
		      event->time_ns, loss, 1, ns);
}

void session_deliver(struct session *session, const struct raw_sample *sample)
{
	if (session_is_backed_up(session))
		session_lose(session, &sample->event, LOSS_SLOW_CLIENT);
	else
		recorder_add(session->recorder, sample);
}

bool session_deliver_known(struct session *session, const struct raw_sample *sample)
{
	return !session_is_backed_up(session) && recorder_add_known(session->recorder, sample);
}
