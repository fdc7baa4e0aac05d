#include "cli/view/groups.h"

#include <string.h>

#include "cli/sources/target/unit_names.h"
#include "cli/view/calls.h"
#include "cli/view/cuts.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"
#include "lib/base/text.h"

/* One life of a pid or a tid, as a profile_thread has it. */
struct life {
	u32 id, pid;
	u64 start_ns;
	u64 last_seen_ns;
	u32 thread;
};

static int compare_lives(const void *left, const void *right)
{
	const struct life *a = left, *b = right;

	if (a->id != b->id || a->start_ns != b->start_ns)
		return COMPARE(a->id, b->id) ?: COMPARE(a->start_ns, b->start_ns);
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return COMPARE(b->last_seen_ns, a->last_seen_ns) ?: COMPARE(b->thread, a->thread);
}

/* Sorted so that the entries of one life stand together, the latest first. */
static struct life *sorted_lives(const struct profile *profile, bool of_processes)
{
	struct life *lives = xcalloc(profile->threads.count, sizeof(*lives));

	for (u32 id = 1; id < profile->threads.count; id++) {
		const struct profile_thread *thread = profile_thread(profile, id);

		lives[id] = (struct life){
			.id = of_processes ? thread->pid : thread->tid,
			.pid = thread->pid,
			.start_ns = of_processes ? thread->process_start_ns : thread->start_ns,
			.thread = id,
		};
	}
	for (size_t i = 0; i < profile->usage.count; i++) {
		const struct profile_usage *usage = &profile->usage.items[i];
		struct life *life = &lives[usage->thread];

		life->last_seen_ns = MAX(life->last_seen_ns, usage->time_ns);
	}
	qsort(lives + 1, profile->threads.count - 1, sizeof(*lives), compare_lives);
	return lives;
}

/* From folded text, a start is the number in "(815#2)". The first 815 may have had no line. */
static void take_written_reuse(u32 *reuse, u64 start)
{
	if (start && start <= UINT32_MAX)
		*reuse = MAX(*reuse, (u32)start - 1);
}

void threads_identify(struct view *view)
{
	u32 count = view->profile->threads.count;
	AUTO_FREE struct life *threads = sorted_lives(view->profile, false);
	AUTO_FREE struct life *processes = sorted_lives(view->profile, true);

	view->threads = xcalloc(count, sizeof(*view->threads));
	for (u32 i = 1; i < count; i++) {
		const struct life *life = &threads[i], *previous = life - 1;
		struct view_thread *thread = &view->threads[life->thread];

		thread->latest = life->thread;
		/* The wakers that are no threads all have the id 0. */
		if (i == 1 || life->id != previous->id || !life->id)
			continue;
		thread->tid_reuse = view->threads[previous->thread].tid_reuse;
		if (life->start_ns != previous->start_ns)
			thread->tid_reuse++;
		else if (life->pid == previous->pid)
			thread->latest = view->threads[previous->thread].latest;
	}
	for (u32 i = 2; i < count; i++) {
		const struct life *life = &processes[i], *previous = life - 1;

		if (life->id == previous->id)
			view->threads[life->thread].pid_reuse =
				view->threads[previous->thread].pid_reuse +
				(life->start_ns != previous->start_ns);
	}
	for (u32 id = 1; id < count && !view->profile->start_ns; id++) {
		const struct profile_thread *thread = profile_thread(view->profile, id);

		take_written_reuse(&view->threads[id].tid_reuse, thread->start_ns);
		take_written_reuse(&view->threads[id].pid_reuse, thread->process_start_ns);
	}
}

char *pool_name(const char *thread_name)
{
	return text_fold_numbers(thread_name);
}

static u32 add_label(struct profile *profile, const char *name, u32 id, u32 reuse)
{
	AUTO_FREE char *label = reuse ? xasprintf("%s (%u#%u)", name, id, reuse + 1)
				      : xasprintf("%s (%u)", name, id);

	return profile_add_string(profile, label);
}

void threads_weigh_names(struct view *view)
{
	const struct profile *profile = view->profile;
	AUTO_FREE double *lives = xcalloc(profile->threads.count, sizeof(*lives));

	for (u32 id = 0; id < profile->threads.count; id++)
		view->threads[id].running_ns = view->threads[id].life_share = 0;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct view_thread *thread = &view->threads[sample->thread];
		double cost = view_cost(view, sample_weight(sample));

		thread->life_share += cost;
		lives[thread->latest] += cost;
		if (sample_state(profile, sample) == STATE_RUNNING)
			thread->running_ns += (double)sample->ns;
	}
	for (u32 id = 0; id < profile->threads.count; id++)
		if (view->threads[id].life_share > 0)
			view->threads[id].life_share /= lives[view->threads[id].latest];
}

