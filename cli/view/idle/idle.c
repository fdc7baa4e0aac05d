#include "cli/view/idle/idle.h"

#include <errno.h>
#include <fnmatch.h>

#include "cli/view/idle/work_branches.h"
#include "cli/view/names.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* A thread that runs for this share of its time sets the pace of those that it feeds. */
#define SATURATED 0.9

/* So many ended waits at one place are a rhythm, and not a start or a join. */
#define RECURRING 3

/* While judging: its reason and its names do not settle it. */
#define UNDECIDED (JUDGED_UNKNOWN + 1)

/* Processes that run PHP only for a request. */
static const char php_servers[] = "@(php*-fpm*|php-cgi*|lsphp*|apache2|httpd*)";

struct judge {
	const struct timelines *timelines;
	const struct profile *profile;
	struct judgements result;
	u8 *hints; /* by function: enum name_hint + 1, or 0 */
	u8 *ended; /* by path: how many waits there were ended by a thread, up to RECURRING */
};

static enum name_hint hint_of(struct judge *judge, u32 function)
{
	if (!judge->hints[function])
		judge->hints[function] = name_hint(judge->profile, function) + 1;
	return judge->hints[function] - 1;
}

/* A thread's first function is named for its role: "lock_holder" does not wait for a lock. */
static struct site find_site(struct judge *judge, u32 id)
{
	struct site site = { .is_known = true };
	struct hint_search search = {};

	for (; id; id = call_path(judge->timelines, id)->parent) {
		const struct call_path *path = call_path(judge->timelines, id);
		enum name_hint hint = hint_of(judge, path->function);
		bool is_first = path->own == id && !call_path(judge->timelines, path->parent)->own;
		const struct profile_function *function =
			profile_function(judge->profile, path->function);
		u32 flags = profile_module(judge->profile, function->module)->flags;

		if (!site.script && kind_is_script(function->kind))
			site.script = function->kind;
		site.is_in_node |= flags & MODULE_OWN_THREADS ||
				   text_starts_with(profile_string(judge->profile, function->name),
						    "uv_cond_");
		site.is_opaque |=
			hint_search_is_near(&search) && !search.hint &&
			(flags & MODULE_NO_PERF_MAP ||
			 function_is_marker(judge->profile, path->function, MARKER_TRUNCATED));
		/* An interpreter takes locks of its own for a queue or an event. */
		if (flags & MODULE_INTERPRETER)
			continue;
		if (hint_search_add(&search, is_first && hint != HINT_IDLE ? HINT_LOOP : hint,
				    path->own == id))
			site = (struct site){ id,   search.hint, site.script, site.is_in_node,
					      true, false };
	}
	return site;
}

static enum name_hint site_hint(struct judge *judge, const struct profile_sample *sample)
{
	u32 path = judge->timelines->stack_paths[sample->stack];

	if (!judge->result.sites[path].is_known)
		judge->result.sites[path] = find_site(judge, path);
	return judge->result.sites[path].hint;
}

/* Some threads wait for work only in native code, so that any script on their stacks is work. */
static bool is_called_for_work(const struct judge *judge, const struct profile_sample *sample)
{
	const struct profile_thread *thread = profile_thread(judge->profile, sample->thread);
	enum function_kind script =
		judge->result.sites[judge->timelines->stack_paths[sample->stack]].script;

	if (script == FUNCTION_PHP)
		return fnmatch(php_servers, profile_string(judge->profile, thread->process),
			       FNM_EXTMATCH) == 0;
	/* It blocks the event loop. A worker thread may wait for its tasks in Atomics.wait(). */
	return script == FUNCTION_JAVASCRIPT && thread->tid == thread->pid;
}

