#include "daemon/pipeline/sweep/swept_threads.h"

#include <math.h>
#include <string.h>

#include "daemon/pipeline/sweep/wait_rows.h"
#include "daemon/pipeline/symbols/symbolizer.h"

/* Usage is written with each snapshot, or this seldom if more threads than this have any. */
#define USAGE_INTERVAL_NS (10 * NS_PER_SEC)
#define FEW_ACTIVE_THREADS 128

/* It is also written when a thread's share of CPU or run-queue time changes by this much. */
#define CHANGE_OF_PACE 0.25

/* And before a long wait, unless there is less than this that might be dated within the wait. */
#define NEGLIGIBLE_NS (20 * NS_PER_MS)

/* A thread that has run in so many sweeps in a row is one that normally works. */
#define WORKING_SWEEPS 4

/* A thread that no sweep and no sample has found is one of the MINOR_THREADS, if it used less. */
#define BRIEF_CPU_NS (20 * NS_PER_MS)

/*
 * A thread that wakes only to ask for a lock again uses less than this share of its time. Unless
 * its lock has a holder to go by, it also wakes no more often than this between two sweeps.
 */
#define RETRY_CPU_SHARE 0.03
#define MOST_RETRIES 2

/* It is taken to be at it for this long after its last sample. */
#define RETRY_MEMORY_NS (2500 * NS_PER_MS)

struct swept_thread {
	u64 key;
	struct reading_event last;
	u64 mark_ns; /* its time is accounted until then: the start of its wait, or the last reading
		      */
	u64 mean_wait_ns;    /* of its short waits; 0 if not known */
	u64 retries_from_ns; /* since when it has been found at one place, making no progress; or 0
			      */
	struct profile_sample retried; /* the last wait that was found */
	u32 retries, working_sweeps;
	u64 blocked_again_ns;	    /* the last reading before which it had begun a wait */
	struct profile_usage usage; /* that is not written yet */
	struct long_wait wait;	    /* that it is in, whether long or not yet */
	struct long_wait ended;	    /* whose stack is still on its way */
	struct short_waits blocked, runnable;
	u32 brief; /* for one that stands for the brief threads of a process: their id in the
		      profile */
	bool is_gone, is_watched, is_stuck;
};

#define SWEPT_THREADS POOL_KEYED(struct swept_thread, last)

struct swept_threads {
	struct sweep_output output;
	struct pool all;
	id_list living;	 /* those that were not gone at the last write; in a build, few of all */
	id_list watched; /* those whose wait has a stack, until it has ended or is of no interest */
	struct watch *watch;
	u64 start_ns;
	u64 swept_ns; /* when the last whole sweep began */
	u64 judged_ns, usage_ns;
	size_t active; /* the threads that have usage to write */
};

struct swept_threads *swept_threads_new(const struct sweep_output *output, u64 start_ns)
{
	struct swept_threads *threads = xcalloc(1, sizeof(*threads));

	threads->output = *output;
	threads->all = SWEPT_THREADS;
	threads->watch = watch_new(&threads->output);
	threads->start_ns = threads->swept_ns = threads->usage_ns = start_ns;
	profile_add_usage_time(output->profile, start_ns + output->to_epoch_ns);
	return threads;
}

void swept_threads_free(struct swept_threads *threads)
{
	if (!threads)
		return;
	watch_free(threads->watch);
	pool_release(&threads->all);
	free(threads->living.items);
	free(threads->watched.items);
	free(threads);
}

static struct swept_thread *get_thread(struct swept_threads *threads, u64 key)
{
	u32 count = threads->all.count, id = pool_intern(&threads->all, &key);

	if (id == count)
		VECTOR_PUSH(&threads->living, id);
	return pool_at(&threads->all, id);
}

static void watch_thread(struct swept_threads *threads, struct swept_thread *thread)
{
	if (!thread->is_watched)
		VECTOR_PUSH(&threads->watched,
			    (u32)(thread - (struct swept_thread *)threads->all.items));
	thread->is_watched = true;
}

