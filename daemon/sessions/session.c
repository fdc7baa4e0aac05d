#include "daemon/sessions/session.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/io.h"

#define ROOT_CGROUP_ID 1

static bool target_may_want_idle(const struct target *target)
{
	return !target->viewer &&
	       (target->kind == TARGET_ALL ||
		(target->kind == TARGET_CGROUP && target->cgroup == ROOT_CGROUP_ID) ||
		(target->kind == TARGET_NAME &&
		 (fnmatch(target->glob, "swapper/0", 0) == 0 || strstr(target->glob, "swapper"))));
}

static int attach(struct session *session, const struct session_options *options,
		  struct error *error)
{
	struct sessions *sessions = session->sessions;
	int r = target_install(options->target, &sessions->bpf->targets, session->id,
			       &session->children_left_out, error);

	session->clocks = (struct clocks){ .session = session->id, .rate = options->rate };
	if (sessions->sees_idle_task && target_may_want_idle(options->target))
		session->clocks.idle_work = options->idle_work;
	return r ?: clocks_start(&session->clocks, sessions->channel, sessions->bpf->cpus, error);
}

static void start_recorder(struct session *session, const struct session_options *options)
{
	struct sessions *sessions = session->sessions;
	u32 viewer = options->target->viewer;
	struct recording_info info = {
		.start_ns = now_ns(),
		.period_ns = options->rate ? NS_PER_SEC / options->rate : 0,
		.grouping = options->grouping,
		.value_type = options->value_type,
		.holders = options->holders,
		.host = sessions->host,
		.target = options->description,
		.viewer = viewer,
		.details = { sessions->cgroups, options->titles ? sessions->titles : NULL,
			     options->keeps_owners || viewer },
	};

	session->recorder = recorder_new(&info, &sessions->bpf->kallsyms, sessions->modules);
	session->state->period_ns = info.period_ns;
}

struct session *session_new(struct sessions *sessions, const struct session_options *options,
			    const struct session_owner *owner, struct error *error)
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
	session->owner = *owner;
	session->state = memset(&sessions->bpf->sessions.states[id % MAX_SESSIONS], 0,
				sizeof(*session->state));
	session->state->key = id;
	session->state->wants_thread_events = owner->on_thread_event != NULL;
	sessions_set_slot(sessions, id, session);
	if (attach(session, options, error) < 0) {
		session_free(session);
		return NULL;
	}
	session->state->wants_titles = options->titles;
	start_recorder(session, options);
	return session;
}

void session_free(struct session *session)
{
	if (!session)
		return;

	struct sessions *sessions = session->sessions;

	session->state->id = 0;
	session->state->follows_forks = session->state->wants_titles = false;
	clocks_stop(&session->clocks);
	wall_leave(sessions->wall, session->id);
	growth_leave(sessions->growth, session->id);
	target_remove(&sessions->bpf->targets, session->id);
	if (session->recorder) {
		session_lose_samples_in_flight(session);

		struct sample_counters counters = recorder_counters(session->recorder);

		sample_counters_add(&sessions->past, &counters);
	}
	sessions_set_slot(sessions, session->id, NULL);
	recorder_free(session->recorder);
	free(session);
}

void session_open_window(struct session *session, u64 duration_ns)
{
	u64 now = now_ns();

	recorder_set_start(session->recorder, now);
	session->state->from_ns = now;
	session->state->until_ns = duration_ns ? now + duration_ns : UINT64_MAX;
	__atomic_store_n(&session->state->id, session->id, __ATOMIC_RELEASE);
}

bool session_has_opened(const struct session *session)
{
	return session->state->id;
}

void session_close_window(struct session *session)
{
	session->is_closed = true;
	session->state->until_ns = session_reached_ns(session);
}

void session_stop_clocks(struct session *session)
{
	clocks_stop(&session->clocks);
}

u64 session_reached_ns(const struct session *session)
{
	return MIN(now_ns(), session->state->until_ns);
}

bool session_is_backed_up(const struct session *session)
{
	return session->owner.is_backed_up && session->owner.is_backed_up(session->owner.context);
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

u64 session_samples_in_flight(const struct session *session)
{
	struct sample_counters counters = recorder_counters(session->recorder);

	return session->state->taken - sample_counters_delivered(&counters) -
	       sample_counters_lost(&counters);
}

void session_lose_samples_in_flight(struct session *session)
{
	u64 ns[THREAD_STATES];

	count_ring_losses(session);
	for (u32 state = 0; state < THREAD_STATES; state++) {
		u64 taken = session->state->taken_ns[state];

		ns[state] = taken - MIN(taken, recorder_wall_ns(session->recorder, state));
	}
	recorder_lose(session->recorder, NULL, 0, LOSS_UNFINISHED,
		      session_samples_in_flight(session), ns);
}

struct throttling session_take_throttling(struct session *session)
{
	struct throttling throttling = {
		.times = session->state->throttled - session->throttled_counted,
		.samples = session->state->taken - session->taken_counted,
	};

	session->throttled_counted += throttling.times;
	session->taken_counted += throttling.samples;
	return throttling;
}

void session_snapshot(struct session *session, bool last, struct buffer *out)
{
	recorder_snapshot(session->recorder, session_reached_ns(session), last, out);
}

struct session_totals session_totals(const struct session *session)
{
	struct session_totals totals = { .counters = recorder_counters(session->recorder) };

	totals.counters.lost[LOSS_RING_FULL] = session->state->ring_full;
	totals.taken = session->state->taken;
	return totals;
}

void session_lose(struct session *session, const struct sample_event *event, enum loss loss)
{
	u64 ns[THREAD_STATES] = {};

	/* The time of a swept wait comes from its thread's readings, with or without a stack. */
	if (event->wall.kind == WALL_SWEPT)
		return;
	ns[event->wall.state] = event->wall.weight_ns;
	recorder_lose(session->recorder, session_is_backed_up(session) ? NULL : &event->task,
		      event->time_ns, loss, 1, ns);
}

void session_add(struct session *session, const struct raw_sample *sample)
{
	if (session_is_backed_up(session))
		session_lose(session, &sample->event, LOSS_SLOW_CLIENT);
	else
		recorder_add(session->recorder, sample);
}

bool session_add_known(struct session *session, const struct raw_sample *sample)
{
	return !session_is_backed_up(session) && recorder_add_known(session->recorder, sample);
}

void session_count_steal(struct session *session, struct steal_meter *meter, int cpu_times)
{
	struct steal steal = steal_read(meter, cpu_times, session->sessions->bpf->cpus);

	recorder_count(session->recorder, COUNTER_BUSY, steal.busy_ns);
	recorder_count(session->recorder, COUNTER_STEAL, steal.steal_ns);
	recorder_count(session->recorder, COUNTER_INTERRUPTS, steal.interrupt_ns);
}
