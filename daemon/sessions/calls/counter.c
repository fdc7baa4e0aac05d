#include "daemon/sessions/calls/counter.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "daemon/sessions/calls/plan.h"
#include "daemon/sessions/thread_scan.h"
#include "lib/base/budget.h"
#include "lib/base/io.h"

#define COUNTS_PER_READ 1024

/* Whoever asks is privileged, but the binaries may be anyone's. */
#define MAX_PLAN_MEMORY (512 * MIB)

/* A probe counts for as long as the thread that it was attached by has its memory. */
struct process {
	u32 pid;
	u32 anchor; /* that thread; 0 if the process has no probes */
	u32 execs;
	bool anchor_gone; /* while other threads went on */
};

struct reported {
	struct call_key key;
	u64 count, overflow;
	u64 first_seen_ns;
};

struct counter {
	struct job job;
	struct thread_pool *thread_pool;
	int counts, renamed_counts;
	u32 session;
	const struct session_state *state;
	struct pool processes;
	struct pool reported, reported_before;
	struct pool exited; /* start and global tid, since the last collection */
	bool announced;
	u64 collected_ns; /* when the last collection began */
	bool overflowed;
	int read_error;

	/* The job's, until it is done. */
	VECTOR(u32) anchors;
	VECTOR(char *) files;
	struct plan plan;
	VECTOR(int) probes;
	VECTOR(char *) warnings;
	int result;
	struct error error, refusal; /* the latter is the monitor's, if it gave a cause */
};

static int ask_for_link(struct counter *counter, const struct monitor_request *request, int file)
{
	struct monitor_reply reply;
	int link, r = channel_ask_about(counter->plan.channel, request, file, &reply, &link);

	counter->refusal = reply.error;
	if (r == 0 && link >= 0)
		VECTOR_PUSH(&counter->probes, link);
	return r == 0 && link < 0 ? -EMFILE : r;
}

static int attach_site(struct counter *counter, const struct planned_use *use, size_t site)
{
	const struct planned_file *file = &counter->plan.files.items[use->file];
	struct monitor_request request = {
		.type = REQUEST_PROBE,
		.probe = { use->tid, file->found.sites.items[site].offset,
			   (u64)counter->session << 32 | (file->first_function + site) },
	};
	int r = ask_for_link(counter, &request, file->fd);

	if (r == 0 || r == -ESRCH)
		return 0;
	return error_set(&counter->error, r, "cannot put a probe on %.200s in %.200s: %s",
			 file->found.sites.items[site].name, file->path,
			 counter->refusal.text[0] ? counter->refusal.text
			 : r == -ENOSYS		  ? "the kernel has no uprobes"
						  : strerror(-r));
}

/* The kernel removes each link with a wait of its own, so one for all the sites saves seconds. */
static bool attach_together(struct counter *counter, const struct planned_use *use)
{
	const struct planned_file *file = &counter->plan.files.items[use->file];
	struct monitor_request request = {
		.type = REQUEST_PROBES,
		.probes = { use->tid,
			    file->found.sites.count,
			    (u64)counter->session << 32 | file->first_function,
			    {} },
	};

	for (size_t site = 0; site < file->found.sites.count; site++)
		request.probes.offsets[site] = file->found.sites.items[site].offset;
	return ask_for_link(counter, &request, file->fd) == 0;
}

static int attach_use(struct counter *counter, const struct planned_use *use)
{
	int r = 0;

	if (attach_together(counter, use))
		return 0;
	for (size_t site = 0; !r && site < counter->plan.files.items[use->file].found.sites.count;
	     site++)
		r = attach_site(counter, use, site);
	return r;
}

/* Calls `visit` with a description of each site that is the code of several functions. */
static void visit_shared_sites(struct counter *counter, void *context,
			       void (*visit)(struct counter *, const char *, void *))
{
	for (size_t i = 0; i < counter->plan.files.count; i++) {
		const struct call_sites *found = &counter->plan.files.items[i].found;

		for (size_t j = 0; j < found->sites.count; j++) {
			const struct call_site *site = &found->sites.items[j];

			if (!site->other_names)
				continue;

			AUTO_FREE char *description =
				xasprintf("%.100s (also %s)", site->name, site->other_names);

			visit(counter, description, context);
		}
	}
}