/* What the state, the reason and the names settle by themselves. */
static u8 judge_alone(struct judge *judge, const struct profile_sample *sample)
{
	const u32 *values = profile_attributes(judge->profile, sample->attributes)->values;
	enum wait_reason reason = values[ATTR_REASON];

	if (values[ATTR_STATE] != STATE_BLOCKED)
		return values[ATTR_STATE] == STATE_UNKNOWN ? JUDGED_UNKNOWN : JUDGED_WORKING;

	enum name_hint hint = site_hint(judge, sample);

	if (reason == WAIT_UNKNOWN)
		return JUDGED_UNKNOWN;
	if (wait_is_never_for_work(judge->profile, sample) || values[ATTR_STUCK])
		return JUDGED_WORKING;
	if (values[ATTR_DIRECTION] == DIRECTION_ACCEPT ||
	    values[ATTR_DIRECTION] == DIRECTION_REQUEST)
		return JUDGED_IDLE;
	if (is_called_for_work(judge, sample))
		return JUDGED_WORKING;
	if (hint == HINT_IDLE)
		return JUDGED_IDLE;
	if (values[ATTR_DIRECTION] == DIRECTION_REPLY && hint != HINT_FETCH)
		return JUDGED_WORKING;
	if (hint == HINT_LOCK || hint == HINT_SERVER || (hint == HINT_PUT && reason != WAIT_SLEEP))
		return JUDGED_WORKING;
	/* A runtime may park a thread in one way for a queue and for a lock. */
	if (reason == WAIT_CONDITION && real_thread(judge->timelines, values[ATTR_WAKER]) &&
	    judge->result.sites[judge->timelines->stack_paths[sample->stack]].is_opaque)
		return JUDGED_DOUBTFUL;
	return UNDECIDED;
}

/* One that was started only during the wait has not set its pace. */
static bool is_saturated(const struct timelines *timelines, u32 thread,
			 const struct profile_sample *wait)
{
	const struct timeline *timeline = &timelines->threads[thread];

	return timeline->running_ns && timeline->from_ns <= wait->time_ns - wait->ns / 2 &&
	       (double)(timeline->running_ns + timeline->runnable_ns) >=
		       SATURATED * (double)(timeline->until_ns - timeline->from_ns);
}

static bool is_in_work(struct judge *judge, const struct work_branches *branches,
		       const struct profile_sample *sample)
{
	const struct timelines *timelines = judge->timelines;
	enum wait_reason reason = sample_get(judge->profile, sample, ATTR_REASON);
	u32 waker = sample_get(judge->profile, sample, ATTR_WAKER);
	enum name_hint hint = site_hint(judge, sample);
	u32 path = timelines->stack_paths[sample->stack];
	const struct site *site = &judge->result.sites[path];
	bool recurs = judge->ended[path] == RECURRING;

	if (work_branches_hold(branches, sample))
		return true;
	if (hint == HINT_WORK && waker &&
	    (reason == WAIT_SLEEP || reason == WAIT_CONDITION || reason == WAIT_CHILD))
		return true;
	if (hint == HINT_BARRIER)
		return recurs;
	/* The helpers of a busy event loop get odd jobs from it, and are no stage of a pipeline. */
	if (site->is_in_node && !site->script)
		return false;
	return recurs &&
	       (reason == WAIT_PIPE || (reason == WAIT_CONDITION && hint != HINT_FETCH)) &&
	       is_saturated(timelines, real_thread(timelines, waker), sample);
}

/* The last of the program's functions on a path that is no mere wrapper of a wait. */
static u32 caller_of_wait(const struct judge *judge, u32 path)
{
	const struct site *site = &judge->result.sites[path];

	if (site->hint == HINT_LOCK || site->hint == HINT_FETCH)
		path = call_path(judge->timelines, site->named)->parent;
	return call_path(judge->timelines, path)->own;
}

/*
 * Some pools let one thread wait for work while it holds a lock, and the others for that lock:
 * an accept mutex, or Rust's Mutex<Receiver>. Both waits are then in the same function.
 */
static bool waits_for_its_turn(const struct judge *judge, const struct profile_sample *sample)
{
	const struct timelines *timelines = judge->timelines;
	const u32 *values = profile_attributes(judge->profile, sample->attributes)->values;
	u32 holder = real_thread(timelines, values[ATTR_HOLDER] ?: values[ATTR_WAKER]);
	u32 at = time_index_find(&timelines->waits, holder, sample->time_ns - sample->ns / 8);

	/* The holder's wait ended just before it let go. */
	for (int i = 0; holder && i < 2; i++, at--) {
		if (at < timelines->waits.first[holder] || at >= timelines->waits.first[holder + 1])
			continue;

		u32 number = timelines->waits.entries.items[at].sample;
		const struct profile_sample *wait = &judge->profile->samples.items[number];
		u32 path = timelines->stack_paths[wait->stack];

		if (judge->result.of_samples[number] == JUDGED_IDLE &&
		    judge->result.sites[path].hint == HINT_FETCH &&
		    sample_start(wait) < sample->time_ns && wait->time_ns > sample_start(sample) &&
		    caller_of_wait(judge, path) ==
			    caller_of_wait(judge, timelines->stack_paths[sample->stack]))
			return true;
	}
	return false;
}