static bool goes_by_last_name(const struct view *view, u32 id)
{
	enum naming naming = view->options->naming;
	double share = view->threads[id].life_share;

	if (naming == NAMING_LAST || (naming != NAMING_EACH && view->grouping == GROUP_THREAD))
		return true;
	return naming == NAMING_LASTING &&
	       (view->grouping == GROUP_NAME ? share <= 0 : share < LASTING_NAME_SHARE);
}

static u32 add_unit_label(struct profile *profile, u32 id)
{
	AUTO_FREE char *unit =
		unit_name_of(profile_string(profile, profile_thread(profile, id)->cgroup));

	return profile_add_string(profile, unit ?: NAME_NO_UNIT);
}

/* Where the figures are of whole threads, as a pool's imbalance is, a process stays in one group.
 */
static bool goes_by_main_title(const struct view *view)
{
	enum naming naming = view->options->naming;

	return naming == NAMING_LAST || (naming == NAMING_LASTING && view->grouping == GROUP_POOL);
}

/* Titles with a client's port or a worker's number in them are one pool. */
static u32 add_process_label(struct view *view, u32 id)
{
	return profile_add_string(
		view->profile,
		shown_process_as(view, id, goes_by_main_title(view), view->grouping == GROUP_POOL));
}

struct view_group describe_group(struct view *view, u32 id)
{
	struct profile *profile = view->profile;

	if (!id)
		return (struct view_group){};
	if (view->grouping == GROUP_UNIT)
		return (struct view_group){ .process_label = add_unit_label(profile, id),
					    .thread = id };

	u32 entry = id;

	if (goes_by_last_name(view, id))
		id = view->threads[id].latest;

	const struct profile_thread *thread = profile_thread(profile, id);
	const char *name = name_or_unnamed(profile_string(profile, thread->name));
	AUTO_FREE char *pool = pool_name(name);
	struct view_group group = { .thread = id };

	if (view->grouping == GROUP_THREAD) {
		group.process_label = add_label(profile, shown_process(view, id), thread->pid,
						view->threads[id].pid_reuse);
		group.thread_label =
			add_label(profile, name, thread->tid, view->threads[id].tid_reuse);
		return group;
	}
	/* A brief title keeps its samples, unlike a brief name. */
	bool has_own_title = profile_thread(profile, entry)->process == thread->process;

	group.process_label = add_process_label(view, has_own_title ? entry : id);
	if (view->grouping != GROUP_PROCESS)
		group.thread_label =
			profile_add_string(profile, view->grouping == GROUP_POOL ? pool : name);
	return group;
}

static u64 group_key(const struct view_group *group)
{
	return (u64)group->process_label << 32 | group->thread_label;
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct view_group *a = left, *b = right;
	const struct view *view = context;
	int order = view->options->leads_with_work ? COMPARE(b->running_ns, a->running_ns) : 0;

	order = order ?: COMPARE(view_cost(view, b->total), view_cost(view, a->total));
	if (!order)
		order = strverscmp(profile_string(view->profile, a->process_label),
				   profile_string(view->profile, b->process_label));
	return order
		       ?: strverscmp(profile_string(view->profile, a->thread_label),
				     profile_string(view->profile, b->thread_label));
}

static u32 add_group(struct view *view, struct pool *keys, struct view_group group)
{
	u32 id = pool_intern(keys, &(u64){ group_key(&group) });

	if (id == view->groups.count)
		VECTOR_PUSH(&view->groups, group);
	return id;
}

static void group_by_thread(struct view *view, struct pool *keys)
{
	const struct profile *profile = view->profile;

	view->threads[0].selected = false;
	for (size_t i = 0; i < profile->samples.count; i++)
		view->threads[0].selected |= !profile->samples.items[i].thread;
	for (u32 id = 0; id < profile->threads.count; id++)
		if (view->threads[id].selected)
			view->threads[id].group = add_group(view, keys, describe_group(view, id));
}

