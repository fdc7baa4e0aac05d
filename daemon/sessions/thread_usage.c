#include "daemon/sessions/thread_usage.h"

/* The last events of a thread may still be in the ring buffer when a thread scan misses it. */
#define ROUNDS_TO_KEEP 2

/* Of threads that are gone, while their usage is not taken. */
#define MAX_KEPT_FOR_NEWS 32768

/* The most that a running thread's CPU time lags, on a nohz_full CPU. */
#define MAX_LAG_NS (2 * NS_PER_SEC)

struct account {
	u64 start_ns, tid;
	struct task_id task;
	struct profile_usage total; /* the kernel's, at its `time_ns` */
	struct profile_usage news;
	u32 global_tid;
	u64 round; /* in which it was last reported */
	bool has_news, unsettled;
	bool closed; /* by a report from after the end */
};

void thread_usage_init(struct thread_usage *thread_usage, u64 start_ns, u64 until_ns, u64 period_ns)
{
	*thread_usage = (struct thread_usage){
		.accounts = POOL_KEYED(struct account, task),
		.start_ns = start_ns,
		.until_ns = until_ns,
		.period_ns = period_ns,
	};
}

void thread_usage_release(struct thread_usage *thread_usage)
{
	pool_release(&thread_usage->accounts);
	free(thread_usage->news.items);
}

static struct profile_usage totals_of(const struct thread_event *report)
{
	return (struct profile_usage){
		.time_ns = report->time_ns,
		.cpu_ns = report->cpu_ns,
		.runqueue_ns = report->runqueue_ns,
		.voluntary_switches = report->voluntary_switches,
		.involuntary_switches = report->involuntary_switches,
	};
}

/* Reports come by two ways, so an older one may follow a newer. */
static u64 raise_total(u64 *total, u64 reported)
{
	u64 increase = reported > *total ? reported - *total : 0;

	*total += increase;
	return increase;
}

/* Returns the increase, whose `time_ns` is the time that it took. */
static struct profile_usage raise_totals(struct profile_usage *total,
					 const struct thread_event *report)
{
	return (struct profile_usage){
		.time_ns = raise_total(&total->time_ns, report->time_ns),
		.cpu_ns = raise_total(&total->cpu_ns, report->cpu_ns),
		.runqueue_ns = raise_total(&total->runqueue_ns, report->runqueue_ns),
		.voluntary_switches =
			raise_total(&total->voluntary_switches, report->voluntary_switches),
		.involuntary_switches =
			raise_total(&total->involuntary_switches, report->involuntary_switches),
	};
}

/*
 * Takes off what a thread has used in the `late_ns` since the end. That is its share by time, but
 * little at most: a thread's first sample after the end brings a report.
 */
static void trim(const struct thread_usage *thread_usage, struct profile_usage *increase,
		 u64 late_ns)
{
	double late = (double)late_ns / (double)MAX(increase->time_ns, late_ns);
	double most_ns = (double)(PERIODS_TO_A_SAMPLE * thread_usage->period_ns);

	if (late * (double)increase->cpu_ns > most_ns)
		late = most_ns / (double)increase->cpu_ns;
	increase->cpu_ns -= (u64)(late * (double)increase->cpu_ns);
	increase->runqueue_ns -= (u64)(late * (double)increase->runqueue_ns);
	increase->voluntary_switches -= (u64)(late * (double)increase->voluntary_switches);
	increase->involuntary_switches -= (u64)(late * (double)increase->involuntary_switches);
}

static void book(struct thread_usage *thread_usage, u32 id, struct profile_usage usage)
{
	struct account *account = pool_at(&thread_usage->accounts, id);

	if (!account->has_news)
		VECTOR_PUSH(&thread_usage->news, id);
	account->has_news = true;
	account->total.gone = usage.gone;
	profile_usage_add(&account->news, &usage);
}

static void set_unsettled(struct thread_usage *thread_usage, struct account *account,
			  bool unsettled)
{
	thread_usage->unsettled += (size_t)unsettled - account->unsettled;
	account->unsettled = unsettled;
}

/* The totals that a worker had under its own id, before its exec made it the main thread. */
static const struct profile_usage *totals_before_exec(const struct thread_usage *thread_usage,
						      const struct thread_event *report)
{
	for (u32 id = thread_usage->accounts.count; report->type == EVENT_THREAD_EXEC && id--;) {
		const struct account *former = pool_at(&thread_usage->accounts, id);

		if (former->global_tid == report->global_tid &&
		    former->task.pid == report->task.pid)
			return &former->total;
	}
	return NULL;
}

/*
 * Whether the report's totals do not continue the account's: the thread has been outside the
 * target, or its id has passed to a worker that called exec.
 */
static bool starts_afresh(const struct account *account, const struct thread_event *report)
{
	const struct profile_usage *total = &account->total;

	if (report->type == EVENT_THREAD_FREED || report->time_ns < total->time_ns)
		return false;
	return report->flags & THREAD_JOINS || report->global_tid != account->global_tid ||
	       (total->gone && !(report->flags & THREAD_EXITING)) ||
	       report->cpu_ns > total->cpu_ns + (report->time_ns - total->time_ns) + MAX_LAG_NS;
}

