#include "cli/view/calls.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "cli/view/filter.h"
#include "cli/view/graph.h"
#include "cli/view/names.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define MAX_EMPTY_CELLS 10000000U

/* A probe is a breakpoint, then its handlers, then a step over the instruction that it replaced. */
static const char probe_functions[] = "@(asm_exc_int3|asm_exc_debug|uprobe_*|handler_chain)";
static const char probe_module[] = "[uprobes]";

void calls_warn(const struct profile *profile)
{
	if (profile_counter_sum(profile, COUNTER_CALLS_MISSED))
		log_warning("some calls were missed while recording, so the counts may be too low");
	for (u32 id = 0; id < profile->counters.count; id++) {
		const char *name = profile_string(profile, profile_counter(profile, id)->name);

		if (text_starts_with(name, COUNTER_CALLS_SHARED))
			log_warning(CALLS_SHARED_WARNING, name + strlen(COUNTER_CALLS_SHARED));
	}
}

static int divide_by_calls(struct view *view, const char *glob)
{
	const struct profile *profile = view->profile;
	const char *found = NULL;

	view->divisor = 0;
	for (u32 i = 0; i < profile->calls.count; i++) {
		const struct profile_calls *calls = pool_at(&profile->calls, i);
		const char *name =
			profile_string(profile, profile_function(profile, calls->function)->name);

		if (!function_matches(profile, calls->function, glob))
			continue;
		if (found && found != name)
			return log_error(-EINVAL,
					 "--normalize \"%s\" matches both %s and %s; name one",
					 glob, found, name);
		found = name;
		view->divisor += (double)calls->count;
	}
	if (!found)
		return log_error(
			-ENOENT,
			"cannot normalize by %s: its calls were not counted; record with \"thprofctl record --count '%s'\"",
			glob, glob);
	if (view->divisor == 0)
		return log_error(
			-EDOM,
			"cannot normalize by %s: no selected thread called it; \"thprofctl report --per-thread --sort calls\" shows the calls",
			found);
	return 0;
}

int calls_prepare(struct view *view)
{
	struct profile *profile = view->profile;
	const struct view_options *options = view->options;
	AUTO_FREE u32 *aliases = profile->calls.count ? function_aliases(profile) : NULL;

	view->counted = POOL_KEYED(struct view_counted, stack);
	for (u32 i = 0; aliases && i < profile->calls.count; i++) {
		u32 function =
			aliases[((struct profile_calls *)pool_at(&profile->calls, i))->function];
		struct view_counted *counted = pool_get(&view->counted, &function);

		counted->stack = profile_add_stack(
			profile, 0,
			profile_add_frame(profile,
					  &(struct profile_frame){ .function = function }));
	}
	if (options->keep_empty &&
	    (u64)view->counted.count * profile->threads.count > MAX_EMPTY_CELLS)
		return log_error(
			-EFBIG,
			"%u counted functions in %u threads are more than the limit of %u rows; leave out --keep-empty",
			view->counted.count, profile->threads.count, MAX_EMPTY_CELLS);
	view->divisor = options->normalize;
	return options->normalize_function ? divide_by_calls(view, options->normalize_function) : 0;
}

static int compare_groups(const void *left, const void *right)
{
	const struct view_calls *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->function, b->function);
}

static void share_out(struct view *view, const u32 *aliases)
{
	const struct profile *profile = view->profile;

	view->calls.count = 0;
	for (u32 i = 0; i < profile->calls.count; i++) {
		const struct profile_calls *calls = pool_at(&profile->calls, i);

		if (calls->count && view->threads[calls->thread].selected && !view->groups_by_set)
			VECTOR_PUSH(&view->calls,
				    (struct view_calls){ view->threads[calls->thread].group,
							 aliases[calls->function],
							 (double)calls->count });
	}
	VECTOR_SORT(&view->calls, compare_groups);
	for (size_t i = 0; i < view->calls.count; i++) {
		struct view_group *group = &view->groups.items[view->calls.items[i].group];

		if (!group->call_count++)
			group->calls = &view->calls.items[i];
	}
}

