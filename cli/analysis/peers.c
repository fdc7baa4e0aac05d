#include "cli/analysis/peers.h"

#include <fnmatch.h>

#include "cli/view/groups.h"
#include "cli/view/library.h"
#include "cli/view/names.h"
#include "lib/base/text.h"

/* A stack whose walk stopped early shows no start routine. */
#define NO_ROUTINE POOL_NONE

/* Stripped libraries have no names for these frames, and folded text has no modules. */
static const char runtime_modules[] =
	"@(libc.so*|libc-*.so|libpthread*|ld-*|libstdc++*|libc++*|lib[at]san*)";
static const char runtime_functions[] =
	"@(*(_)clone?(3)|__GI___clone?(3)|start_thread|thread_start|start|_start|__libc_start_*|"
	"libc_start_main*|execute_native_thread_routine|ret_from_fork*|kthread|runtime.goexit*|"
	"g_thread_proxy|pfs_spawn_thread|thread_proxy|QThreadPrivate::start|uv__thread_start)";

static bool starts_threads(const struct profile *profile, u32 function)
{
	const char *name = profile_string(profile, profile_function(profile, function)->name);

	return function_is_library(profile, function) ||
	       fnmatch(runtime_functions, name, FNM_EXTMATCH) == 0 ||
	       fnmatch(runtime_modules, module_name(profile, function), FNM_EXTMATCH) == 0;
}

static u32 *routines_of_stacks(const struct profile *profile, const u32 *aliases)
{
	u32 *routines = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 function = stack_function(profile, id);

		routines[id] = routines[profile_stack(profile, id)->parent];
		if (routines[id])
			continue;
		if (profile_function(profile, function)->kind == FUNCTION_MARKER)
			routines[id] = NO_ROUTINE;
		else if (!starts_threads(profile, function))
			routines[id] = aliases[function];
	}
	return routines;
}

static u32 *find_start_routines(const struct view *view, const u32 *aliases)
{
	AUTO_FREE u32 *of_stacks = routines_of_stacks(view->profile, aliases);
	AUTO_FREE double *votes = xcalloc(view->profile->functions.count, sizeof(*votes));
	u32 *routines = xcalloc(view->groups.count, sizeof(u32));

	for (size_t i = 0; i < view->groups.count; i++) {
		const struct view_group *group = &view->groups.items[i];

		for (size_t j = 0; j < group->cell_count; j++) {
			u32 routine = of_stacks[group->cells[j].stack];

			if (!routine || routine == NO_ROUTINE)
				continue;
			votes[routine] += group->cells[j].weight.count;
			if (votes[routine] > votes[routines[i]])
				routines[i] = routine;
		}
		for (size_t j = 0; j < group->cell_count; j++)
			if (of_stacks[group->cells[j].stack] != NO_ROUTINE)
				votes[of_stacks[group->cells[j].stack]] = 0;
	}
	return routines;
}

struct pool_size {
	struct job_key key;
	u32 threads;
};

/* A virtual machine starts all its threads in one routine, whatever they are to do. */
static bool tells_no_job(const struct profile *profile, u32 routine)
{
	return !routine || text_starts_with(module_name(profile, routine), "libjvm");
}

struct job_key *find_jobs(const struct view *view, const u32 *aliases)
{
	struct profile *profile = view->profile;
	AUTO_FREE u32 *routines = find_start_routines(view, aliases);
	AUTO_POOL struct pool pools = POOL_KEYED(struct pool_size, threads);
	AUTO_POOL struct pool largest = { .key_size = offsetof(struct job_key, pool),
					  .item_size = sizeof(struct pool_size) };
	struct job_key *jobs = xcalloc(view->groups.count, sizeof(*jobs));

	for (size_t i = 0; i < view->groups.count; i++) {
		const struct profile_thread *thread =
			profile_thread(profile, view->groups.items[i].thread);
		AUTO_FREE char *name = pool_name(profile_string(profile, thread->name));

		/* Where the routine says nothing, a name that the program has given decides. */
		bool goes_by_name =
			tells_no_job(profile, routines[i]) && thread->name != thread->process;

		jobs[i] = (struct job_key){ goes_by_name || routines[i], thread->process,
					    goes_by_name ? 0 : routines[i],
					    profile_add_string(profile, name) };

		struct pool_size *pool = pool_get(&pools, &jobs[i]),
				 *most = pool_get(&largest, &jobs[i]);

		if (++pool->threads > most->threads)
			*most = *pool;
	}
	for (size_t i = 0; i < view->groups.count; i++)
		if (((struct pool_size *)pool_get(&pools, &jobs[i]))->threads == 1 &&
		    !tells_no_job(profile, jobs[i].routine))
			jobs[i] = ((struct pool_size *)pool_get(&largest, &jobs[i]))->key;
	return jobs;
}
