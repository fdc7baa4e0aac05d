#include "cli/record/hottest.h"

#include <string.h>

#include "cli/view/filter.h"
#include "cli/view/library.h"
#include "cli/view/names.h"
#include "cli/view/waits.h"

#define MAX_PAIRS 131072
#define MAX_NAME_BYTES (8U << 20)

struct function_time {
	u64 tid, start_ns, function;
	double ns;
};

void hottest_init(struct hottest *hottest)
{
	*hottest = (struct hottest){ .times = POOL_KEYED(struct function_time, ns) };
}

void hottest_release(struct hottest *hottest)
{
	pool_release(&hottest->times);
	string_pool_release(&hottest->functions);
}

/* From then on time is left out, so no function is known to be the hottest. */
static bool is_full(const struct hottest *hottest)
{
	return hottest->times.count > MAX_PAIRS || hottest->functions.bytes > MAX_NAME_BYTES;
}

static u32 intern_label(struct hottest *hottest, const struct profile *profile, u32 function)
{
	AUTO_FREE char *label = function_label(profile, function);

	return string_pool_intern(&hottest->functions, label, strlen(label));
}

/* For each stack, its owner as the views have it, which hide an interpreter's own functions. */
static u32 *shown_owners(const struct profile *profile)
{
	u32 *owners = stack_owners_in_program(profile);
	AUTO_FREE u32 *shown = xcalloc(profile->stacks.count, sizeof(u32));
	AUTO_FREE u32 *own = xcalloc(profile->stacks.count, sizeof(u32));
	AUTO_FREE bool *has_script = xcalloc(profile->stacks.count, sizeof(bool));
	AUTO_FREE u32 *in_program = stacks_without_library(profile);
	const struct view_options defaults = {};

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 parent = profile_stack(profile, id)->parent,
		    function = stack_function(profile, id);

		has_script[id] = has_script[parent] ||
				 kind_is_script(profile_function(profile, function)->kind);

		bool is_hidden = function_is_hidden(profile, &defaults, function, has_script[id]);

		shown[id] = is_hidden ? shown[parent] : id;
		own[id] = is_hidden || in_program[id] != id ? own[parent] : id;
		if (shown[owners[id]] != owners[id])
			owners[id] =
				stack_state(profile, id) == STATE_RUNNING ? shown[id] : own[id];
	}
	return owners;
}

void hottest_add(struct hottest *hottest, const struct profile *profile)
{
	AUTO_FREE u32 *owners = shown_owners(profile);
	AUTO_FREE u32 *labels = xcalloc(profile->functions.count, sizeof(u32)); /* id + 1 */

	for (size_t i = 0; i < profile->samples.count && !is_full(hottest); i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		const struct profile_thread *thread = profile_thread(profile, sample->thread);
		u32 function = stack_function(profile, owners[sample->stack]);

		if (!labels[function])
			labels[function] = intern_label(hottest, profile, function) + 1;

		struct function_time *time = pool_get(
			&hottest->times, &(struct function_time){ thread->tid, thread->start_ns,
								  labels[function] - 1, 0 });

		time->ns += (double)sample->ns;
	}
}

const char *hottest_function(const struct hottest *hottest, const struct thread_time *thread)
{
	const struct function_time *most = NULL;

	for (u32 id = 0; id < hottest->times.count && !is_full(hottest); id++) {
		const struct function_time *time = pool_at(&hottest->times, id);

		if (time->tid == thread->tid && time->start_ns == thread->start_ns &&
		    (!most || time->ns > most->ns))
			most = time;
	}
	return most ? hottest->functions.strings.items[most->function] : "";
}
