#include "cli/view/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "cli/view/calls.h"
#include "cli/view/merge.h"
#include "cli/view/names.h"
#include "lib/base/log.h"
#include "lib/profile/references.h"

/* A name such as "operator[]" or "[lost]" also matches itself. */
static bool glob_matches(const char *glob, const char *name)
{
	return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

/* From folded text, the name of a Python function still ends in its file: "run (orders.py)". */
static bool name_matches(const struct profile_function *function, const char *name,
			 const char *glob)
{
	const char *file =
		kind_is_script(function->kind) && !function->file ? strstr(name, " (") : NULL;
	AUTO_FREE char *cut = file ? allocated(strndup(name, file - name)) : NULL;

	return glob_matches(glob, cut ?: name);
}

bool function_matches(const struct profile *profile, u32 id, const char *glob)
{
	const struct profile_function *function = profile_function(profile, id);
	AUTO_FREE char *label = function_label(profile, id);
	AUTO_FREE char *plain_label =
		function_plain_label(profile, id, profile_string(profile, function->name));
	AUTO_FREE char *bare_label = function_bare_label(profile, id);
	AUTO_FREE char *bare_name = function_bare_name(profile, id);

	return glob_matches(glob, label) || glob_matches(glob, plain_label) ||
	       glob_matches(glob, bare_label) ||
	       name_matches(function, profile_string(profile, function->name), glob) ||
	       name_matches(function, bare_name, glob);
}

bool function_matches_any(const struct profile *profile, u32 function, const glob_list *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		if (function_matches(profile, function, globs->items[i]))
			return true;
	return false;
}

static bool passes_globs(const glob_list *globs, const char *name)
{
	for (size_t i = 0; i < globs->count; i++)
		if (glob_matches(globs->items[i], name))
			return true;
	return !globs->count;
}

/* Servers write brackets into their titles, as in "[local]", so those are no classes here. */
static bool title_matches(const char *glob, const char *title)
{
	AUTO_FREE char *escaped = xcalloc(2 * strlen(glob) + 1, 1);
	char *end = escaped;

	for (const char *at = glob; *at; at++) {
		if (*at == '[')
			*end++ = '\\';
		else if (*at == '\\' && at[1])
			*end++ = *at++;
		*end++ = *at;
	}
	return strcmp(glob, title) == 0 || fnmatch(escaped, title, 0) == 0;
}

static bool title_passes(const glob_list *globs, const char *title)
{
	for (size_t i = 0; i < globs->count; i++)
		if (title_matches(globs->items[i], title))
			return true;
	return !globs->count;
}

static bool passes_ids(const id_list *ids, u32 id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->items[i] == id)
			return true;
	return !ids->count;
}

bool thread_passes(const struct view_options *options, const struct profile *profile, u32 id)
{
	const struct profile_thread *thread = profile_thread(profile, id);

	if (!thread->tid && thread->start_ns == MERGED_THREAD_SELECTED)
		return true;

	const char *title = profile_string(profile, thread->title);

	return passes_ids(&options->pids, thread->pid) && passes_ids(&options->tids, thread->tid) &&
	       (passes_globs(&options->threads, profile_string(profile, thread->name)) ||
		(title[0] && title_passes(&options->threads, title))) &&
	       title_passes(&options->titles, title) &&
	       container_has_thread(&options->history.container, profile, thread);
}

static int explain_no_thread(const struct view *view)
{
	const struct profile *profile = view->profile;
	const id_list *pids = &view->options->pids;

	for (u32 id = 1; id < profile->threads.count && pids->count; id++) {
		const struct profile_thread *thread = profile_thread(profile, id);

		if (thread->tid != thread->pid && passes_ids(pids, thread->tid))
			return log_error(-ESRCH,
					 "%u is a thread of process %u; select it with --tid",
					 thread->tid, thread->pid);
	}
	if (view->options->titles.count)
		return log_error(
			-ESRCH,
			"no title matches --title and the other filters; a glob must match all of one, as '*worker*' does, and \"thprofctl threads --by process\" lists them");
	if (profile->threads.count == 1)
		return log_error(
			-ESRCH,
			"the input names no threads, so --pid, --tid and --thread match nothing; --focus selects by frame");
	return log_error(
		-ESRCH,
		"no thread matches --pid, --tid and --thread as given; \"thprofctl threads\" lists the threads");
}