/* Sets the totals from which a report counts. */
static void find_baseline(const struct thread_usage *thread_usage, struct account *account,
			  const struct thread_event *report, bool is_new)
{
	bool was_gone = account->total.gone;

	if (is_new && report->task.start_ns >= thread_usage->start_ns) {
		account->total.time_ns = report->task.start_ns;
		account->global_tid = report->global_tid;
	} else if (is_new) {
		account->total = totals_of(report);
	}
	if (starts_afresh(account, report)) {
		const struct profile_usage *before = totals_before_exec(thread_usage, report);

		account->total = before && was_gone ? *before : totals_of(report);
	}
	account->total.gone = was_gone;
}

void thread_usage_add(struct thread_usage *thread_usage, const struct thread_event *report,
		      u64 time_ns)
{
	struct account key = { .start_ns = report->task.start_ns, .tid = report->task.tid };
	bool is_new = pool_find(&thread_usage->accounts, &key) == POOL_NONE;
	bool is_freed = report->type == EVENT_THREAD_FREED;
	bool is_late = report->time_ns > thread_usage->until_ns;

	if ((is_new && is_freed) || key.start_ns >= thread_usage->until_ns)
		return;

	u32 id = pool_intern(&thread_usage->accounts, &key);
	struct account *account = pool_at(&thread_usage->accounts, id);

	if (account->closed || (is_freed && report->global_tid != account->global_tid))
		return; /* the latter is the main thread that an exec replaced */
	find_baseline(thread_usage, account, report, is_new);
	if (!is_freed)
		account->task = report->task;
	account->global_tid =
		report->type == EVENT_THREAD_EXEC ? report->global_pid : report->global_tid;
	account->round = thread_usage->round;

	bool had_exited = account->unsettled && report->flags & THREAD_EXITING;
	struct profile_usage usage = raise_totals(&account->total, report);

	/* A thread that exited in time is freed some time later, and has used nothing since. */
	if (is_late && !had_exited) {
		trim(thread_usage, &usage, report->time_ns - thread_usage->until_ns);
		account->closed = true;
	}
	usage.time_ns = time_ns;
	usage.gone = account->closed ? account->total.gone
				     : report->flags & (THREAD_EXITING | THREAD_LEAVES);
	set_unsettled(thread_usage, account,
		      !account->closed && !is_freed &&
			      (had_exited || report->type == EVENT_THREAD_EXIT));
	if (is_new || usage.gone != account->total.gone || usage.cpu_ns || usage.runqueue_ns ||
	    usage.voluntary_switches || usage.involuntary_switches)
		book(thread_usage, id, usage);
}

bool thread_usage_take(struct thread_usage *thread_usage, const struct task_id **task,
		       struct profile_usage *usage)
{
	struct profile_usage *news = &thread_usage->overflow;

	*task = NULL;
	if (thread_usage->news_taken < thread_usage->news.count) {
		struct account *account =
			pool_at(&thread_usage->accounts,
				thread_usage->news.items[thread_usage->news_taken++]);

		account->has_news = false;
		*task = &account->task;
		news = &account->news;
	} else {
		thread_usage->news.count = thread_usage->news_taken = 0;
	}
	*usage = *news;
	*news = (struct profile_usage){};
	return *task || usage->time_ns;
}

static bool is_old(const struct thread_usage *thread_usage, const struct account *account)
{
	return account->round + ROUNDS_TO_KEEP < thread_usage->round;
}

static void forget_old_accounts(struct thread_usage *thread_usage)
{
	struct pool kept = POOL_KEYED(struct account, task);
	u32 kept_for_news = 0;

	thread_usage->news.count = thread_usage->news_taken = 0;
	for (u32 id = 0; id < thread_usage->accounts.count; id++) {
		struct account *account = pool_at(&thread_usage->accounts, id);

		if (is_old(thread_usage, account)) {
			set_unsettled(thread_usage, account, false);
			if (!account->has_news)
				continue;
			if (++kept_for_news > MAX_KEPT_FOR_NEWS) {
				profile_usage_add(&thread_usage->overflow, &account->news);
				continue;
			}
		}
		if (account->has_news)
			VECTOR_PUSH(&thread_usage->news, kept.count);
		*(struct account *)pool_get(&kept, account) = *account;
	}
	pool_release(&thread_usage->accounts);
	thread_usage->accounts = kept;
}

void thread_usage_end_scan(struct thread_usage *thread_usage, u64 time_ns)
{
	u32 old = 0;

	for (u32 id = 0; id < thread_usage->accounts.count; id++) {
		const struct account *account = pool_at(&thread_usage->accounts, id);

		if (!account->total.gone && !account->closed &&
		    account->round < thread_usage->round)
			book(thread_usage, id,
			     (struct profile_usage){ .time_ns = time_ns, .gone = true });
		old += is_old(thread_usage, account);
	}
	if (old > thread_usage->accounts.count / 2)
		forget_old_accounts(thread_usage);
	thread_usage->round++;
}