void swept_threads_move(struct swept_threads *threads, const struct sweep_output *output)
{
	CLEANUP(access_filter_freep)
	struct access_filter *copier =
		access_filter_new_copy(threads->output.profile, output->profile);
	AUTO_POOL struct pool old = threads->all;

	threads->output = *output;
	threads->all = SWEPT_THREADS;
	threads->living.count = threads->watched.count = 0;
	for (u32 id = 0; id < old.count; id++) {
		const struct swept_thread *from = pool_at(&old, id);

		if (from->is_gone || from->brief)
			continue;

		struct swept_thread *thread = get_thread(threads, from->key);

		*thread = *from;
		/* Of a thread that sleeps on, only that wait goes into the segment. */
		if (thread->wait.from_ns &&
		    thread->wait.from_ns + USAGE_INTERVAL_NS < threads->swept_ns)
			thread->retried = thread->blocked.seen = thread->runnable.seen =
				(struct profile_sample){};
		thread->wait.seen = access_filter_translate(copier, thread->wait.seen);
		thread->retried = access_filter_translate(copier, thread->retried);
		thread->blocked.seen = access_filter_translate(copier, thread->blocked.seen);
		thread->runnable.seen = access_filter_translate(copier, thread->runnable.seen);
		thread->is_watched = false;
		if (from->is_watched)
			watch_thread(threads, thread);
	}
	watch_move(threads->watch, copier);
	profile_add_usage_time(output->profile, threads->usage_ns + output->to_epoch_ns);
}

/* Under the name that its runtime gives it, if a stack has shown that. */
static u32 id_of(const struct swept_threads *threads, const struct swept_thread *thread)
{
	struct symbolizer *symbolizer = threads->output.symbolizer;

	return thread->brief ?: symbolizer_known_thread(symbolizer, &thread->last.task) ?: thread->wait.seen.thread ?: thread->blocked.seen.thread ?: symbolizer_thread(symbolizer, &thread->last.task);
}

static void write_ended(struct swept_threads *threads, struct swept_thread *thread)
{
	if (thread->ended.from_ns)
		long_wait_write(&thread->ended, &threads->output, id_of(threads, thread),
				thread->ended.until_ns);
	thread->ended.from_ns = 0;
}

/* Writes all but the wait that goes on. */
static void write_accounts(struct swept_threads *threads, struct swept_thread *thread)
{
	const struct sweep_output *output = &threads->output;
	struct profile_usage *usage = &thread->usage;

	write_ended(threads, thread);
	if (!usage->cpu_ns && !usage->runqueue_ns && !usage->voluntary_switches && !usage->gone) {
		*usage = (struct profile_usage){};
		return;
	}
	usage->thread = id_of(threads, thread);
	usage->time_ns += output->to_epoch_ns;
	profile_add_usage(output->profile, usage);
	short_waits_write(&thread->blocked, output, usage->thread, STATE_BLOCKED, thread->mark_ns);
	short_waits_write(&thread->runnable, output, usage->thread, STATE_RUNNABLE,
			  thread->mark_ns);
	*usage = (struct profile_usage){};
}

static void add_usage(struct swept_threads *threads, struct swept_thread *thread,
		      struct profile_usage usage, u64 from_ns)
{
	usage.time_ns = thread->mark_ns;
	usage.span_ns = thread->mark_ns - MIN(from_ns, thread->mark_ns);
	threads->active += !thread->usage.time_ns;
	profile_usage_add(&thread->usage, &usage);
}

static u64 grown(u64 *counter, u64 now)
{
	u64 before = *counter;

	*counter = MAX(before, now);
	return *counter - before;
}

/* A reading adds an estimate to the kernel's figures, so the next may be lower. */
static struct profile_usage take_usage(struct reading_event *last,
				       const struct reading_event *reading)
{
	struct profile_usage usage = {
		.cpu_ns = grown(&last->cpu_ns, reading->cpu_ns),
		.runqueue_ns = grown(&last->runqueue_ns, reading->runqueue_ns),
		.voluntary_switches = grown(&last->voluntary_switches, reading->voluntary_switches),
		.gone = reading->flags & READING_EXITED,
	};
	u64 switches = grown(&last->wait.switches, reading->wait.switches);

	usage.involuntary_switches = switches - MIN(switches, usage.voluntary_switches);
	return usage;
}