static bool is_lock_wait(const struct profile *profile, const struct profile_sample *sample)
{
	return sample_get(profile, sample, ATTR_REASON) == WAIT_LOCK &&
	       sample_state(profile, sample) == STATE_BLOCKED;
}

/* A place counts as a queue for work if most of the time there is spent behind an idle holder. */
static void excuse_turns(struct judge *judge)
{
	const struct profile *profile = judge->profile;
	const u32 *paths = judge->timelines->stack_paths;
	AUTO_FREE double *balance = xcalloc(judge->timelines->paths.count, sizeof(double));

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (is_lock_wait(profile, sample))
			balance[paths[sample->stack]] +=
				(double)sample->ns * (waits_for_its_turn(judge, sample) ? 1 : -1);
	}
	for (size_t i = 0; i < profile->samples.count; i++)
		if (is_lock_wait(profile, &profile->samples.items[i]) &&
		    balance[paths[profile->samples.items[i].stack]] > 0)
			judge->result.of_samples[i] = JUDGED_IDLE;
}

struct judgements judge_waits(const struct timelines *timelines)
{
	const struct profile *profile = timelines->profile;
	AUTO_FREE u8 *hints = xcalloc(profile->functions.count, 1);
	AUTO_FREE u8 *ended = xcalloc(timelines->paths.count, 1);
	u8 *verdicts = xcalloc(profile->samples.count, 1);
	struct judge judge = {
		.timelines = timelines,
		.profile = profile,
		.result = { verdicts, xcalloc(timelines->paths.count, sizeof(struct site)) },
		.hints = hints,
		.ended = ended,
	};

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		u8 *count = &ended[timelines->stack_paths[sample->stack]];

		verdicts[i] = judge_alone(&judge, sample);
		*count += *count < RECURRING &&
			  real_thread(timelines, sample_get(profile, sample, ATTR_WAKER));
	}

	CLEANUP(work_branches_freep)
	struct work_branches *branches = work_branches_find(timelines, &judge.result);

	for (size_t i = 0; i < profile->samples.count; i++)
		if (verdicts[i] == UNDECIDED)
			verdicts[i] = is_in_work(&judge, branches, &profile->samples.items[i])
					      ? JUDGED_WORKING
					      : JUDGED_IDLE;
	excuse_turns(&judge);
	return judge.result;
}

void judgements_release(struct judgements *judgements)
{
	free(judgements->of_samples);
	free(judgements->sites);
}

void drop_idle_waits(struct view *view)
{
	struct profile *profile = view->profile;
	CLEANUP(timelines_freep) struct timelines *timelines = timelines_new(view);
	CLEANUP(judgements_release) struct judgements judgements = judge_waits(timelines);
	size_t kept = 0;

	for (size_t i = 0; i < profile->samples.count; i++)
		if (judgements.of_samples[i] != JUDGED_IDLE)
			profile->samples.items[kept++] = profile->samples.items[i];
	profile->samples.count = kept;
}

bool has_timed_waits(const struct profile *profile)
{
	for (size_t i = 0; i < profile->samples.count; i++)
		if (!profile->samples.items[i].time_ns)
			return false;
	return profile_is_wall(profile);
}

int require_timed_waits(const struct view *view, const char *needed_by)
{
	const struct profile *profile = view->profile;

	if (!profile_is_wall(profile))
		return log_error(-ENODATA, "%s needs waits, and %s", needed_by,
				 view_lack_of_waits(view));
	if (!has_timed_waits(profile))
		return log_error(
			-ENODATA,
			"%s needs to know when each wait was, and the input does not say; give it the recording itself",
			needed_by);
	return 0;
}