static void warn_of_sharing(struct counter *counter, const char *description, UNUSED void *context)
{
	VECTOR_PUSH(&counter->warnings, xasprintf(CALLS_SHARED_WARNING, description));
}

static void attach(struct job *job)
{
	struct counter *counter = (struct counter *)job;
	struct plan *plan = &counter->plan;
	struct budget budget = { .granted = MAX_PLAN_MEMORY };
	int r = 0;

	budget_set(&budget);
	for (size_t i = 0; !r && i < counter->files.count; i++)
		r = plan_add_path(plan, counter->anchors.items[0], counter->files.items[i],
				  &counter->error);
	for (size_t i = 0;
	     !r && !counter->files.count && i < counter->anchors.count && !job_is_dropped(job); i++)
		r = plan_add_process(plan, counter->anchors.items[i], &counter->error);
	budget_set(NULL);
	if (budget.refused)
		r = error_set(
			&counter->error, -ENOMEM,
			"cannot count calls: reading the target's binaries takes over %llu MiB; sample it without --count",
			MAX_PLAN_MEMORY / MIB);
	r = r ?: plan_check(plan, &counter->error);

	for (size_t i = 0; !r && i < plan->uses.count; i++)
		r = attach_use(counter, &plan->uses.items[i]);
	for (size_t i = 0; i < plan->globs.count; i++)
		if (plan_caveat(&plan->globs.items[i]))
			VECTOR_PUSH(&counter->warnings,
				    xasprintf("--count \"%.100s\" %s", plan->globs.items[i].text,
					      plan_caveat(&plan->globs.items[i])));
	visit_shared_sites(counter, NULL, warn_of_sharing);
	for (size_t i = 0; i < plan->files.count; i++)
		closep(&plan->files.items[i].fd);
	counter->result = r;
}

/* Calls `visit` for each of the session's entries in one of the kernel's maps. */
static void visit_map(struct counter *counter, int map, void *context,
		      void (*visit)(struct counter *, const struct call_key *,
				    const struct call_count *, void *))
{
	AUTO_FREE struct call_key *keys = xcalloc(COUNTS_PER_READ, sizeof(*keys));
	AUTO_FREE struct call_count *values = xcalloc(COUNTS_PER_READ, sizeof(*values));
	u32 place = 0;

	for (int r = 0, first = true; r == 0; first = false) {
		u32 count = COUNTS_PER_READ;

		r = bpf_map_lookup_batch(map, first ? NULL : &place, &place, keys, values, &count,
					 NULL);
		for (u32 i = 0; (r == 0 || r == -ENOENT) && i < count; i++)
			if (keys[i].cookie >> 32 == counter->session)
				visit(counter, &keys[i], &values[i], context);
		if (r < 0 && r != -ENOENT)
			counter->read_error = -r;
	}
}

static void visit_counts(struct counter *counter, void *context,
			 void (*visit)(struct counter *, const struct call_key *,
				       const struct call_count *, void *))
{
	visit_map(counter, counter->counts, context, visit);
	visit_map(counter, counter->renamed_counts, context, visit);
}

static void delete_count(struct counter *counter, const struct call_key *key,
			 UNUSED const struct call_count *value, UNUSED void *context)
{
	bpf_map_delete_elem(key->interval ? counter->renamed_counts : counter->counts, key);
}

static void dispose(struct job *job)
{
	struct counter *counter = (struct counter *)job;

	for (size_t i = 0; i < counter->probes.count; i++)
		close(counter->probes.items[i]);
	visit_counts(counter, NULL, delete_count);
	for (size_t i = 0; i < counter->files.count; i++)
		free(counter->files.items[i]);
	free(counter->files.items);
	for (char *text; (text = counter_take_warning(counter));)
		free(text);
	free(counter->warnings.items);
	pool_release(&counter->exited);
	free(counter->anchors.items);
	free(counter->probes.items);
	plan_release(&counter->plan);
	pool_release(&counter->processes);
	pool_release(&counter->reported);
	free(counter);
}

