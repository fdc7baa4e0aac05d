#include "cli/top/table_model.h"

#include <math.h>

#include "cli/sources/target/unit_names.h"
#include "cli/view/activity.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"

/* A minute's span begins at a boundary, so it can be somewhat longer than one. */
#define LONG_SPAN_NS (MINUTE_NS + 15 * NS_PER_SEC)

/* FNV-1a, with the name's end. */
u64 key_extend(u64 key, const char *name)
{
	do
		key = (key ^ (u8)*name) * 0x100000001b3ULL + 1;
	while (*name++);
	return key;
}

static void name_row(const struct view *view, struct row *row)
{
	const struct profile *profile = view->profile;
	const struct profile_thread *thread = profile_thread(profile, row->group->thread);
	u32 label = row->group->thread_label ?: row->group->process_label;

	if (!row->group->thread) {
		row->name = NAME_UNKNOWN_THREAD;
		row->process = "";
		return;
	}
	if (view->grouping == GROUP_THREAD) {
		row->process = shown_process(view, row->group->thread);
		row->name = name_or_unnamed(profile_string(profile, thread->name));
		row->tid = thread->tid;
		row->key = key_extend(thread->start_ns, number_plain(thread->tid).text);
	} else {
		row->process = view->grouping == GROUP_UNIT
				       ? ""
				       : profile_string(profile, row->group->process_label);
		row->name = profile_string(profile, label);
		row->key = key_extend(key_extend(0, row->process), row->name);
	}
}

static void measure_row(const struct view *view, const struct activity *activity, struct row *row)
{
	double length_ns = view_duration(view) ? (double)view_duration(view) : NAN;
	bool is_memory = profile_is_memory(view->profile);
	double accounted = activity->has_usage ? 1 : NAN;
	int reason = split_main_reason(view, &activity->split);

	row->pid = activity->pid;
	row->threads = activity->threads;
	row->grown = is_memory ? row->group->total.ns : NAN;
	row->cpu_ns = activity->has_usage || is_memory ? activity->cpu_ns
						       : activity->split.states[STATE_RUNNING].ns;
	row->cpu = row->cpu_ns / length_ns;
	row->runqueue = accounted * activity->runqueue_ns / length_ns;
	row->switches =
		accounted * (activity->voluntary + activity->involuntary) * NS_PER_SEC / length_ns;
	row->blocked = profile_is_wall(view->profile) && row->group->total.ns > 0
			       ? activity->split.states[STATE_BLOCKED].ns / row->group->total.ns
			       : NAN;
	row->reason = reason < 0 ? NULL : reason_name(reason);
	row->idle = row->cpu_ns == 0 && activity->runqueue_ns == 0 &&
		    weight_is_zero(activity->split.states[STATE_RUNNING]);
}

static void find_hottest(struct graph *graph, struct row *row)
{
	const struct profile *profile = graph->view->profile;

	row->hottest_share = NAN;
	if (weight_is_zero(row->group->total))
		return;
	graph_fill(graph, row->group, 1);

	u32 function = graph_hottest(graph);

	row->hottest = function_label(profile, function);
	row->hottest_kind = profile_function(profile, function)->kind;
	row->hottest_share =
		view_share(graph->view, graph->nodes[function].self, row->group->total);
}

static void fill_rows(struct table_model *model)
{
	const struct view *view = model->view;
	AUTO_FREE struct activity *activities = measure_groups(view);
	struct row *total = &model->total;

	model->row_count = view->groups.count;
	model->rows = xcalloc(model->row_count, sizeof(struct row));
	total->runqueue = view->profile->usage.count && view_duration(view) ? 0 : NAN;
	total->grown = profile_is_memory(view->profile) ? view->total.ns : NAN;
	total->cpu = view_duration(view) ? 0 : NAN;
	for (size_t i = 0; i < model->row_count; i++) {
		struct row *row = &model->rows[i];

		row->group = &view->groups.items[i];
		row->gone = row->group->thread;
		name_row(view, row);
		measure_row(view, &activities[i], row);
		find_hottest(model->graph, row);
		total->threads += row->threads;
		total->cpu += row->cpu;
		total->runqueue += isnan(row->runqueue) ? 0 : row->runqueue;
	}
}

static void assign_rows(struct table_model *model)
{
	const struct view *view = model->view;

	for (u32 id = 0; id < view->profile->threads.count; id++) {
		const struct profile_thread *thread = profile_thread(view->profile, id);
		struct thread_entry *entry = thread_table_find(&model->thread_table, thread);

		if (!entry || !view->threads[id].selected)
			continue;
		entry->row = view->threads[id].group;
		model->rows[entry->row].gone &= entry->gone;
		model->has_processes |= id && model->total.pid && model->total.pid != thread->pid;
		model->has_processes |= !!thread->title;
		model->total.pid = thread->pid;
	}
}

