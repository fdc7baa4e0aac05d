#include <string.h>

#include "cli/analysis/thread_stacks.h"
#include "cli/print/json.h"
#include "cli/print/label.h"
#include "cli/print/table.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"
#include "cli/view/waits.h"
#include "lib/base/buffer.h"

static const char *thread_name(const struct view *view, const struct thread_stack *place)
{
	return profile_string(view->profile, profile_thread(view->profile, place->thread)->name);
}

static const char *process_name(const struct view *view, const struct thread_stack *place)
{
	return profile_string(view->profile, profile_thread(view->profile, place->thread)->process);
}

/* Neighbours of one name share it: "worker (815, 816), logger (817)". */
static char *list_threads(const struct view *view, const struct thread_stack *place)
{
	struct buffer list = {};

	for (u32 i = 0; i < place->group_size; i++) {
		const char *name = thread_name(view, place + i);
		AUTO_FREE char *item = i && name == thread_name(view, place + i - 1)
					       ? xasprintf(", %u", place[i].tid)
					       : xasprintf("%s%s (%u", i ? "), " : "",
							   name_or_unnamed(name), place[i].tid);

		buffer_add(&list, item, strlen(item));
	}
	buffer_add(&list, ")", sizeof(")"));
	return (char *)list.data;
}

static char *describe_lock(const struct view *view, const struct thread_stack *place)
{
	const struct profile *profile = view->profile;
	const struct profile_thread *holder = profile_thread(profile, place->holder);
	const char *name = name_or_unnamed(profile_string(profile, holder->name));
	AUTO_FREE char *lock =
		place->reason == WAIT_GIL ? xstrdup("the GIL")
		: place->lock ? xasprintf("the lock %s", profile_string(profile, place->lock))
			      : xstrdup("a lock");

	if (!holder->pid)
		return xasprintf("%s, held by a thread that you may not see", lock);
	return xasprintf("%s, held by %s%s (%u)", lock, holder->tid ? "" : "a thread of ", name,
			 holder->tid ?: holder->pid);
}

static void print_deadlock(const struct view *view, const thread_stack_list *places,
			   const struct thread_stack *first)
{
	const struct thread_stack *place = first;

	putchar('\n');
	print_title("Deadlock:");
	do {
		AUTO_FREE char *lock = describe_lock(view, place);

		print_line("  %s (%u) waits for %s", name_or_unnamed(thread_name(view, place)),
			   place->tid, lock);
		place = &places->items[place->holder_place - 1];
	} while (place != first);
}

static void print_unknown_holders(const thread_stack_list *places)
{
	size_t count = 0;

	for (size_t i = 0; i < places->count; i++)
		count += places->items[i].state == STATE_BLOCKED &&
			 places->items[i].reason == WAIT_LOCK && places->items[i].is_stuck &&
			 !places->items[i].holder;
	if (count > 1)
		printf("\n%zu threads wait for locks whose holders are not known, so a deadlock among them is not named.\n",
		       count);
}

/* A line for each title among a place's processes. Without titles, the tids may say it all. */
static void print_owners(const struct view *view, const struct thread_stack *place)
{
	struct owners {
		u32 title, count;
		struct buffer pids;
	};
	AUTO_POOL struct pool titles = POOL_KEYED(struct owners, count);
	AUTO_POOL struct pool seen = POOL_OF(u32);
	bool is_news = false;

	for (u32 i = 0; i < place->group_size; i++)
		is_news |= place[i].title || place[i].tid != place[i].pid;
	for (u32 i = 0; is_news && i < place->group_size; i++) {
		u32 known = seen.count;

		if (pool_intern(&seen, &place[i].pid) < known)
			continue;

		struct owners *owners = pool_get(&titles, &place[i].title);
		AUTO_FREE char *item = xasprintf("%s%u", owners->count++ ? ", " : "", place[i].pid);

		buffer_add(&owners->pids, item, strlen(item));
	}
	for (u32 i = 0; i < titles.count; i++) {
		struct owners *owners = pool_at(&titles, i);

		buffer_add(&owners->pids, "", 1);
		print_line("  in process%s %s%s%s", owners->count > 1 ? "es" : "",
			   (char *)owners->pids.data, owners->title ? ": " : "",
			   owners->title ? title_shortened(view, owners->title) : "");
		free(owners->pids.data);
	}
}

static void print_text(const struct view *view, const struct thread_stack *place, size_t depth,
		       bool names_owners)
{
	const struct profile *profile = view->profile;
	AUTO_FREE char *threads = list_threads(view, place);
	bool has_reason = place->state == STATE_BLOCKED && place->reason != WAIT_OTHER;
	u32 id = place->stack;

	putchar('\n');
	print_title("%u thread%s %s%s%s%s: %s", place->group_size,
		    place->group_size == 1 ? "" : "s", state_name(place->state),
		    has_reason ? " (" : "", has_reason ? reason_name(place->reason) : "",
		    has_reason ? ")" : "", threads);
	if (names_owners)
		print_owners(view, place);
	if (place->holder) {
		AUTO_FREE char *lock = describe_lock(view, place);

		print_line("  waiting for %s", lock);
	}
	if (!id)
		puts("  " MARKER_NO_FRAMES);
	for (size_t i = 0; id && i < depth; i++, id = profile_stack(profile, id)->parent) {
		u32 function = stack_function(profile, id);
		AUTO_FREE char *label = frame_label(view, profile_stack(profile, id)->frame);
		const char *module = profile_function(profile, function)->kind == FUNCTION_KERNEL
					     ? ""
					     : module_name(profile, function);
		AUTO_FREE char *raw = xasprintf("%s%s%s", label, *module ? "  in " : "", module);
		AUTO_FREE char *text = label_printable(raw);

		printf("  #%-3zu %s\n", i, text);
	}
	if (id)
		printf("  ... %u frame%s skipped\n", profile_stack(profile, id)->depth,
		       profile_stack(profile, id)->depth == 1 ? "" : "s");
}

