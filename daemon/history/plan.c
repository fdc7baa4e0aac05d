#include "daemon/history/plan.h"

#include "daemon/history/retention.h"

/* By detail: a query for totals that would read more bytes than this takes the next one. */
static const u64 most_bytes[] = { [DETAIL_FULL] = 64 * MIB, [DETAIL_THINNED] = 48 * MIB };

/* The files are placed in time anew for each step. */
#define CLOCK_JITTER_NS (10 * NS_PER_MS)

static bool touches(const struct segment *file, const struct selection *selection)
{
	return file->from_ns < selection->until_ns + LATENESS_NS &&
	       file->until_ns + LATENESS_NS > selection->since_ns;
}

static bool is_a_shortcut(const struct plan *plan, const struct segment *file,
			  const struct selection *selection)
{
	return selection->only_incidents ||
	       (plan->detail != DETAIL_FULL &&
		file->from_ns + CLOCK_JITTER_NS >= selection->since_ns &&
		file->until_ns <= selection->until_ns);
}

struct plan_step plan_next(struct plan *plan, const segment_list *files,
			   const struct selection *selection)
{
	for (size_t i = 0; i < files->count && files->items[i].id.number <= plan->last_number;
	     i++) {
		const struct segment *file = &files->items[i];
		bool is_begun = file->id.number < plan->next_number;

		if (segment_last_number(file) < plan->next_number || !touches(file, selection))
			continue;

		bool is_shortcut = segment_is_thinned(file) && !is_begun &&
				   is_a_shortcut(plan, file, selection);

		if (segment_is_thinned(file) && !is_shortcut && !retention_needs_thinned(files, i))
			continue;

		struct plan_step step = { file, is_shortcut && plan->detail == DETAIL_SUMMARY,
					  is_begun ? plan->reached_ns : 0 };

		plan->next_number = segment_last_number(file) + 1;
		plan->reached_ns = file->until_ns;
		return step;
	}
	return (struct plan_step){};
}

static bool reads_too_much(struct plan plan, const segment_list *files,
			   const struct selection *selection)
{
	u64 bytes = 0;

	for (struct plan_step step;
	     bytes <= most_bytes[plan.detail] && (step = plan_next(&plan, files, selection)).file;)
		bytes += step.file->size;
	return bytes > most_bytes[plan.detail];
}

struct plan plan_new(const segment_list *files, const struct selection *selection)
{
	struct plan plan = {
		.detail = selection->only_incidents ? DETAIL_SUMMARY : DETAIL_FULL,
		.last_number = segments_last_number(files),
	};

	while (selection->only_totals && plan.detail != DETAIL_SUMMARY &&
	       reads_too_much(plan, files, selection))
		plan.detail++;
	return plan;
}
