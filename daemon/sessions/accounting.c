/* A session's part in the kernel's accounting: thread scans, and the reports of single threads. */
#include "daemon/sessions/internal.h"
#include "daemon/sessions/thread_scan.h"
#include "lib/base/io.h"

/* A thread scan visits every thread of the machine, so where that takes long it is taken less
 * often. */
#define SCAN_INTERVAL_NS (900 * NS_PER_MS)
#define SCAN_SPACING 200
#define WATCHED_SCAN_SPACING 25
#define SCAN_AFTER_EXIT_NS (10 * NS_PER_MS)

/* Enough for the largest ring buffer. */
#define MAX_TURNS_TO_DRAIN 64

static void enter_report(struct session *session, const struct thread_event *report, u64 time_ns)
{
	thread_usage_add(&session->thread_usage, report, time_ns);
	if (session->counter && report->time_ns <= session->state->until_ns)
		counter_note_thread(session->counter, report);
}

/* A thread scan says that all usage until its time is known, so what comes later is dated later. */
static void enter_event(struct session *session, const struct thread_event *event)
{
	enter_report(session, event,
		     MIN(MAX(event->time_ns, session->scan_ns + 1), session->state->until_ns));
}

void sessions_handle_thread(struct sessions *sessions, const struct thread_event *event)
{
	struct session *session = sessions_find(sessions, event->session);

	for (u32 slot = 0; event->type == EVENT_THREAD_FREED && slot < MAX_SESSIONS; slot++)
		if (sessions->slots[slot] && sessions->slots[slot]->state->id)
			enter_event(sessions->slots[slot], event);
	if (!session)
		return;
	enter_event(session, event);
	session->last_thread_ns = MAX(session->last_thread_ns, event->time_ns);
	if (session->state->kind == TARGET_THREADS ||
	    (session->state->kind == TARGET_PROCESSES && event->flags & THREAD_LAST)) {
		session->next_scan_ns = 0;
		timer_set_by(session->timer, now_ns() + SCAN_AFTER_EXIT_NS);
	}
}

static void count_steal(struct session *session)
{
	const struct sessions *sessions = session->sessions;
	struct steal steal = steal_read(&session->steal, sessions->cpu_times, sessions->bpf->cpus);

	recorder_count(session->recorder, COUNTER_BUSY, steal.busy_ns);
	recorder_count(session->recorder, COUNTER_STEAL, steal.steal_ns);
	recorder_count(session->recorder, COUNTER_INTERRUPTS, steal.interrupt_ns);
}

void accounting_record_usage(struct session *session)
{
	const struct task_id *task;
	struct profile_usage usage;

	while (thread_usage_take(&session->thread_usage, &task, &usage))
		recorder_add_usage(session->recorder, task, usage.time_ns, usage);
}

static void add_scan(struct session *session, const struct thread_scan *scan, u64 time_ns)
{
	session->state->census_taken = true;
	session->living_threads = 0;
	for (size_t i = 0; i < scan->count; i++) {
		enter_report(session, &scan->threads[i], time_ns);
		session->living_threads += !(scan->threads[i].flags & THREAD_EXITING);
	}
	session->had_threads |= session->living_threads || session->state->kind != TARGET_CGROUP;
	thread_usage_end_scan(&session->thread_usage, time_ns);
	session->scan_ns = time_ns;
	count_steal(session);
	/* Until the client reads again, the ledger adds up. */
	if (session_is_backed_up(session) && !session->stopped_ns)
		return;
	accounting_record_usage(session);
	recorder_add_usage_time(session->recorder, time_ns);
}

void accounting_scan(struct session *session)
{
	CLEANUP(thread_scan_release) struct thread_scan scan;
	u64 cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID), time_ns = session_reached_ns(session);
	u64 spacing = session->is_watched ? WATCHED_SCAN_SPACING : SCAN_SPACING;

	if (thread_scan_run(&scan, &session->sessions->bpf->scan, session->id) < 0)
		return;
	if (!session->scan_ns)
		recorder_count(session->recorder, COUNTER_USAGE_LAG,
			       now_ns() - session->state->from_ns);
	add_scan(session, &scan, time_ns);
	cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	session->next_scan_ns = now_ns() + MAX(SCAN_INTERVAL_NS, cost_ns * spacing);
}

/* Reports that are nearer to the end than the thread scan may wait in the ring buffer. */
void accounting_final_scan(struct session *session)
{
	struct sessions *sessions = session->sessions;
	CLEANUP(thread_scan_release) struct thread_scan scan;

	if (thread_scan_run(&scan, &sessions->bpf->scan, session->id) < 0)
		return;
	recorder_count(session->recorder, COUNTER_USAGE_LAG,
		       MIN(now_ns() - session->state->until_ns,
			   PERIODS_TO_A_SAMPLE * session->state->period_ns));
	for (int turn = 0; turn < MAX_TURNS_TO_DRAIN; turn++)
		if (ring_reader_drain(sessions->ring_reader))
			break;
	add_scan(session, &scan, session->state->until_ns);
}
