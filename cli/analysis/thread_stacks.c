#include "cli/analysis/thread_stacks.h"

#include <errno.h>

#include "cli/view/waits.h"

/* Threads are read one after another, so briefer waits may form a cycle that never was. */
#define STUCK_NS (10 * NS_PER_MS)

static u32 frames_of(const struct profile *profile, const struct profile_sample *sample)
{
	return stack_state(profile, sample->stack) == STATE_RUNNING
		       ? sample->stack
		       : profile_stack(profile, sample->stack)->parent;
}

/* Not only a marker, such as that of lost samples. */
static bool shows_code(const struct profile *profile, const struct profile_sample *sample)
{
	u32 stack = frames_of(profile, sample);

	return stack &&
	       profile_function(profile, stack_function(profile, stack))->kind != FUNCTION_MARKER;
}

static bool is_better(const struct profile *profile, const struct profile_sample *sample,
		      const struct profile_sample *best)
{
	if (!best)
		return true;
	if (shows_code(profile, sample) != shows_code(profile, best))
		return shows_code(profile, sample);
	return sample->time_ns >= best->time_ns;
}

/* Addresses are not shown, so they must not tell two stacks apart. */
static u32 *find_text_ids(const struct profile *profile)
{
	AUTO_POOL struct pool known = POOL_OF(u32[3]);
	u32 *text_ids = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(profile, id);
		const struct profile_frame *frame = profile_frame(profile, stack->frame);

		text_ids[id] = 1 + pool_intern(&known, (u32[]){ text_ids[stack->parent],
								frame->function, frame->line });
	}
	return text_ids;
}

/* A /proc that hides the whole process says nothing of its threads. */
static bool has_exited(const struct profile_thread *thread)
{
	AUTO_FREE char *process = xasprintf("/proc/%u/task", thread->pid);
	AUTO_FREE char *task = xasprintf("%s/%u", process, thread->tid);

	return access(task, F_OK) < 0 && errno == ENOENT && access(process, F_OK) == 0;
}

static int compare_spots(const struct thread_stack *a, const struct thread_stack *b)
{
	if (a->first_pid != b->first_pid || a->state != b->state)
		return COMPARE(a->first_pid, b->first_pid) ?: COMPARE(a->state, b->state);
	return COMPARE(a->reason, b->reason) ?: COMPARE(a->text_id, b->text_id) ?: COMPARE(a->holder, b->holder) ?: COMPARE(a->lock, b->lock);
}

static int compare_to_gather(const void *left, const void *right)
{
	const struct thread_stack *a = left, *b = right;

	return compare_spots(a, b) ?: COMPARE(a->tid, b->tid);
}

static int compare_to_show(const void *left, const void *right)
{
	const struct thread_stack *a = left, *b = right;

	if (a->first_pid != b->first_pid || a->group_size != b->group_size)
		return COMPARE(a->first_pid, b->first_pid) ?: COMPARE(a->group_size, b->group_size);
	return COMPARE(a->first_tid, b->first_tid) ?: compare_to_gather(a, b);
}

static void arrange(thread_stack_list *list)
{
	struct thread_stack *all = list->items;

	VECTOR_SORT(list, compare_to_gather);
	for (size_t start = 0, end = 0; start < list->count; start = end) {
		while (end < list->count && !compare_spots(&all[start], &all[end]))
			end++;
		for (size_t i = start; i < end; i++) {
			all[i].group_size = end - start;
			all[i].first_tid = all[start].tid;
		}
	}
	VECTOR_SORT(list, compare_to_show);
}

/* Each thread waits for one other at most, so a walk that meets its own trail has found a cycle. */
static void find_deadlocks(thread_stack_list *list, u32 thread_count)
{
	struct thread_stack *all = list->items;
	AUTO_FREE u32 *places = xcalloc(thread_count, sizeof(u32));
	AUTO_FREE u32 *trails = xcalloc(list->count + 1, sizeof(u32));

	for (u32 i = 0; i < list->count; i++)
		places[all[i].thread] = i + 1;
	for (u32 i = 0; i < list->count; i++)
		all[i].holder_place = places[all[i].holder];
	for (u32 first = 1; first <= list->count; first++) {
		u32 at = first, lowest = UINT32_MAX;

		for (; at && !trails[at] && all[at - 1].is_stuck; at = all[at - 1].holder_place)
			trails[at] = first;
		if (!at || trails[at] != first)
			continue;
		for (; !all[at - 1].deadlock; at = all[at - 1].holder_place)
			lowest = MIN(lowest, all[at - 1].deadlock = all[at - 1].tid);

		u32 start = at;

		do
			all[at - 1].deadlock = lowest;
		while ((at = all[at - 1].holder_place) != start);
	}
}

static void merge_processes(const struct profile *profile, thread_stack_list *list)
{
	AUTO_POOL struct pool names = POOL_OF(u32);
	AUTO_FREE u32 *lowest = xcalloc(list->count + 1, sizeof(u32));

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < list->count; i++) {
			struct thread_stack *place = &list->items[i];
			u32 name = pool_intern(&names,
					       &profile_thread(profile, place->thread)->process);

			place->first_pid = lowest[name] =
				MIN(lowest[name] ?: UINT32_MAX, place->pid);
		}
	}
}

thread_stack_list thread_stacks_find(const struct view *view, bool check_alive,
				     bool merges_processes)
{
	const struct profile *profile = view->profile;
	AUTO_FREE struct {
		const struct profile_sample *sample;
	} *best = xcalloc(profile->threads.count, sizeof(*best));
	AUTO_FREE u32 *text_ids = find_text_ids(profile);
	thread_stack_list list = {};

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		u32 thread = view->threads[sample->thread].latest;

		if (is_better(profile, sample, best[thread].sample))
			best[thread].sample = sample;
	}
	for (u32 id = 1; id < profile->threads.count; id++) {
		const struct profile_thread *thread = profile_thread(profile, id);
		const struct profile_sample *sample = best[id].sample;

		if (!sample || (check_alive && has_exited(thread)))
			continue;

		u32 stack = frames_of(profile, sample);
		const u32 *values = profile_attributes(profile, sample->attributes)->values;
		bool is_held = values[ATTR_STATE] == STATE_BLOCKED && values[ATTR_HOLDER];

		VECTOR_PUSH(
			&list,
			(struct thread_stack){
				.pid = thread->pid,
				.first_pid = thread->pid,
				.state = values[ATTR_STATE],
				.reason = values[ATTR_REASON],
				.lock = is_held ? values[ATTR_LOCK] : 0,
				.holder = is_held ? view->threads[values[ATTR_HOLDER]].latest : 0,
				.is_stuck = !values[ATTR_WAKER] && sample->ns >= STUCK_NS,
				.text_id = text_ids[stack],
				.tid = thread->tid,
				.thread = id,
				.title = profile_thread(profile, sample->thread)->title
						 ?: thread->title,
				.stack = stack });
	}
	if (merges_processes)
		merge_processes(profile, &list);
	arrange(&list);
	find_deadlocks(&list, profile->threads.count);
	return list;
}
