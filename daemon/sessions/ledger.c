#include "daemon/sessions/ledger.h"

/* The last events of a thread may still be in the ring buffer when a census misses it. */
#define ROUNDS_TO_KEEP 2

struct account {
	u64 start_ns, tid;
	struct task_id task;
	struct profile_usage total;
	u32 global_tid;
	u64 round; /* in which it was last reported */
	bool unsettled, gone;
};

void ledger_init(struct ledger *ledger, u64 start_ns)
{
	*ledger = (struct ledger){
		.accounts = POOL_KEYED(struct account, task),
		.start_ns = start_ns,
	};
}

void ledger_release(struct ledger *ledger)
{
	pool_release(&ledger->accounts);
}

/* Reports come by two ways, so an older one may follow a newer. */
static u64 raise_total(u64 *total, u64 reported)
{
	u64 increase = reported > *total ? reported - *total : 0;

	*total += increase;
	return increase;
}

static struct profile_usage raise_totals(struct profile_usage *total,
					 const struct thread_event *report)
{
	return (struct profile_usage){
		.cpu_ns = raise_total(&total->cpu_ns, report->cpu_ns),
		.runqueue_ns = raise_total(&total->runqueue_ns, report->runqueue_ns),
		.voluntary_switches =
			raise_total(&total->voluntary_switches, report->voluntary_switches),
		.involuntary_switches =
			raise_total(&total->involuntary_switches, report->involuntary_switches),
	};
}

/* Moves the totals of a worker that has called exec to the main thread's account, which is its now.
 */
static void take_over(struct ledger *ledger, struct account *account, u32 former_global_tid)
{
	account->total = (struct profile_usage){};
	for (u32 id = 0; id < ledger->accounts.count; id++) {
		const struct account *former = pool_at(&ledger->accounts, id);

		if (former != account && former->global_tid == former_global_tid &&
		    former->task.pid == account->task.pid)
			account->total = former->total;
	}
}

const struct task_id *ledger_enter(struct ledger *ledger, const struct thread_event *report,
				   struct profile_usage *usage)
{
	struct account key = { .start_ns = report->task.start_ns, .tid = report->task.tid };
	bool is_new = pool_find(&ledger->accounts, &key) == POOL_NONE;

	if (is_new && report->type == EVENT_THREAD_FREED)
		return NULL;

	struct account *account = pool_get(&ledger->accounts, &key);
	bool unsettled = report->type == EVENT_THREAD_EXIT ||
			 (account->unsettled && report->type != EVENT_THREAD_FREED);

	if (report->type == EVENT_THREAD_FREED && report->global_tid != account->global_tid)
		return NULL; /* the main thread that an exec replaced */
	if (report->type != EVENT_THREAD_FREED)
		account->task = report->task;
	if (report->type == EVENT_THREAD_EXEC && report->global_tid != report->global_pid) {
		take_over(ledger, account, report->global_tid);
		unsettled = false;
	}
	account->global_tid =
		report->type == EVENT_THREAD_EXEC ? report->global_pid : report->global_tid;
	ledger->unsettled += (size_t)unsettled - account->unsettled;
	account->unsettled = unsettled;
	account->round = ledger->round;

	if (is_new && report->task.start_ns < ledger->start_ns)
		raise_totals(&account->total, report);
	*usage = raise_totals(&account->total, report);
	usage->gone = report->type == EVENT_THREAD_EXIT || report->type == EVENT_THREAD_FREED ||
		      report->flags & THREAD_EXITING;

	bool has_changed = is_new || usage->gone != account->gone;

	account->gone = usage->gone;
	if (has_changed || usage->cpu_ns || usage->runqueue_ns || usage->voluntary_switches ||
	    usage->involuntary_switches)
		return &account->task;
	return NULL;
}

const struct task_id *ledger_next_missing(struct ledger *ledger, u32 *at)
{
	while (*at < ledger->accounts.count) {
		struct account *account = pool_at(&ledger->accounts, (*at)++);

		if (!account->gone && account->round < ledger->round) {
			account->gone = true;
			return &account->task;
		}
	}
	return NULL;
}

static bool is_gone(const struct ledger *ledger, const struct account *account)
{
	return account->round + ROUNDS_TO_KEEP < ledger->round;
}

void ledger_end_round(struct ledger *ledger)
{
	struct pool kept = POOL_KEYED(struct account, task);
	u32 gone = 0;

	ledger->round++;
	for (u32 id = 0; id < ledger->accounts.count; id++)
		gone += is_gone(ledger, pool_at(&ledger->accounts, id));
	if (gone <= ledger->accounts.count / 2)
		return;
	for (u32 id = 0; id < ledger->accounts.count; id++) {
		const struct account *account = pool_at(&ledger->accounts, id);

		if (is_gone(ledger, account))
			ledger->unsettled -= account->unsettled;
		else
			*(struct account *)pool_get(&kept, account) = *account;
	}
	pool_release(&ledger->accounts);
	ledger->accounts = kept;
}