/* The marks are the number of the latest group that had a stack or a function, from 1 on. */
struct lister {
	const struct view *view;
	const u32 *aliases;
	u32 *stack_marks, *function_marks;
	VECTOR(struct view_cell) cells;
};

static void list_function(struct lister *lister, u32 function, u32 mark)
{
	const struct pool *counted = &lister->view->counted;
	const struct view_counted *entry = pool_at(counted, pool_find(counted, &function));

	if (lister->function_marks[function] != mark)
		VECTOR_PUSH(&lister->cells, (struct view_cell){ .stack = entry->stack });
	lister->function_marks[function] = mark;
}

static void list_group(struct lister *lister, const struct view_group *group, u32 mark)
{
	const struct view *view = lister->view;

	for (size_t i = 0; i < group->cell_count; i++) {
		VECTOR_PUSH(&lister->cells, group->cells[i]);
		for (u32 id = group->cells[i].stack; id && lister->stack_marks[id] != mark;
		     id = profile_stack(view->profile, id)->parent) {
			lister->stack_marks[id] = mark;
			lister->function_marks[lister->aliases[stack_function(view->profile, id)]] =
				mark;
		}
	}
	for (size_t i = 0; i < group->call_count; i++)
		list_function(lister, group->calls[i].function, mark);
	for (u32 i = 0; view->options->keep_empty && i < view->counted.count; i++)
		list_function(lister, ((struct view_counted *)pool_at(&view->counted, i))->function,
			      mark);
}

static void list_unsampled(struct view *view, const u32 *aliases)
{
	struct lister lister = {
		.view = view,
		.aliases = aliases,
		.stack_marks = xcalloc(view->profile->stacks.count, sizeof(u32)),
		.function_marks = xcalloc(view->profile->functions.count, sizeof(u32)),
	};

	for (u32 i = 0; i < view->groups.count; i++) {
		size_t before = lister.cells.count;

		list_group(&lister, &view->groups.items[i], i + 1);
		view->groups.items[i].cell_count = lister.cells.count - before;
	}
	free(view->cells);
	view->cells = lister.cells.items ?: xcalloc(1, sizeof(*view->cells));
	for (size_t i = 0, at = 0; i < view->groups.count; i++) {
		view->groups.items[i].cells = view->cells + at;
		at += view->groups.items[i].cell_count;
	}
	free(lister.stack_marks);
	free(lister.function_marks);
}

void calls_distribute(struct view *view)
{
	const struct view_options *options = view->options;

	if (!view->counted.count)
		return;

	AUTO_FREE u32 *aliases = function_aliases(view->profile);

	share_out(view, aliases);
	/* Without a stack, nothing says whether a call would pass --focus. */
	if ((options->lists_calls || options->keep_empty) && !options->focus.count)
		list_unsampled(view, aliases);
}

bool function_serves_probe(const struct profile *profile, u32 id)
{
	const struct profile_function *function = profile_function(profile, id);

	if (function->kind != FUNCTION_KERNEL)
		return strcmp(module_name(profile, id), probe_module) == 0;
	return fnmatch(probe_functions, profile_string(profile, function->name), FNM_EXTMATCH) == 0;
}

bool *calls_find_probes(const struct profile *profile)
{
	if (!profile->calls.count)
		return NULL;

	AUTO_FREE bool *functions = xcalloc(profile->functions.count, sizeof(bool));
	AUTO_FREE bool *stacks = xcalloc(profile->stacks.count, sizeof(bool));
	bool *samples = xcalloc(profile->samples.count, sizeof(bool));

	for (u32 id = 1; id < profile->functions.count; id++)
		functions[id] = function_serves_probe(profile, id);
	for (u32 id = 1; id < profile->stacks.count; id++)
		stacks[id] = stacks[profile_stack(profile, id)->parent] ||
			     functions[stack_function(profile, id)];
	for (size_t i = 0; i < profile->samples.count; i++)
		samples[i] = stacks[profile->samples.items[i].stack];
	return samples;
}
