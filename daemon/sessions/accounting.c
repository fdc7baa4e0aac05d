#include "daemon/sessions/accounting.h"

#include "daemon/sessions/thread_scan.h"
#include "lib/base/io.h"

/* A scan visits every thread of the machine, so where that takes long, scans are further apart. */
#define SCAN_INTERVAL_NS (900 * NS_PER_MS)
#define SCAN_SPACING 200
#define WATCHED_SCAN_SPACING 25

/* Enough for the largest ring buffer. */
#define MAX_TURNS_TO_DRAIN 64

static void add_report(struct accounting *accounting, const struct thread_event *report,
		       u64 time_ns)
{
	thread_usage_add(&accounting->thread_usage, report, time_ns);
	if (accounting->counter && report->time_ns <= accounting->session->state->until_ns)
		counter_note_thread(accounting->counter, report);
}

/* A thread scan says that all usage until its time is known, so what comes later is dated later. */
void accounting_add_event(struct accounting *accounting, const struct thread_event *event)
{
	u64 time_ns = MAX(event->time_ns, accounting->scan_ns + 1);

	add_report(accounting, event, MIN(time_ns, accounting->session->state->until_ns));
}

void accounting_flush(struct accounting *accounting)
{
	const struct task_id *task;
	struct profile_usage usage;

	while (thread_usage_take(&accounting->thread_usage, &task, &usage))
		recorder_add_usage(accounting->session->recorder, task, usage.time_ns, usage);
}

/* A scan announces the cgroups of its threads by the ring buffer. */
static void learn_cgroups(const struct sessions *sessions, const struct thread_scan *scan)
{
	size_t known = 0;

	while (known < scan->count &&
	       cgroups_has(sessions->cgroups, scan->threads[known].task.cgroup))
		known++;
	if (known < scan->count)
		ring_reader_drain(sessions->ring_reader);
}

static void add_scan(struct accounting *accounting, const struct thread_scan *scan, u64 time_ns)
{
	struct session *session = accounting->session;

	session->state->is_scanned = true;
	accounting->living_threads = 0;
	for (size_t i = 0; i < scan->count; i++) {
		add_report(accounting, &scan->threads[i], time_ns);
		accounting->living_threads += !(scan->threads[i].flags & THREAD_EXITING);
	}
	accounting->had_threads |=
		accounting->living_threads || session->state->kind != TARGET_CGROUP;
	thread_usage_end_scan(&accounting->thread_usage, time_ns);
	accounting->scan_ns = time_ns;
	session_count_steal(accounting->session, &accounting->steal, accounting->cpu_times);
	/* Until the client reads again, usage adds up in `thread_usage`. */
	if (session_is_backed_up(session) && !session->is_closed)
		return;
	learn_cgroups(session->sessions, scan);
	for (size_t i = 0; session->state->wants_titles && i < scan->count; i++)
		if (scan->threads[i].task.tid == scan->threads[i].task.pid &&
		    !(scan->threads[i].flags & THREAD_EXITING))
			recorder_update_title(session->recorder, &scan->threads[i].task, time_ns);
	accounting_flush(accounting);
	recorder_add_usage_time(session->recorder, time_ns);
}

void accounting_scan(struct accounting *accounting)
{
	struct session *session = accounting->session;
	CLEANUP(thread_scan_release) struct thread_scan scan;
	u64 cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID), time_ns = session_reached_ns(session);
	u64 spacing = accounting->is_watched ? WATCHED_SCAN_SPACING : SCAN_SPACING;

	if (thread_scan_run(&scan, &session->sessions->bpf->scan, session->id) < 0)
		return;
	if (!accounting->scan_ns)
		recorder_count(session->recorder, COUNTER_USAGE_LAG,
			       now_ns() - session->state->from_ns);
	add_scan(accounting, &scan, time_ns);
	cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	accounting->next_scan_ns = now_ns() + MAX(SCAN_INTERVAL_NS, cost_ns * spacing);
}

void accounting_start(struct accounting *accounting)
{
	const volatile struct session_state *state = accounting->session->state;

	thread_usage_init(&accounting->thread_usage, state->from_ns, state->until_ns,
			  state->period_ns);
	accounting_scan(accounting);
}

void accounting_stop(struct accounting *accounting)
{
	struct session *session = accounting->session;
	CLEANUP(thread_scan_release) struct thread_scan scan;

	accounting->thread_usage.until_ns = session->state->until_ns;
	if (thread_scan_run(&scan, &session->sessions->bpf->scan, session->id) < 0)
		return;
	recorder_count(session->recorder, COUNTER_USAGE_LAG,
		       MIN(now_ns() - session->state->until_ns,
			   PERIODS_TO_A_SAMPLE * session->state->period_ns));
	/* Reports that are nearer to the end than the thread scan may wait in the ring buffer. */
	for (int turn = 0; turn < MAX_TURNS_TO_DRAIN; turn++)
		if (ring_reader_drain(session->sessions->ring_reader))
			break;
	add_scan(accounting, &scan, session->state->until_ns);
}

void accounting_release(struct accounting *accounting)
{
	thread_usage_release(&accounting->thread_usage);
	steal_release(&accounting->steal);
}
