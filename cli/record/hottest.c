#include "cli/record/hottest.h"

#include <string.h>

#include "cli/view/library.h"
#include "cli/view/names.h"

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

void hottest_add(struct hottest *hottest, const struct profile *profile)
{
	AUTO_FREE u32 *owners = stack_owners_in_program(profile);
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