static void add_short_wait(struct swept_threads *threads, struct swept_thread *thread,
			   const struct profile_sample *wait)
{
	const struct profile *profile = threads->output.profile;
	bool is_blocked = sample_state(profile, wait) == STATE_BLOCKED;

	short_waits_see(is_blocked ? &thread->blocked : &thread->runnable, &threads->output, wait);
	watch_add_short_wait(threads->watch, &thread->last.task, wait);
}

/* Of `slack_ns` between the last sight of a long wait and the next reading: what `waits` others
 * took. */
static u64 guess_short_time(const struct swept_thread *thread, u64 slack_ns, u64 waits)
{
	/* With nothing to go by, many waits take half of it, and a few hardly any. */
	double guess_ns = thread->mean_wait_ns
				  ? (double)waits * (double)thread->mean_wait_ns
				  : (double)slack_ns * (double)waits / (2 * (double)waits + 16);

	return (u64)MIN(guess_ns, (double)slack_ns);
}

static bool has_much_to_write(const struct swept_thread *thread)
{
	return thread->usage.cpu_ns + thread->usage.runqueue_ns + thread->blocked.seen_ns +
		       thread->blocked.pending_ns >=
	       NEGLIGIBLE_NS;
}

/*
 * Shares out the time that it was blocked since its mark: in the wait that it was in, and `waits`
 * more. Returns when it went back to work.
 */
static u64 end_wait(struct swept_threads *threads, struct swept_thread *thread, u64 blocked_ns,
		    u64 waits)
{
	struct long_wait wait = thread->wait;
	u64 seen_ns = MAX(MAX(threads->swept_ns, thread->last.time_ns), wait.seen.time_ns);
	u64 least_ns = wait.from_ns ? seen_ns - MIN(seen_ns, wait.from_ns) : 0;
	u64 slack_ns = blocked_ns - MIN(blocked_ns, least_ns);
	u64 short_ns = wait.from_ns ? guess_short_time(thread, slack_ns, waits) : slack_ns;
	u64 own_ns = least_ns + slack_ns - short_ns;

	if ((wait.seen.thread ? own_ns : least_ns) < LONG_WAIT_NS) {
		thread->wait = (struct long_wait){};
		thread->blocked.pending_ns += blocked_ns - short_ns;
		if (wait.seen.thread)
			add_short_wait(threads, thread, &wait.seen);
		thread->blocked.pending_ns += short_ns;
		if (waits)
			thread->mean_wait_ns = blocked_ns / (waits + !!wait.from_ns);
		thread->working_sweeps += waits > 0;
		return thread->mark_ns;
	}
	if (has_much_to_write(thread))
		write_accounts(threads, thread);
	write_ended(threads, thread);
	wait.until_ns = wait.from_ns + own_ns;
	thread->ended = wait;
	if (wait.seen.thread)
		write_ended(threads, thread);
	thread->wait = (struct long_wait){};
	thread->blocked.pending_ns += short_ns;
	thread->blocked.from_ns = thread->runnable.from_ns = wait.until_ns;
	if (thread->is_stuck)
		watch_end_long_wait(threads->watch, &thread->last.task, wait.until_ns);
	else if (!waits)
		thread->working_sweeps = 0;
	thread->is_stuck = false;
	return wait.until_ns;
}

static bool is_user_thread(const struct reading_event *reading)
{
	return !(reading->flags & READING_KERNEL_THREAD);
}

static void begin_thread(struct swept_threads *threads, struct swept_thread *thread,
			 const struct reading_event *reading)
{
	if (reading->task.start_ns >= threads->start_ns) {
		thread->last.time_ns = thread->mark_ns = reading->task.start_ns;
	} else {
		thread->last = *reading;
		thread->mark_ns =
			MAX(threads->start_ns, reading->blocked_since_ns ?: reading->time_ns);
	}
	thread->last.task = reading->task;
	thread->last.flags = reading->flags;
	thread->blocked.from_ns = thread->runnable.from_ns = thread->mark_ns;
	if (is_user_thread(reading))
		watch_join(threads->watch, &reading->task);
}

