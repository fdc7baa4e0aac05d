#include "daemon/sessions/recording.h"

#include <errno.h>

#include "daemon/sessions/accounting.h"
#include "daemon/sessions/thread_scan.h"
#include "lib/base/io.h"
#include "lib/protocol/message.h"

#define SNAPSHOT_INTERVAL_NS (500 * NS_PER_MS)
#define SCAN_AFTER_EXIT_NS (10 * NS_PER_MS)

/* How a stopped recording waits: for samples' binaries, and for exited threads' final figures. */
#define SETTLE_POLL_NS (5 * NS_PER_MS)
#define SETTLE_SAMPLES_NS (20 * NS_PER_SEC)
#define SETTLE_THREADS_NS (100 * NS_PER_MS)

/* How long a recording waits for its target's interpreters to be recognised. */
#define PRIMING_NS NS_PER_SEC

/* And for their titles. The first time, that includes loading a program. */
#define TITLES_NS (10 * NS_PER_SEC)

#define UNIT_ABSENCE_NS (10 * NS_PER_SEC)

/* With more than this unsent, samples are counted as lost. */
#define MAX_BACKLOG (16 * MIB)
#define MAX_USER_BACKLOG (2 * MIB)

struct recordings {
	struct sessions *sessions;
	int cpu_times;
	struct thread_pool *probe_pool;
	int probe_channel;
	struct recording *slots[MAX_SESSIONS];
};

struct recording {
	struct recordings *recordings;
	struct session *session;
	struct accounting accounting;
	struct counter *counter; /* or NULL */
	struct snapshot_sink sink;
	enum value_type value_type;
	size_t max_backlog;
	char *description;
	u64 duration_ns;
	u64 created_ns;
	sd_event_source *timer;
	bool has_missed_its_unit;
	u64 last_thread_ns; /* when the target was last known to have one */
	u64 stopped_ns;	    /* 0 while it samples */
	enum stop_reason reason;
};

struct recordings *recordings_new(struct sessions *sessions, int probe_channel)
{
	struct recordings *recordings = xcalloc(1, sizeof(*recordings));

	recordings->sessions = sessions;
	recordings->cpu_times = steal_open();
	recordings->probe_pool = thread_pool_new("thprofd-probes");
	recordings->probe_channel = probe_channel;
	return recordings;
}

void recordings_free(struct recordings *recordings)
{
	if (!recordings)
		return;
	closep(&recordings->cpu_times);
	thread_pool_free(recordings->probe_pool);
	free(recordings);
}

const struct recording *recordings_at(const struct recordings *recordings, u32 slot)
{
	return recordings->slots[slot];
}

static bool is_backed_up(void *context)
{
	const struct recording *recording = context;

	return recording->sink.out->size > recording->max_backlog;
}

static void on_thread_event(void *context, const struct thread_event *event)
{
	struct recording *recording = context;
	u32 kind = recording->session->state->kind;

	accounting_add_event(&recording->accounting, event);
	if (event->session != recording->session->id)
		return;
	recording->last_thread_ns = MAX(recording->last_thread_ns, event->time_ns);
	/* The target may be gone, which only a scan can tell. */
	if (kind == TARGET_THREADS || (kind == TARGET_PROCESSES && event->flags & THREAD_LAST &&
				       !recording->session->state->follows_forks)) {
		recording->accounting.next_scan_ns = 0;
		timer_set_by(recording->timer, now_ns() + SCAN_AFTER_EXIT_NS);
	}
}

static void take_snapshot(struct recording *recording, bool last)
{
	struct session *session = recording->session;

	recorder_count(session->recorder, COUNTER_THROTTLED,
		       session_take_throttling(session).times);
	accounting_flush(&recording->accounting);
	if (recording->counter)
		counter_collect(recording->counter, session->recorder);
	session_snapshot(session, last, recording->sink.out);
}

static void tell_client(const struct recording *recording, const char *reply, const char *text)
{
	message_add(recording->sink.out, json_pack("{s:s, s:o*}", "reply", reply, "message",
						   text ? message_text(text) : NULL));
}

static void forward_warnings(struct recording *recording)
{
	for (char *text; recording->counter && (text = counter_take_warning(recording->counter));
	     free(text))
		tell_client(recording, "warning", text);
}

void recording_stop(struct recording *recording, enum stop_reason reason)
{
	if (recording->stopped_ns)
		return;
	recording->stopped_ns = now_ns();
	recording->reason = reason;
	session_close_window(recording->session);
	growth_end(recording->session->sessions->growth, recording->session->id);
	if (session_has_opened(recording->session))
		accounting_stop(&recording->accounting);
	session_stop_clocks(recording->session);
	timer_set(recording->timer, 0);
}