static u64 key_of_exited(const struct profile *source, const struct profile_thread *thread,
			 enum grouping grouping)
{
	const char *process =
		name_or_unnamed(profile_string(source, thread->title ?: thread->process));
	const char *name = name_or_unnamed(profile_string(source, thread->name));
	AUTO_FREE char *pool = grouping == GROUP_POOL ? pool_name(name) : NULL;
	AUTO_FREE char *unit = grouping == GROUP_UNIT
				       ? unit_name_of(profile_string(source, thread->cgroup))
				       : NULL;

	if (grouping == GROUP_UNIT)
		return key_extend(key_extend(0, ""), unit ?: NAME_NO_UNIT);
	return key_extend(key_extend(0, process), grouping == GROUP_PROCESS ? process : pool ?: name);
}

/* Threads that ended before the span are still a part of their group's last minute. */
static void assign_rows_of_exited(struct table_model *model, const struct profile *source)
{
	struct keyed_row {
		u64 key;
		u32 row;
	};
	AUTO_POOL struct pool rows_by_key = POOL_KEYED(struct keyed_row, row);
	enum grouping grouping = model->view->grouping;

	for (size_t i = 0; i < model->row_count; i++)
		((struct keyed_row *)pool_get(&rows_by_key, &model->rows[i].key))->row = i;
	for (u32 id = 0; id < model->thread_table.entries.count; id++) {
		struct thread_entry *entry = pool_at(&model->thread_table.entries, id);

		if (!entry->thread || entry->row != POOL_NONE)
			continue;

		u64 key = key_of_exited(source, profile_thread(source, entry->thread), grouping);
		u32 found = pool_find(&rows_by_key, &key);

		if (found != POOL_NONE)
			entry->row = ((struct keyed_row *)pool_at(&rows_by_key, found))->row;
	}
}

static void add_to_trend(struct row *row, size_t step, double load)
{
	row->trend[step] += (float)load;
	row->trend_sum += load;
}

static void fill_trends(struct table_model *model, const struct profile *source)
{
	u64 step_ns = model->trend_ns / TREND_STEPS, until_ns = model->span.until_ns;

	for (size_t i = 0; i < source->samples.count; i++) {
		const struct profile_sample *sample = &source->samples.items[i];

		if (sample_state(source, sample) != STATE_RUNNING || sample->time_ns > until_ns ||
		    until_ns - sample->time_ns >= TREND_STEPS * step_ns)
			continue;

		size_t step = TREND_STEPS - 1 - (until_ns - sample->time_ns) / step_ns;
		double load = (double)sample->ns / (double)step_ns;
		u32 row = thread_table_entry(&model->thread_table, sample->thread)->row;

		add_to_trend(&model->total, step, load);
		if (row != POOL_NONE)
			add_to_trend(&model->rows[row], step, load);
	}
}

static u32 count_active_threads(const struct view *view)
{
	const struct profile *profile = view->profile;
	AUTO_FREE bool *active = xcalloc(profile->threads.count, sizeof(bool));
	u32 count = 0;

	for (size_t i = 0; i < profile->usage.count; i++)
		active[view->threads[profile->usage.items[i].thread].latest] |=
			profile->usage.items[i].cpu_ns > 0;
	for (size_t i = 0; i < profile->samples.count; i++)
		active[view->threads[profile->samples.items[i].thread].latest] |=
			sample_state(profile, &profile->samples.items[i]) == STATE_RUNNING;
	for (u32 id = 1; id < profile->threads.count; id++)
		count += active[id];
	return count;
}

struct table_model *table_model_new(struct timeline *timeline, struct time_range span,
				    struct table_settings settings)
{
	struct profile *source = timeline_around(timeline, span);
	struct profile *slice =
		profile_slice(source, &(struct slicing){ .range = span, .merge = true });
	CLEANUP(table_model_freep) struct table_model *model = xcalloc(1, sizeof(*model));
	u64 length_ns = span.until_ns - span.since_ns;

	model->span = span;
	model->trend_ns = length_ns > LONG_SPAN_NS ? length_ns : MINUTE_NS;
	model->quality = profile_quality(slice);
	model->view_options = (struct view_options){
		.has_grouping = true,
		.grouping = settings.grouping,
		.user_only = settings.user_only,
		.naming = NAMING_LAST,
		.quiet = true,
	};
	model->view = view_new(slice, &model->view_options);
	if (!model->view)
		return NULL;
	model->graph = graph_for_program(model->view);
	model->thread_table = thread_table_make(source, span.until_ns);
	model->active_threads = count_active_threads(model->view);
	fill_rows(model);
	assign_rows(model);
	if (settings.grouping != GROUP_THREAD)
		assign_rows_of_exited(model, source);
	fill_trends(model, source);
	return TAKE_PTR(model);
}

void table_model_free(struct table_model *model)
{
	if (!model)
		return;
	for (size_t i = 0; i < model->row_count; i++)
		free(model->rows[i].hottest);
	free(model->rows);
	thread_table_release(&model->thread_table);
	graph_free(model->graph);
	view_free(model->view);
	free(model);
}

const struct row *table_model_find(const struct table_model *model, u64 key)
{
	for (size_t i = 0; i < model->row_count; i++)
		if (model->rows[i].key == key)
			return &model->rows[i];
	return NULL;
}