/* For each profile_thread whether it is there only as a waker or the like, to be freed. */
static u32 *find_mere_wakers(const struct profile *profile)
{
	u32 *mere = xcalloc(profile->threads.count, sizeof(u32));

	attributes_mark(profile, ATTRIBUTE_THREAD, mere);
	/* Merged samples no longer name their holders. But a recorded thread has its usage. */
	for (u32 id = 1;
	     profile_is_wall(profile) && profile->usage.count && id < profile->threads.count; id++)
		mere[id] = true;
	for (size_t i = 0; i < profile->samples.count; i++)
		mere[profile->samples.items[i].thread] = false;
	for (size_t i = 0; i < profile->usage.count; i++)
		mere[profile->usage.items[i].thread] = false;
	for (u32 i = 0; i < profile->calls.count; i++)
		mere[((struct profile_calls *)pool_at(&profile->calls, i))->thread] = false;
	return mere;
}

/* That a function was counted stays known, whoever called it. */
static void keep_selected_calls(struct view *view)
{
	AUTO_POOL struct pool all = view->profile->calls;

	view->profile->calls = POOL_KEYED(struct profile_calls, count);
	for (u32 i = 0; i < all.count; i++) {
		const struct profile_calls *calls = pool_at(&all, i);

		profile_add_calls(view->profile, 0, calls->function, 0);
		if (calls->thread && view->threads[calls->thread].selected)
			profile_add_calls(view->profile, calls->thread, calls->function,
					  calls->count);
	}
}

/* A thread's running time, and the part of it under the names that are selected. */
struct name_share {
	double all_ns, selected_ns;
	u32 selected; /* one of its entries, or 0 */
};

static struct name_share *find_name_shares(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct name_share *shares = xcalloc(profile->threads.count, sizeof(*shares));

	for (u32 id = 1; id < profile->threads.count; id++)
		if (view->threads[id].selected)
			shares[view->threads[id].latest].selected = id;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		const struct view_thread *thread = &view->threads[sample->thread];
		double ns = sample_state(profile, sample) == STATE_RUNNING ? (double)sample->ns : 0;

		shares[thread->latest].all_ns += ns;
		shares[thread->latest].selected_ns += thread->selected ? ns : 0;
	}
	return shares;
}

static u64 part_of(u64 figure, double share)
{
	return share < 1 ? (u64)(share * (double)figure + 0.5) : figure;
}

/*
 * The kernel accounts by thread, and a usage entry has the name of the moment when it was read. So
 * where only some of a thread's names are selected, its usage is shared out by the samples.
 */
static void keep_selected_usage(struct view *view)
{
	AUTO_FREE struct name_share *shares = find_name_shares(view);
	struct profile *profile = view->profile;
	size_t kept = 0;

	for (size_t i = 0; i < profile->usage.count; i++) {
		struct profile_usage usage = profile->usage.items[i];
		const struct view_thread *thread = &view->threads[usage.thread];
		const struct name_share *names = &shares[thread->latest];

		if (names->selected && names->all_ns > 0) {
			double share = names->selected_ns / names->all_ns;

			usage.thread = thread->selected ? usage.thread : names->selected;
			usage.cpu_ns = part_of(usage.cpu_ns, share);
			usage.runqueue_ns = part_of(usage.runqueue_ns, share);
			usage.voluntary_switches = part_of(usage.voluntary_switches, share);
			usage.involuntary_switches = part_of(usage.involuntary_switches, share);
		}
		if (view->threads[usage.thread].selected)
			profile->usage.items[kept++] = usage;
	}
	profile->usage.count = kept;
}

