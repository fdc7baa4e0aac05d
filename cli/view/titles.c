#include "cli/view/titles.h"

#include <string.h>

#include "cli/view/names.h"

/* A JVM's command line has its main class after a long class path. */
#define SHOWN_START 120
#define SHOWN_END 80
#define ELLIPSIS " ... "

/* A process, for as long as it runs one program. */
struct process {
	u64 start_ns;
	u32 pid, name;
	u32 title;
	double cost;
};

struct titled_time {
	u32 process, title;
	double cost;
};

static u32 process_of(struct pool *processes, const struct profile_thread *thread)
{
	return pool_intern(processes, &(struct process){ .start_ns = thread->process_start_ns,
							 .pid = thread->pid,
							 .name = thread->process });
}

void titles_choose(struct view *view)
{
	const struct profile *profile = view->profile;

	if (!profile_has_titles(profile))
		return;

	AUTO_POOL struct pool processes = POOL_KEYED(struct process, title);
	AUTO_POOL struct pool times = POOL_KEYED(struct titled_time, cost);
	AUTO_FREE double *costs = xcalloc(profile->threads.count, sizeof(*costs));

	for (size_t i = 0; i < profile->samples.count; i++)
		costs[profile->samples.items[i].thread] +=
			view_cost(view, sample_weight(&profile->samples.items[i]));
	for (u32 id = 1; id < profile->threads.count; id++) {
		const struct profile_thread *thread = profile_thread(profile, id);
		u32 number = process_of(&processes, thread);
		struct process *process = pool_at(&processes, number);
		struct titled_time *time = pool_get(&times, (u32[]){ number, thread->title });

		time->cost += costs[id];
		/* Without samples, the last that was seen counts, of those that are selected. */
		if (thread->title && time->cost >= process->cost &&
		    (view->threads[id].selected || !process->title)) {
			process->title = thread->title;
			process->cost = time->cost;
		}
	}
	for (u32 id = 1; id < profile->threads.count; id++) {
		u32 number = process_of(&processes, profile_thread(profile, id));

		view->threads[id].main_title =
			((const struct process *)pool_at(&processes, number))->title;
	}
}

static bool is_within_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

u32 title_shortened(struct profile *profile, u32 title)
{
	const char *text = profile_string(profile, title);
	size_t length = strlen(text);
	int start = SHOWN_START;

	if (length <= SHOWN_START + strlen(ELLIPSIS) + SHOWN_END)
		return title;

	const char *end = text + length - SHOWN_END;

	while (start && is_within_character(text[start]))
		start--;
	while (is_within_character(*end))
		end++;

	AUTO_FREE char *shortened = xasprintf("%.*s" ELLIPSIS "%s", start, text, end);

	return profile_add_string(profile, shortened);
}

static const char *title_or_name(const struct view *view, u32 thread, u32 title)
{
	struct profile *profile = view->profile;

	return name_or_unnamed(
		profile_string(profile, title_shortened(profile, title)
						?: profile_thread(profile, thread)->process));
}

const char *shown_process(const struct view *view, u32 thread)
{
	return title_or_name(view, thread, view->threads[thread].main_title);
}

const char *shown_process_then(const struct view *view, u32 thread)
{
	u32 title = profile_thread(view->profile, thread)->title;

	return title && view->threads[thread].life_share > 0 ? title_or_name(view, thread, title)
							     : shown_process(view, thread);
}