static void add_anchor(struct counter *counter, u32 pid, u32 tid)
{
	struct process *process = pool_get(&counter->processes, &pid);

	if (process->anchor)
		return;
	process->anchor = tid;
	VECTOR_PUSH(&counter->anchors, tid);
}

/* The main thread of each process, as the one most likely to last; or else any that lives. */
static void choose_anchors(struct counter *counter, const struct call_handles *bpf)
{
	CLEANUP(thread_scan_release) struct thread_scan scan;

	thread_scan_run(&scan, &bpf->scan, counter->session);
	for (int any = false; any <= true; any++)
		for (const struct thread_event *thread = scan.threads;
		     thread && thread < scan.threads + scan.count; thread++)
			if (!(thread->flags & THREAD_EXITING) &&
			    (any || thread->task.tid == thread->task.pid))
				add_anchor(counter, thread->task.pid, thread->task.tid);
}

struct counter *counter_start(const struct count_request *request, const struct call_handles *bpf,
			      u32 session, struct thread_pool *thread_pool, int channel)
{
	struct counter *counter = xcalloc(1, sizeof(*counter));

	counter->job = (struct job){ .run = attach, .dispose = dispose };
	counter->thread_pool = thread_pool;
	counter->counts = bpf->counts;
	counter->renamed_counts = bpf->renamed_counts;
	counter->session = session;
	counter->state = &bpf->sessions[session % MAX_SESSIONS];
	counter->processes = POOL_KEYED(struct process, anchor);
	counter->reported = POOL_KEYED(struct reported, count);
	counter->exited = POOL_OF(u64[2]);
	counter->plan.channel = channel;
	for (size_t i = 0; i < request->globs.count; i++)
		VECTOR_PUSH(&counter->plan.globs,
			    (struct call_glob){ .text = xstrdup(request->globs.items[i]) });
	for (size_t i = 0; request->command && i < request->files.count; i++)
		VECTOR_PUSH(&counter->files, xstrdup(request->files.items[i]));
	if (request->command)
		add_anchor(counter, request->command, request->command);
	else
		choose_anchors(counter, bpf);
	thread_pool_submit(thread_pool, &counter->job);
	return counter;
}

void counter_free(struct counter *counter)
{
	if (counter)
		thread_pool_drop(counter->thread_pool, &counter->job);
}

int counter_poll(const struct counter *counter, struct error *error)
{
	if (!job_is_done(&counter->job))
		return 0;
	*error = counter->error;
	return counter->result ?: 1;
}

void counter_note_thread(struct counter *counter, const struct thread_event *thread)
{
	if (thread->type == EVENT_THREAD_FREED)
		return;

	struct process *process = pool_get(&counter->processes, &thread->task.pid);

	bool ends_alone = thread->type == EVENT_THREAD_EXIT &&
			  !(thread->flags & (THREAD_LAST | THREAD_KILLED));

	process->execs += thread->type == EVENT_THREAD_EXEC;
	if (thread->type == EVENT_THREAD_EXIT)
		pool_intern(&counter->exited, (u64[]){ thread->task.start_ns, thread->global_tid });
	process->anchor_gone |= ends_alone && thread->task.tid == process->anchor;
}

static void add_calls(const struct counter *counter, struct recorder *recorder, u32 function,
		      const struct task_id *task, u64 count)
{
	for (size_t i = 0; i < counter->plan.files.count; i++) {
		const struct planned_file *file = &counter->plan.files.items[i];
		u32 site = function - file->first_function;

		if (site < file->found.sites.count)
			recorder_add_calls(recorder, task, file->path, file->found.binary,
					   file->found.sites.items[site].name, count);
	}
}