int filter_threads(struct view *view)
{
	const struct view_options *options = view->options;
	struct profile *profile = view->profile;
	bool all = !options->pids.count && !options->tids.count && !options->threads.count &&
		   !options->titles.count && !options->history.container.text[0];
	AUTO_FREE u32 *mere_wakers = find_mere_wakers(profile);
	bool any = all;
	size_t kept = 0;

	view->threads[0].selected = all;
	for (u32 id = 1; id < profile->threads.count; id++) {
		view->threads[id].selected =
			!mere_wakers[id] && thread_passes(options, profile, id);
		any |= view->threads[id].selected;
		if (view->threads[id].is_outside) {
			view->threads[id].selected = false;
			any |= thread_passes(options, profile, id);
		}
	}
	if (!any)
		return explain_no_thread(view);
	keep_selected_usage(view);

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (view->threads[sample->thread].selected &&
		    (sample->count > 0 || sample->ns || options->keep_empty))
			profile->samples.items[kept++] = *sample;
	}
	profile->samples.count = kept;
	keep_selected_calls(view);
	return 0;
}

/* For each stack whether it has a function that matches, to be freed. */
static bool *find_matching(const struct profile *profile, const glob_list *globs)
{
	AUTO_FREE bool *matches = xcalloc(profile->functions.count, sizeof(bool));
	bool *found = xcalloc(profile->stacks.count, sizeof(bool));

	for (u32 id = 1; id < profile->functions.count; id++)
		matches[id] = function_matches_any(profile, id, globs);
	for (u32 id = 1; id < profile->stacks.count; id++)
		found[id] = found[profile_stack(profile, id)->parent] ||
			    matches[stack_function(profile, id)];
	return found;
}

static bool attributes_pass(const struct profile *profile, const struct view_options *options,
			    const struct attribute_set *set)
{
	u32 state = set->values[ATTR_STATE], reason = set->values[ATTR_REASON];
	bool has_reason = state == STATE_BLOCKED || reason;

	/* Folded text gets its states only when it has been read. */
	return (!profile_is_wall(profile) || state_selected(options, state)) &&
	       (!options->reasons || (has_reason && options->reasons >> reason & 1)) &&
	       passes_ids(&options->cpus, set->values[ATTR_CPU] - 1);
}

static bool *find_passing(const struct profile *profile, const struct view_options *options,
			  bool by_thread, bool by_stack)
{
	AUTO_FREE bool *focused =
		by_stack && options->focus.count ? find_matching(profile, &options->focus) : NULL;
	AUTO_FREE bool *excluded = by_stack && options->exclude.count
					   ? find_matching(profile, &options->exclude)
					   : NULL;
	AUTO_FREE bool *threads = xcalloc(profile->threads.count, sizeof(bool));
	bool *passes = xcalloc(profile->samples.count, sizeof(bool));

	for (u32 id = 0; id < profile->threads.count; id++)
		threads[id] = !by_thread || thread_passes(options, profile, id);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		passes[i] = threads[sample->thread] && (!focused || focused[sample->stack]) &&
			    (!excluded || !excluded[sample->stack]) &&
			    attributes_pass(profile, options,
					    profile_attributes(profile, sample->attributes));
	}
	return passes;
}

bool *samples_may_pass(const struct profile *profile, const struct view_options *options)
{
	/* A glob can match frames that --lines has yet to add. */
	return find_passing(profile, options, true, !options->lines);
}

bool *samples_passing(const struct profile *profile, const struct view_options *options)
{
	return find_passing(profile, options, true, true);
}

void samples_keep(struct profile *profile, const bool *wanted)
{
	size_t kept = 0;

	for (size_t i = 0; i < profile->samples.count; i++)
		if (wanted[i])
			profile->samples.items[kept++] = profile->samples.items[i];
	profile->samples.count = kept;
}

static bool has_cgroups(const struct profile *profile)
{
	for (u32 id = 1; id < profile->threads.count; id++)
		if (profile_thread(profile, id)->cgroup)
			return true;
	return false;
}

static int check_threads(const struct profile *profile, const struct view_options *options)
{
	const struct container_prefix *container = &options->history.container;
	bool by_unit = options->has_grouping && options->grouping == GROUP_UNIT;

	if (needs_titles(options) && !profile_has_titles(profile))
		return log_error(
			-ENODATA,
			"the input has no titles; record them with \"thprofctl record --titles\"");
	if ((by_unit || container->text[0]) && profile->samples.count && !options->quiet &&
	    !has_cgroups(profile))
		return log_error(
			-ENODATA,
			"%s needs cgroups, which the input lacks: it is from an older thprofd, or no recording",
			by_unit ? "--by unit" : "--container");
	return container_check_profile(container, profile, "the input");
}