/* For another name, cgroup or owner. */
static void follow_change(struct swept_threads *threads, struct swept_thread *thread,
			  const struct reading_event *reading)
{
	write_accounts(threads, thread);
	watch_leave(threads->watch, &thread->last.task);
	thread->last.task = reading->task;
	thread->blocked.seen = thread->runnable.seen = (struct profile_sample){};
	if (is_user_thread(reading))
		watch_join(threads->watch, &reading->task);
}

static bool differ(u64 ns, u64 span_ns, u64 other_ns, u64 other_span_ns)
{
	return fabs((double)ns / (double)span_ns - (double)other_ns / (double)other_span_ns) >
	       CHANGE_OF_PACE;
}

static bool changes_pace(const struct profile_usage *before, const struct profile_usage *usage,
			 u64 span_ns)
{
	return before->span_ns && span_ns &&
	       (differ(before->cpu_ns, before->span_ns, usage->cpu_ns, span_ns) ||
		differ(before->runqueue_ns, before->span_ns, usage->runqueue_ns, span_ns));
}

static void account(struct swept_threads *threads, struct swept_thread *thread,
		    const struct reading_event *reading)
{
	struct profile_usage usage = take_usage(&thread->last, reading);
	u64 busy_ns = usage.cpu_ns + usage.runqueue_ns;
	bool is_blocked = reading->state == SAMPLE_BLOCKED;
	u64 earliest_ns =
		MAX(thread->mark_ns + busy_ns, thread->wait.from_ns ? threads->swept_ns : 0);
	u64 mark_ns =
		MAX(thread->mark_ns,
		    is_blocked ? MIN(MAX(reading->blocked_since_ns, earliest_ns), reading->time_ns)
			       : reading->time_ns);
	u64 elapsed_ns = mark_ns - thread->mark_ns;
	u64 waits = usage.voluntary_switches - MIN(usage.voluntary_switches, is_blocked);
	/* What is left over of a thread that never blocked was taken by interrupts or the
	 * hypervisor. */
	u64 blocked_ns = waits || thread->wait.from_ns ? elapsed_ns - MIN(elapsed_ns, busy_ns) : 0;

	if ((double)usage.cpu_ns > RETRY_CPU_SHARE * (double)elapsed_ns)
		thread->retries_from_ns = 0;
	if (usage.voluntary_switches)
		thread->blocked_again_ns = reading->time_ns;
	thread->retries += (u32)MIN(usage.voluntary_switches, UINT16_MAX);
	if (changes_pace(&thread->usage, &usage, elapsed_ns))
		write_accounts(threads, thread);

	u64 from_ns = end_wait(threads, thread, blocked_ns, waits);

	thread->mark_ns = mark_ns;
	thread->runnable.pending_ns += usage.runqueue_ns;
	add_usage(threads, thread, usage, MIN(from_ns, mark_ns - MIN(mark_ns, busy_ns)));
	if (busy_ns)
		watch_add_usage(threads->watch, &reading->task, &usage);
	if (is_blocked)
		thread->wait = long_wait_begin(reading->wait.switches, mark_ns);
}

static void end_thread(struct swept_threads *threads, struct swept_thread *thread)
{
	thread->usage.time_ns = thread->usage.time_ns ?: thread->mark_ns;
	thread->usage.gone = thread->is_gone = true;
	write_accounts(threads, thread);
	watch_leave(threads->watch, &thread->last.task);
}

/* It has its time added to that of the others like it, and costs the history nothing of its own. */
static void add_brief_thread(struct swept_threads *threads, const struct reading_event *reading)
{
	u32 id = symbolizer_minor_threads(threads->output.symbolizer, &reading->task);
	struct swept_thread *brief = get_thread(threads, id);
	struct profile_usage usage = take_usage(&(struct reading_event){}, reading);
	u64 life_ns = reading->time_ns - reading->task.start_ns;

	watch_add_usage(threads->watch, &reading->task, &usage);
	if (!brief->brief)
		brief->blocked.from_ns = brief->runnable.from_ns = reading->task.start_ns;
	brief->brief = id;
	brief->mark_ns = reading->time_ns;
	brief->runnable.pending_ns += usage.runqueue_ns;
	if (usage.voluntary_switches)
		brief->blocked.pending_ns +=
			life_ns - MIN(life_ns, usage.cpu_ns + usage.runqueue_ns);
	usage.gone = false;
	add_usage(threads, brief, usage, reading->task.start_ns);
}

