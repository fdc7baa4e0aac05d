#include "cli/top/sheet.h"

#include <math.h>

#include "cli/view/activity.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"

/* A minute's span begins at a beat, so it can be somewhat longer than one. */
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
	row->process = name_or_unnamed(profile_string(profile, thread->process));
	if (view->grouping == GROUP_THREAD) {
		row->name = name_or_unnamed(profile_string(profile, thread->name));
		row->tid = thread->tid;
		row->key = key_extend(thread->start_ns, number_plain(thread->tid).text);
	} else {
		row->name = profile_string(profile, label);
		row->key = key_extend(key_extend(0, row->process), row->name);
	}
}

static void measure_row(const struct view *view, const struct activity *activity, struct row *row)
{
	double length_ns = view_duration(view) ? (double)view_duration(view) : NAN;
	double accounted = activity->has_usage ? 1 : NAN;
	int reason = split_main_reason(view, &activity->split);

	row->pid = activity->pid;
	row->threads = activity->threads;
	row->cpu_ns =
		activity->has_usage ? activity->cpu_ns : activity->split.states[STATE_RUNNING].ns;
	row->cpu = row->cpu_ns / length_ns;
	row->runqueue = accounted * activity->runqueue_ns / length_ns;
	row->switches =
		accounted * (activity->voluntary + activity->involuntary) * NS_PER_SEC / length_ns;
	row->blocked = view->profile->wall && row->group->total.ns > 0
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

static void fill_rows(struct sheet *sheet)
{
	const struct view *view = sheet->view;
	AUTO_FREE struct activity *activities = measure_groups(view);
	struct row *total = &sheet->total;

	sheet->row_count = view->groups.count;
	sheet->rows = xcalloc(sheet->row_count, sizeof(struct row));
	total->runqueue = view->profile->usage.count && view_duration(view) ? 0 : NAN;
	total->cpu = view_duration(view) ? 0 : NAN;
	for (size_t i = 0; i < sheet->row_count; i++) {
		struct row *row = &sheet->rows[i];

		row->group = &view->groups.items[i];
		row->gone = row->group->thread;
		name_row(view, row);
		measure_row(view, &activities[i], row);
		find_hottest(sheet->graph, row);
		total->threads += row->threads;
		total->cpu += row->cpu;
		total->runqueue += isnan(row->runqueue) ? 0 : row->runqueue;
	}
}

static void seat_members(struct sheet *sheet)
{
	const struct view *view = sheet->view;

	for (u32 id = 0; id < view->profile->threads.count; id++) {
		const struct profile_thread *thread = profile_thread(view->profile, id);
		struct member *member = roster_find(&sheet->roster, thread);

		if (!member || !view->threads[id].selected)
			continue;
		member->row = view->threads[id].group;
		sheet->rows[member->row].gone &= member->gone;
		sheet->has_processes |= id && sheet->total.pid && sheet->total.pid != thread->pid;
		sheet->total.pid = thread->pid;
	}
}

/* Threads that ended before the span are still a part of their group's last minute. */
static void seat_former_members(struct sheet *sheet, const struct profile *source)
{
	struct seat {
		u64 key;
		u32 row;
	};
	AUTO_POOL struct pool seats = POOL_KEYED(struct seat, row);
	enum grouping grouping = sheet->view->grouping;

	for (size_t i = 0; i < sheet->row_count; i++)
		((struct seat *)pool_get(&seats, &sheet->rows[i].key))->row = i;
	for (u32 id = 0; id < sheet->roster.members.count; id++) {
		struct member *member = pool_at(&sheet->roster.members, id);

		if (!member->thread || member->row != POOL_NONE)
			continue;

		const struct profile_thread *thread = profile_thread(source, member->thread);
		const char *process = name_or_unnamed(profile_string(source, thread->process));
		const char *name = name_or_unnamed(profile_string(source, thread->name));
		AUTO_FREE char *pool = grouping == GROUP_POOL ? pool_name(name) : NULL;
		u64 key = key_extend(key_extend(0, process), grouping == GROUP_PROCESS ? process : pool ?: name);
		u32 seat = pool_find(&seats, &key);

		if (seat != POOL_NONE)
			member->row = ((struct seat *)pool_at(&seats, seat))->row;
	}
}

static void add_to_trend(struct row *row, size_t step, double load)
{
	row->trend[step] += (float)load;
	row->trend_sum += load;
}

static void fill_trends(struct sheet *sheet, const struct profile *source)
{
	u64 step_ns = sheet->trend_ns / TREND_STEPS, until_ns = sheet->span.until_ns;

	for (size_t i = 0; i < source->samples.count; i++) {
		const struct profile_sample *sample = &source->samples.items[i];

		if (sample->state != STATE_RUNNING || sample->time_ns > until_ns ||
		    until_ns - sample->time_ns >= TREND_STEPS * step_ns)
			continue;

		size_t step = TREND_STEPS - 1 - (until_ns - sample->time_ns) / step_ns;
		double load = (double)sample->ns / (double)step_ns;
		u32 row = roster_member(&sheet->roster, sample->thread)->row;

		add_to_trend(&sheet->total, step, load);
		if (row != POOL_NONE)
			add_to_trend(&sheet->rows[row], step, load);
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
			profile->samples.items[i].state == STATE_RUNNING;
	for (u32 id = 1; id < profile->threads.count; id++)
		count += active[id];
	return count;
}

struct sheet *sheet_new(struct timeline *timeline, struct time_range span,
			struct sheet_settings settings)
{
	const struct profile *source = timeline_around(timeline, span);
	struct profile *slice =
		profile_slice(source, &(struct slicing){ .range = span, .merge = true });
	CLEANUP(sheet_freep) struct sheet *sheet = xcalloc(1, sizeof(*sheet));
	u64 length_ns = span.until_ns - span.since_ns;

	sheet->span = span;
	sheet->trend_ns = length_ns > LONG_SPAN_NS ? length_ns : MINUTE_NS;
	sheet->quality = profile_quality(slice);
	sheet->view_options = (struct view_options){
		.has_grouping = true,
		.grouping = settings.grouping,
		.user_only = settings.user_only,
		.naming = NAMING_LAST,
		.quiet = true,
	};
	sheet->view = view_new(slice, &sheet->view_options);
	if (!sheet->view)
		return NULL;
	sheet->graph = graph_for_table(sheet->view, NULL);
	sheet->roster = roster_make(source, span.until_ns);
	sheet->active_threads = count_active_threads(sheet->view);
	fill_rows(sheet);
	seat_members(sheet);
	if (settings.grouping != GROUP_THREAD)
		seat_former_members(sheet, source);
	fill_trends(sheet, source);
	return TAKE_PTR(sheet);
}

void sheet_free(struct sheet *sheet)
{
	if (!sheet)
		return;
	for (size_t i = 0; i < sheet->row_count; i++)
		free(sheet->rows[i].hottest);
	free(sheet->rows);
	roster_release(&sheet->roster);
	graph_free(sheet->graph);
	view_free(sheet->view);
	free(sheet);
}

const struct row *sheet_find(const struct sheet *sheet, u64 key)
{
	for (size_t i = 0; i < sheet->row_count; i++)
		if (sheet->rows[i].key == key)
			return &sheet->rows[i];
	return NULL;
}