/* For an attribute that is a number: "cpu 3", and "[no cpu]" for the samples without one. */
static void group_by_attribute(struct view *view, struct pool *keys, enum attribute attribute)
{
	struct profile *profile = view->profile;
	const char *name = attribute_table[attribute].name;
	u32 *groups = view->groups_by_set = xcalloc(profile->attribute_sets.count, sizeof(u32));
	AUTO_FREE bool *is_known = xcalloc(profile->attribute_sets.count, sizeof(bool));

	for (size_t i = 0; i < profile->samples.count; i++) {
		u32 set = profile->samples.items[i].attributes;
		u32 value = profile_attributes(profile, set)->values[attribute];

		if (is_known[set])
			continue;

		AUTO_FREE char *label =
			value ? xasprintf("%s %u", name, value - 1) : xasprintf("[no %s]", name);

		groups[set] = add_group(
			view, keys,
			(struct view_group){ .process_label = profile_add_string(profile, label) });
		is_known[set] = true;
	}
}

/* Creates the groups in their final order, each with its total and its number of samples. */
static void create_groups(struct view *view)
{
	const struct profile *profile = view->profile;
	AUTO_POOL struct pool keys = POOL_OF(u64);

	view->groups.count = 0;
	view->total = (struct weight){};
	free(TAKE_PTR(view->groups_by_set));
	if (view->grouping == GROUP_CPU)
		group_by_attribute(view, &keys, ATTR_CPU);
	else
		group_by_thread(view, &keys);
	if (!view->groups.count)
		return;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct view_group *group = &view->groups.items[sample_group(view, sample)];

		weight_add(&group->total, sample_weight(sample));
		weight_add(&view->total, sample_weight(sample));
		group->running_ns +=
			sample_state(profile, sample) == STATE_RUNNING ? (double)sample->ns : 0;
		group->cell_count++;
	}

	AUTO_FREE u32 *place = xcalloc(keys.count, sizeof(u32));

	qsort_r(view->groups.items, view->groups.count, sizeof(struct view_group), compare_groups,
		view);
	for (u32 i = 0; i < view->groups.count; i++)
		place[pool_find(&keys, &(u64){ group_key(&view->groups.items[i]) })] = i;
	for (u32 id = 0; view->groups_by_set && id < profile->attribute_sets.count; id++)
		view->groups_by_set[id] = place[view->groups_by_set[id]];
	for (u32 id = 0; !view->groups_by_set && id < profile->threads.count; id++)
		if (view->threads[id].selected)
			view->threads[id].group = place[view->threads[id].group];
}

/* Adds up a group's cells that have the same stack. `places` is zero before and after. */
static void merge_cells(struct view_group *group, u32 *places)
{
	size_t count = 0;

	for (size_t i = 0; i < group->cell_count; i++) {
		struct view_cell cell = group->cells[i];

		if (places[cell.stack]) {
			weight_add(&group->cells[places[cell.stack] - 1].weight, cell.weight);
			group->cells[places[cell.stack] - 1].probe_ns += cell.probe_ns;
		} else {
			group->cells[count++] = cell;
			places[cell.stack] = count;
		}
	}
	group->cell_count = count;
	for (size_t i = 0; i < count; i++)
		places[group->cells[i].stack] = 0;
}

void view_regroup(struct view *view, enum grouping grouping)
{
	const struct profile *profile = view->profile;
	AUTO_FREE u32 *places = xcalloc(profile->stacks.count, sizeof(u32));

	view->grouping = grouping;
	create_groups(view);

	/* One more cell for each group is the empty one that --keep-empty may need. */
	free(view->cells);
	view->cells = xcalloc(profile->samples.count + view->groups.count, sizeof(*view->cells));
	for (size_t i = 0, at = 0; i < view->groups.count; i++) {
		struct view_group *group = &view->groups.items[i];

		group->cells = view->cells + at;
		at += group->cell_count + 1;
		group->cell_count = !group->cell_count && view->options->keep_empty;
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct view_group *group = &view->groups.items[sample_group(view, sample)];

		group->cells[group->cell_count++] = (struct view_cell){
			.stack = sample->stack,
			.weight = sample_weight(sample),
			.probe_ns = view->in_probe && view->in_probe[i] ? (double)sample->ns : 0,
		};
	}
	for (size_t i = 0; i < view->groups.count; i++)
		merge_cells(&view->groups.items[i], places);
	calls_distribute(view);
	cuts_distribute(view);
}