static bool is_brief(const struct swept_threads *threads, const struct reading_event *reading)
{
	return reading->flags & READING_EXITED && reading->cpu_ns < BRIEF_CPU_NS &&
	       reading->task.start_ns >= threads->start_ns &&
	       pool_find(&threads->all, &reading->wait.thread) == POOL_NONE &&
	       !symbolizer_known_thread(threads->output.symbolizer, &reading->task);
}

void swept_threads_add_reading(struct swept_threads *threads, const struct reading_event *reading)
{
	if (reading->flags & READING_OOM_KILLED)
		watch_add_oom_kill(threads->watch, &reading->task, reading->time_ns);
	if (is_brief(threads, reading))
		return add_brief_thread(threads, reading);

	struct swept_thread *thread = get_thread(threads, reading->wait.thread);

	if (thread->is_gone)
		return;
	if (!thread->mark_ns)
		begin_thread(threads, thread, reading);
	if (!thread->wait.from_ns || reading->state != SAMPLE_BLOCKED ||
	    reading->wait.switches != thread->wait.switches) {
		account(threads, thread, reading);
		if (memcmp(&thread->last.task, &reading->task, sizeof(reading->task)) != 0)
			follow_change(threads, thread, reading);
	}
	if (reading->flags & READING_NEW_HOLDER)
		long_wait_drop_holder(&thread->wait, &threads->output, threads->swept_ns);
	thread->last.time_ns = reading->time_ns;
	if (reading->flags & READING_EXITED)
		end_thread(threads, thread);
}

/* A holder that lets go, as that of a contended GIL does all the time, soon waits itself. */
static bool may_have_let_go(const struct swept_threads *threads, u32 holder, u64 since_ns)
{
	u32 tid = profile_thread(threads->output.profile, holder)->tid;

	for (size_t i = 0; tid && i < threads->living.count; i++) {
		const struct swept_thread *thread =
			pool_at(&threads->all, threads->living.items[i]);

		if (thread->last.task.tid == tid && !thread->is_gone)
			return thread->blocked_again_ns > since_ns + LONG_WAIT_NS / 2;
	}
	return true;
}

/* Some locks are asked for again: Python's every few milliseconds, MariaDB's every second. */
static void note_retry(struct swept_threads *threads, struct swept_thread *thread,
		       const struct profile_sample *wait)
{
	const struct profile *profile = threads->output.profile;
	u32 holder = sample_get(profile, wait, ATTR_HOLDER);
	bool is_same = thread->retries_from_ns && wait->stack == thread->retried.stack &&
		       holder == sample_get(profile, &thread->retried, ATTR_HOLDER);

	if (!is_same || (thread->retries > MOST_RETRIES &&
			 may_have_let_go(threads, holder, thread->retries_from_ns)))
		thread->retries_from_ns = thread->wait.from_ns;
	thread->retried = *wait;
	thread->retries = 0;
}

void swept_threads_add_wait(struct swept_threads *threads, const struct wait_id *id,
			    const struct profile_sample *wait)
{
	u32 number = pool_find(&threads->all, &id->thread);
	struct swept_thread *thread = number == POOL_NONE ? NULL : pool_at(&threads->all, number);
	bool is_blocked = sample_state(threads->output.profile, wait) == STATE_BLOCKED;

	if (!thread || thread->is_gone)
		return;
	if (is_blocked && thread->wait.from_ns && thread->wait.switches == id->switches) {
		note_retry(threads, thread, wait);
		thread->wait.seen = *wait;
		watch_thread(threads, thread);
	} else if (is_blocked && thread->ended.from_ns && thread->ended.switches == id->switches) {
		thread->ended.seen = *wait;
		write_ended(threads, thread);
	} else if (!is_blocked || wait->ns < LONG_WAIT_NS) {
		add_short_wait(threads, thread, wait);
	}
}

