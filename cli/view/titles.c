#include "cli/view/titles.h"

#include <string.h>

#include "cli/print/label.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"

/* A JVM's command line has its main class after a long class path. */
#define SHOWN_START 120
#define SHOWN_END 80
#define ELLIPSIS " ... "
#define SHOWN_LENGTH (SHOWN_START + sizeof(ELLIPSIS) - 1 + SHOWN_END)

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

/* Strings of the profile. */
struct title_label {
	u32 title;
	u32 label, pool_label;
};

void titles_drop(struct profile *profile)
{
	for (u32 id = 1; id < profile->threads.count; id++)
		((struct profile_thread *)pool_at(&profile->threads, id))->title = 0;
}

static bool is_within_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static char *shorten(const char *text)
{
	size_t length = strlen(text);
	int start = SHOWN_START;

	if (length <= SHOWN_LENGTH)
		return xstrdup(text);

	const char *end = text + length - SHOWN_END;

	while (start && is_within_character(text[start]))
		start--;
	while (is_within_character(*end))
		end++;
	return xasprintf("%.*s" ELLIPSIS "%s", start, text, end);
}

/* Groups go by labels, so titles, or their pools, that differ must not share one. */
static void add_labels(struct view *view, bool of_pools)
{
	u32 count = view->title_labels.count;
	struct title_label *titles = pool_at(&view->title_labels, 0);
	AUTO_FREE char **texts = xcalloc(count, sizeof(*texts));
	AUTO_FREE char **labels = xcalloc(count, sizeof(*labels));

	for (u32 i = 0; i < count; i++) {
		const char *title = profile_string(view->profile, titles[i].title);

		texts[i] = of_pools ? pool_name(title) : xstrdup(title);
		labels[i] = shorten(texts[i]);
	}
	labels_tell_apart(labels, (const char *const *)texts, count, SHOWN_LENGTH);
	for (u32 i = 0; i < count; i++) {
		*(of_pools ? &titles[i].pool_label : &titles[i].label) =
			profile_add_string(view->profile, labels[i]);
		free(labels[i]);
		free(texts[i]);
	}
}

void titles_choose(struct view *view)
{
	const struct profile *profile = view->profile;

	if (view->options->ignores_titles || !profile_has_titles(profile))
		return;
	view->title_labels = POOL_KEYED(struct title_label, label);
	for (u32 id = 0; id < profile->threads.count; id++)
		pool_get(&view->title_labels, &profile_thread(profile, id)->title);
	add_labels(view, false);
	add_labels(view, true);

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

static const struct title_label *label_of(const struct view *view, u32 title)
{
	return pool_at(&view->title_labels, pool_find(&view->title_labels, &title));
}

const char *title_shortened(const struct view *view, u32 title)
{
	return profile_string(view->profile, label_of(view, title)->label);
}

static u32 title_at(const struct view *view, u32 thread, bool is_main)
{
	const struct view_thread *known = &view->threads[thread];
	u32 title = profile_thread(view->profile, thread)->title;

	return !is_main && title && known->main_title && known->life_share > 0 ? title
									       : known->main_title;
}

const char *shown_process_as(const struct view *view, u32 thread, bool is_main, bool is_pool)
{
	const struct profile *profile = view->profile;
	u32 title = title_at(view, thread, is_main);

	if (title && is_pool)
		return profile_string(profile, label_of(view, title)->pool_label);
	return title ? title_shortened(view, title)
		     : name_or_unnamed(
			       profile_string(profile, profile_thread(profile, thread)->process));
}

const char *shown_process(const struct view *view, u32 thread)
{
	return shown_process_as(view, thread, true, false);
}