static void put_member(const char *key, const char *text)
{
	fputs(", ", stdout);
	if (*text)
		json_put_text(stdout, key, text);
	else
		printf("\"%s\": null", key);
}

static void put_json_frame(const struct profile *profile, u32 stack)
{
	const struct profile_frame *frame =
		profile_frame(profile, profile_stack(profile, stack)->frame);
	const struct profile_function *function = profile_function(profile, frame->function);

	fputs("\n  {", stdout);
	json_put_text(stdout, "function", profile_string(profile, function->name));
	put_member("module", module_name(profile, frame->function));
	put_member("kind", kind_name(function->kind));
	put_member("file", profile_string(profile, function->file));
	printf(", \"line\": %s}", frame->line ? number_plain(frame->line).text : "null");
}

static void put_json_lock(const struct view *view, const thread_stack_list *places,
			  const struct thread_stack *place)
{
	const struct profile_thread *holder = profile_thread(view->profile, place->holder);
	const struct thread_stack *first = place;

	put_member("lock", profile_string(view->profile, place->lock));
	fputs(", \"holder\": ", stdout);
	if (place->holder) {
		printf("{\"tid\": %u, \"pid\": %u", holder->tid, holder->pid);
		put_member("name", profile_string(view->profile, holder->name));
		putchar('}');
	} else {
		fputs("null", stdout);
	}
	while (first < place + place->group_size && !first->deadlock)
		first++;
	if (first == place + place->group_size) {
		fputs(", \"deadlock\": null", stdout);
		return;
	}
	printf(", \"deadlock\": [%u", first->tid);
	for (place = first; (place = &places->items[place->holder_place - 1]) != first;)
		printf(", %u", place->tid);
	putchar(']');
}

static void print_json(const struct view *view, const thread_stack_list *places,
		       const struct thread_stack *place, size_t depth)
{
	u32 id = place->stack;

	printf("{\"pid\": %u", place->pid);
	put_member("process", process_name(view, place));
	put_member("title", profile_string(view->profile, place->title));
	put_member("state", state_name(place->state));
	put_member("wait_reason", place->state == STATE_BLOCKED ? reason_name(place->reason) : "");
	put_json_lock(view, places, place);
	fputs(", \"threads\": [", stdout);
	for (u32 i = 0; i < place->group_size; i++) {
		printf("%s{\"tid\": %u, ", i ? ", " : "", place[i].tid);
		json_put_text(stdout, "name", thread_name(view, place + i));
		putchar('}');
	}
	fputs("], \"frames\": [", stdout);
	for (size_t i = 0; id && i < depth; i++, id = profile_stack(view->profile, id)->parent) {
		if (i)
			putchar(',');
		put_json_frame(view->profile, id);
	}
	printf("], \"skipped_frames\": %u}", profile_stack(view->profile, id)->depth);
}

/* Returns whether the heading is that of several processes. */
static bool print_process(const struct view *view, const thread_stack_list *places, size_t first)
{
	const struct thread_stack *place = &places->items[first];
	AUTO_POOL struct pool pids = POOL_OF(u32);
	size_t end = first;

	while (end < places->count && places->items[end].first_pid == place->first_pid)
		pool_intern(&pids, &places->items[end++].pid);
	if (first)
		putchar('\n');
	if (pids.count > 1) {
		print_line("%u processes named %s, threads: %zu", pids.count,
			   process_name(view, place), end - first);
		return true;
	}
	print_line("Process %s (%u), threads: %zu", process_name(view, place), place->pid,
		   end - first);
	if (place->title)
		print_line("  %s", title_shortened(view, place->title));
	return false;
}

void thread_stacks_print(const struct view *view, const thread_stack_list *places, size_t depth,
			 bool json)
{
	bool are_several = false;

	for (size_t i = 0; i < places->count; i += places->items[i].group_size) {
		const struct thread_stack *place = &places->items[i];

		if (json) {
			puts(i ? "," : "[");
			print_json(view, places, place, depth);
			continue;
		}
		if (!i || place->first_pid != place[-1].first_pid)
			are_several = print_process(view, places, i);
		print_text(view, place, depth, are_several);
	}
	for (size_t i = 0; !json && i < places->count; i++)
		if (places->items[i].deadlock == places->items[i].tid)
			print_deadlock(view, places, &places->items[i]);
	if (json)
		puts(places->count ? "\n]" : "[]");
	else
		print_unknown_holders(places);
}