/* Whether it is to be looked at again after the next sweep. */
static bool show_to_watch(struct swept_threads *threads, struct swept_thread *thread)
{
	struct profile *profile = threads->output.profile;
	struct profile_sample *wait =
		thread->wait.seen.thread ? &thread->wait.seen : &thread->retried;
	u64 from_ns = thread->retries_from_ns
			      ?: thread->wait.seen.thread ? thread->wait.from_ns
							  : 0;
	u64 seen_ns = MAX(thread->wait.seen.thread ? threads->swept_ns : 0, wait->time_ns);
	bool has_moved_on =
		!thread->wait.seen.thread &&
		(seen_ns + RETRY_MEMORY_NS < threads->swept_ns ||
		 (thread->retries > MOST_RETRIES && !sample_get(profile, wait, ATTR_HOLDER)));

	if (!from_ns || has_moved_on || thread->is_gone || !is_user_thread(&thread->last))
		return false;
	if (seen_ns < from_ns + LONG_WAIT_NS)
		return true;
	thread->is_stuck = watch_add_long_wait(threads->watch, &thread->last.task, wait, from_ns,
					       thread->working_sweeps >= WORKING_SWEEPS);
	if (thread->is_stuck)
		sample_set(profile, wait, ATTR_STUCK, true);
	return thread->is_stuck;
}

static void forget_unfound(struct swept_threads *threads, u64 began_ns)
{
	for (u32 id = 0; id < threads->all.count; id++) {
		struct swept_thread *thread = pool_at(&threads->all, id);

		if (thread->is_gone || thread->brief || thread->last.time_ns >= began_ns)
			continue;
		end_wait(threads, thread, 0, 0);
		end_thread(threads, thread);
	}
}

void swept_threads_end_sweep(struct swept_threads *threads, u64 began_ns, bool read_all)
{
	size_t kept = 0;

	if (read_all)
		forget_unfound(threads, began_ns);
	threads->swept_ns = began_ns;
	threads->judged_ns = threads->judged_ns ?: began_ns;
	/* A query has a sweep made at once, and so short a time says little about a service. */
	if (began_ns < threads->judged_ns + LONG_WAIT_NS / 2)
		return;
	for (size_t i = 0; i < threads->watched.count; i++) {
		struct swept_thread *thread = pool_at(&threads->all, threads->watched.items[i]);

		thread->is_watched = show_to_watch(threads, thread);
		if (thread->is_watched)
			threads->watched.items[kept++] = threads->watched.items[i];
	}
	threads->watched.count = kept;
	watch_end_sweep(threads->watch, threads->judged_ns, began_ns);
	threads->judged_ns = began_ns;
}

void swept_threads_write(struct swept_threads *threads, bool all)
{
	const struct sweep_output *output = &threads->output;
	u64 swept_ns = threads->swept_ns;
	bool has_accounts =
		swept_ns >=
		threads->usage_ns +
			(all || threads->active <= FEW_ACTIVE_THREADS ? 1 : USAGE_INTERVAL_NS);
	size_t kept = 0;

	for (size_t i = 0; i < threads->living.count; i++) {
		struct swept_thread *thread = pool_at(&threads->all, threads->living.items[i]);

		if (thread->is_gone)
			continue;
		threads->living.items[kept++] = threads->living.items[i];
		if (has_accounts || all)
			write_accounts(threads, thread);
		if (long_wait_is_due(&thread->wait, swept_ns, all))
			long_wait_write(&thread->wait, output,
					thread->wait.seen.thread ?: id_of(threads, thread),
					swept_ns);
	}
	threads->living.count = kept;
	if (has_accounts) {
		profile_add_usage_time(output->profile, swept_ns + output->to_epoch_ns);
		threads->usage_ns = swept_ns;
		threads->active = 0;
	}
	watch_write(threads->watch);
}