/* The kernel's counters are those of whole processes, so they say nothing of some threads. */
static void count_rss(struct recording *recording)
{
	const struct session *session = recording->session;

	if (session->state->rss_unfollowed)
		tell_client(
			recording, "warning",
			"some growth was not seen: too many processes ran at once, or the kernel was short of memory");
	if (session->state->kind == TARGET_THREADS)
		return;
	recorder_count(session->recorder, COUNTER_RSS_GROWN, session->state->rss_grown);
	recorder_count(session->recorder, COUNTER_RSS_FREED, session->state->rss_freed);
	recorder_count(session->recorder, COUNTER_RSS_EXITED, session->state->rss_exited);
	recorder_count(session->recorder, COUNTER_RSS_LARGEST_EXIT,
		       session->state->rss_largest_exit);
	recorder_count(session->recorder, COUNTER_RSS_START, session->state->rss_at_start);
	recorder_count(session->recorder, COUNTER_RSS_END, session->state->rss_at_end);
}

/* Waits for what is still in flight after the stop, and then sends the last snapshot. */
static void settle(struct recording *recording, u64 now)
{
	struct session *session = recording->session;
	u64 waited = now - recording->stopped_ns;
	bool swept = wall_sweep(session->sessions->wall, session->id, true);

	if (((!swept || session_samples_in_flight(session)) && waited < SETTLE_SAMPLES_NS) ||
	    (recording->accounting.thread_usage.unsettled && waited < SETTLE_THREADS_NS)) {
		timer_set(recording->timer, now + SETTLE_POLL_NS);
		return;
	}
	session_lose_samples_in_flight(session);
	if (recording->counter && counter_check_coverage(recording->counter))
		recorder_count(session->recorder, COUNTER_CALLS_MISSED, 1);
	count_rss(recording);
	take_snapshot(recording, true);
	forward_warnings(recording);
	recording->sink.finish(recording->sink.context, recording->reason);
}

static bool has_lost_its_threads(const struct recording *recording)
{
	u32 kind = recording->session->state->kind;

	return (kind == TARGET_PROCESSES || kind == TARGET_THREADS || kind == TARGET_CGROUP) &&
	       recording->accounting.had_threads && !recording->accounting.living_threads;
}

/* A unit may come back. Only a recording that nothing else would end gives it up. */
static bool has_lost_its_unit(struct recording *recording, u64 now)
{
	if (recording->session->state->kind != TARGET_UNIT)
		return false;

	bool waits = recording->duration_ns || recording->accounting.is_watched;
	bool is_empty = !recording->accounting.living_threads;

	if (!is_empty || !recording->last_thread_ns)
		recording->last_thread_ns = now;
	if (is_empty && !recording->has_missed_its_unit)
		tell_client(
			recording, "warning",
			recording->session->state->viewer
				? "the unit has no process of yours now; those of other users take sudo or the group " ACCESS_GROUP
			: waits ? "the unit has no process now; it is sampled again when it starts"
				: "the unit has no process now; the recording ends unless it starts within 10 s. One with a time limit, such as -d 1h, waits for it");
	recording->has_missed_its_unit |= is_empty;
	return !waits && now > recording->last_thread_ns + UNIT_ABSENCE_NS;
}

static void tick(struct recording *recording, u64 now)
{
	struct session *session = recording->session;

	if (now >= recording->accounting.next_scan_ns)
		accounting_scan(&recording->accounting);
	if (has_lost_its_threads(recording) || has_lost_its_unit(recording, now)) {
		recording_stop(recording, STOP_TARGETS_GONE);
		return;
	}
	timer_set(recording->timer, MIN(now + SNAPSHOT_INTERVAL_NS, session->state->until_ns));
	if (is_backed_up(recording))
		return;
	wall_sweep(session->sessions->wall, session->id, false);
	if (session->state->wants_titles)
		title_scan_repeat(session->sessions->title_scan);
	take_snapshot(recording, false);
	recording->sink.send(recording->sink.context);
}

static void open_window(struct recording *recording)
{
	session_open_window(recording->session, recording->duration_ns);
	growth_begin(recording->session->sessions->growth, recording->session->id);
	accounting_start(&recording->accounting);
	timer_set(recording->timer, 0);
}

static void await_probes(struct recording *recording)
{
	struct error error = { "the recording was stopped before it began" };
	int r = recording->stopped_ns ? -ECANCELED : counter_poll(recording->counter, &error);

	if (r == 0) {
		timer_set(recording->timer, now_ns() + SETTLE_POLL_NS);
	} else if (r < 0) {
		tell_client(recording, "error", error.text);
		recording->sink.finish(recording->sink.context, STOP_REQUESTED);
	} else {
		open_window(recording);
		forward_warnings(recording);
		tell_client(recording, "counting", NULL);
	}
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct recording *recording = context;

	if (!session_has_opened(recording->session)) {
		await_probes(recording);
		return 0;
	}
	if (now_ns() >= recording->session->state->until_ns)
		recording_stop(recording, STOP_DURATION);
	session_catch_up(recording->session);
	if (recording->stopped_ns)
		settle(recording, now_ns());
	else
		tick(recording, now_ns());
	return 0;
}