int filter_check(const struct view *view)
{
	const struct view_options *options = view->options;
	const struct profile *profile = view->profile;

	if (!profile_is_wall(profile) &&
	    (options->history.wall || options->reasons || options->states & ~(1U << STATE_RUNNING)))
		return log_error(-ENODATA, "%s", view_lack_of_waits(view));
	/* "outliers" selects the running state by itself. */
	if (profile_is_memory(profile) && options->states && !options->count_stacks)
		return log_error(-ENODATA, "%s", view_lack_of_waits(view));
	if (profile_is_memory(profile) && options->unit == UNIT_NS)
		return log_error(
			-ENODATA,
			"the input measures bytes of memory, and not time; use --unit bytes");
	if (!profile_is_memory(profile) && options->unit == UNIT_BYTES)
		return log_error(
			-ENODATA,
			"--unit bytes needs a recording of memory; make one with \"thprofctl record --memory\"");
	if (options->reasons && !profile->start_ns)
		return log_error(
			-ENODATA,
			"--reason needs a recording: folded text does not say what a wait was for");
	if (needs_cpus(options) && profile->samples.count &&
	    !(attributes_in_use(profile) & ATTRIBUTE_BIT(ATTR_CPU)))
		return log_error(
			-ENODATA,
			"the input has no sample of a running thread that says on which CPU it was taken");
	return check_threads(profile, options);
}

typedef bool function_test(const struct profile *profile, const struct profile_function *function);

static bool is_kernel(UNUSED const struct profile *profile, const struct profile_function *function)
{
	return function->kind == FUNCTION_KERNEL;
}

static bool is_script(UNUSED const struct profile *profile, const struct profile_function *function)
{
	return kind_is_script(function->kind);
}

/* A static interpreter's entry point stays, so that a whole stack begins like any other. */
static bool is_interpreter(const struct profile *profile, const struct profile_function *function)
{
	return profile_module(profile, function->module)->flags & MODULE_INTERPRETER &&
	       strcmp(profile_string(profile, function->name), "_start") != 0;
}

/* Takes the frames that pass `drops` out of the stacks that have a frame which passes `marks`. */
static void drop_frames(struct profile *profile, function_test *drops, function_test *marks)
{
	u32 count = profile->stacks.count;
	AUTO_FREE u32 *shortened = xcalloc(count, sizeof(u32));
	AUTO_FREE bool *marked = xcalloc(count, sizeof(bool));

	for (u32 id = 1; id < count; id++) {
		struct profile_stack stack = *profile_stack(profile, id);
		const struct profile_function *function =
			profile_function(profile, stack_function(profile, id));

		marked[id] = marked[stack.parent] || marks(profile, function);
		if (drops(profile, function))
			shortened[id] = shortened[stack.parent];
		else if (shortened[stack.parent] == stack.parent)
			shortened[id] = id;
		else
			shortened[id] =
				profile_add_stack(profile, shortened[stack.parent], stack.frame);
	}
	for (u32 id = 1; id < count; id++)
		if (!marked[id])
			shortened[id] = id;
	samples_replace_stacks(profile, shortened);
}

static bool has_interpreter(const struct profile *profile)
{
	for (u32 id = 1; id < profile->modules.count; id++)
		if (profile_module(profile, id)->flags & MODULE_INTERPRETER)
			return true;
	return false;
}

bool function_is_hidden(const struct profile *profile, const struct view_options *options, u32 id,
			bool has_script)
{
	const struct profile_function *function = profile_function(profile, id);

	return (options->user_only && is_kernel(profile, function)) ||
	       (has_script && !options->interpreter && is_interpreter(profile, function));
}

void hide_frames(struct view *view)
{
	if (view->options->user_only)
		drop_frames(view->profile, is_kernel, is_kernel);
	if (!view->options->interpreter && has_interpreter(view->profile))
		drop_frames(view->profile, is_interpreter, is_script);
}

void filter_samples(struct view *view)
{
	if (filters_samples(view->options)) {
		AUTO_FREE bool *passes = find_passing(view->profile, view->options, false, true);

		samples_keep(view->profile, passes);
	}
	/* Probes are known by their kernel frames. */
	view->in_probe = calls_find_probes(view->profile);
	hide_frames(view);
}