static void warn_of_overflow(struct counter *counter)
{
	if (!counter->overflowed)
		VECTOR_PUSH(
			&counter->warnings,
			xstrdup("threads were renamed so often that some calls stand under a later name of their thread; each thread's count is exact"));
	counter->overflowed = true;
}

static void collect_count(struct counter *counter, const struct call_key *key,
			  const struct call_count *value, void *recorder)
{
	u32 id = pool_find(&counter->reported_before, key);
	struct reported before = { .first_seen_ns = clock_ns(CLOCK_MONOTONIC) };

	if (id != POOL_NONE)
		before = *(struct reported *)pool_at(&counter->reported_before, id);
	if (value->count > before.count)
		add_calls(counter, recorder, (u32)key->cookie, &value->task,
			  value->count - before.count);
	if (value->overflow > before.overflow) {
		struct task_id task = value->task;

		memcpy(task.name, value->overflow_name, sizeof(task.name));
		add_calls(counter, recorder, (u32)key->cookie, &task,
			  value->overflow - before.overflow);
		warn_of_overflow(counter);
	}

	/* An entry must not go while BPF may still add to it. */
	bool is_final = key->interval &&
			counter->collected_ns >= before.first_seen_ns + 2 * CALL_INTERVAL_NS;

	if (is_final ||
	    pool_find(&counter->exited, (u64[]){ key->start_ns, key->global_tid }) != POOL_NONE)
		delete_count(counter, key, value, NULL);
	else
		*(struct reported *)pool_get(&counter->reported, key) =
			(struct reported){ *key, value->count, value->overflow,
					   before.first_seen_ns };
}

static void record_sharing(UNUSED struct counter *counter, const char *description, void *recorder)
{
	recorder_mark_calls_shared(recorder, description);
}

void counter_collect(struct counter *counter, struct recorder *recorder)
{
	for (u32 function = 0; !counter->announced && function < counter->plan.functions;
	     function++)
		add_calls(counter, recorder, function, NULL, 0);
	if (!counter->announced)
		visit_shared_sites(counter, recorder, record_sharing);
	counter->announced = true;
	counter->collected_ns = clock_ns(CLOCK_MONOTONIC);
	counter->reported_before = counter->reported;
	counter->reported = POOL_KEYED(struct reported, count);
	visit_counts(counter, recorder, collect_count);
	pool_release(&counter->reported_before);
	pool_release(&counter->exited);
}

bool counter_check_coverage(struct counter *counter)
{
	size_t before = counter->warnings.count;
	u32 later = 0, replaced = 0, unanchored = 0;

	for (u32 i = 0; i < counter->processes.count; i++) {
		const struct process *process = pool_at(&counter->processes, i);

		later += !process->anchor;
		replaced += process->anchor && process->execs > !!counter->files.count;
		unanchored += process->anchor_gone;
	}
	if (counter->state->uncounted_calls)
		VECTOR_PUSH(
			&counter->warnings,
			xasprintf(
				"%llu calls were not counted: there is room for %d pairs of a living thread and a function",
				counter->state->uncounted_calls, MAX_CALL_COUNTS));
	if (counter->read_error)
		VECTOR_PUSH(&counter->warnings,
			    xasprintf("calls may be missing: cannot read the kernel's counts: %s",
				      strerror(counter->read_error)));
	if (later)
		VECTOR_PUSH(
			&counter->warnings,
			xasprintf(
				"calls were not counted in %u process%s that started later; count those with --pid once they run",
				later, later == 1 ? "" : "es"));
	if (replaced)
		VECTOR_PUSH(
			&counter->warnings,
			xstrdup("calls were not all counted after an exec; count the new program with --pid once it runs"));
	else if (unanchored)
		VECTOR_PUSH(
			&counter->warnings,
			xstrdup("calls were counted only until the main thread exited; from then on, --pid counts those of the others"));
	return counter->warnings.count > before;
}

char *counter_take_warning(struct counter *counter)
{
	return counter->warnings.count ? counter->warnings.items[--counter->warnings.count] : NULL;
}