static void start_counter(struct recording *recording, const struct count_request *request)
{
	const struct recordings *recordings = recording->recordings;
	struct session *session = recording->session;

	/* For the counter's thread scan. With an empty window, nothing is sampled. */
	session->state->id = session->id;
	recording->counter = counter_start(request, &session->sessions->bpf->calls, session->id,
					   recordings->probe_pool, recordings->probe_channel);
	session->state->id = 0;
	session->state->counts_calls = true;
}

static void announce_interpreters(struct session *session)
{
	CLEANUP(thread_scan_release) struct thread_scan scan;

	session->state->is_priming = true;
	session->state->id = session->id;
	thread_scan_run(&scan, &session->sessions->bpf->scan, session->id);
	session->state->id = 0;
	session->state->is_priming = false;
	ring_reader_drain(session->sessions->ring_reader);
}

bool recording_prepare(struct recordings *recordings, const struct recording_request *request)
{
	if (request->value_type == VALUE_MEMORY)
		return growth_prepare(recordings->sessions->growth);
	return request->value_type != VALUE_WALL || wall_prepare(recordings->sessions->wall);
}

struct recording *recording_start(struct recordings *recordings,
				  const struct recording_request *request,
				  const struct snapshot_sink *sink, struct error *error)
{
	struct sessions *sessions = recordings->sessions;
	struct recording *recording = xcalloc(1, sizeof(*recording));
	struct session_owner owner = { recording, is_backed_up, on_thread_event, NULL };
	struct session_options options = {
		.target = &request->target,
		.description = request->description,
		.rate = request->rate,
		.grouping = request->grouping,
		.value_type = request->value_type,
		.holders = request->holders,
		.titles = request->titles,
		.idle_work = IDLE_APART,
	};
	struct session *session = session_new(sessions, &options, &owner, error);

	if (!session) {
		free(recording);
		return NULL;
	}
	modules_recheck(sessions->modules);
	*recording = (struct recording){
		.recordings = recordings,
		.session = session,
		.sink = *sink,
		.value_type = request->value_type,
		.max_backlog = request->target.viewer ? MAX_USER_BACKLOG : MAX_BACKLOG,
		.description = xstrdup(request->description),
		.duration_ns = request->duration_ns,
		.created_ns = now_ns(),
		.timer = timer_new(sessions->loop, on_timer, recording),
	};
	recordings->slots[session->id % MAX_SESSIONS] = recording;
	announce_interpreters(session);
	if (request->count.globs.count)
		start_counter(recording, &request->count);
	recording->accounting = (struct accounting){
		.session = session,
		.counter = recording->counter,
		.cpu_times = recordings->cpu_times,
		.is_watched = request->watched && !request->target.viewer,
	};
	if ((request->value_type == VALUE_WALL &&
	     wall_join(sessions->wall, session->id, error) < 0) ||
	    (request->value_type == VALUE_MEMORY &&
	     growth_join(sessions->growth, session->id, error) < 0)) {
		recording_free(recording);
		return NULL;
	}
	return recording;
}

static bool awaits_titles(const struct recording *recording)
{
	struct sessions *sessions = recording->session->sessions;

	if (!recording->session->state->wants_titles)
		return false;
	if (!title_scan_ensure(sessions->title_scan, recording->created_ns))
		return now_ns() < recording->created_ns + TITLES_NS;
	ring_reader_drain(sessions->ring_reader);
	return false;
}

bool recording_begin(struct recording *recording)
{
	if (recording->stopped_ns || awaits_titles(recording) ||
	    (now_ns() < recording->created_ns + PRIMING_NS &&
	     modules_await_runtime(recording->recordings->sessions->modules)))
		return false;
	if (recording->counter)
		timer_set(recording->timer, 0);
	else
		open_window(recording);
	return true;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	recording->recordings->slots[recording->session->id % MAX_SESSIONS] = NULL;
	/* First, so that BPF adds no count after the counter has deleted them. */
	session_free(recording->session);
	counter_free(recording->counter);
	accounting_release(&recording->accounting);
	sd_event_source_disable_unref(recording->timer);
	free(recording->description);
	free(recording);
}

struct recording_summary recording_summary(const struct recording *recording)
{
	const struct session *session = recording->session;

	return (struct recording_summary){
		.viewer = session->state->viewer,
		.value_type = recording->value_type,
		.description = recording->description,
		.rate = session->clocks.rate,
		.untracked_processes = session->state->untracked_processes,
		.living_threads = recording->accounting.living_threads,
		.children_left_out = session->children_left_out,
		.samples = session_totals(session),
	};
}
