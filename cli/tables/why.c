#include "cli/tables/why.h"

#include <string.h>

#include "cli/print/json.h"
#include "cli/print/table.h"
#include "cli/tables/cause_text.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"
#include "cli/view/waits.h"

/* Every wake-up takes some microseconds. Less than this share of the recording is no finding. */
#define NEGLIGIBLE 0.01

#define DOUBTFUL_CAUSES 3

#define INDENT "                "

static struct number time_of(const struct view *view, u64 ns)
{
	return number_time(view_figure(view, (double)ns));
}

static void print_figures(const struct view *view, const struct causes *causes, u64 ns,
			  const char *subject, const char *text)
{
	print_line("%8s %5.0f%%  %s%s%s", time_of(view, ns).text,
		   100.0 * (double)ns / (double)causes->lost_ns, subject ?: "",
		   subject ? " waited " : "", text);
}

static void print_process_title(const struct view *view, const char *whose, u32 title)
{
	if (title)
		print_line(INDENT " %s title: %s", whose, title_shortened(view, title));
}

static void print_cause(const struct view *view, const struct causes *causes, size_t shown,
			size_t place, bool names_waiters)
{
	const struct cause *cause = &causes->list.items[place];
	AUTO_FREE char *waiters = names_waiters ? threads_text(view, &cause->waiters) : NULL;
	AUTO_FREE char *first = cause_line(view, cause, 0);
	AUTO_FREE char *stack = cause_stack_text_among(view, causes->list.items, shown, place);

	print_figures(view, causes, cause->ns, waiters, first);
	for (size_t at = 1; at < cause_lines(cause); at++) {
		AUTO_FREE char *line = cause_line(view, cause, at);

		print_line(INDENT " %s", line);
	}
	if (stack)
		print_line(INDENT " %s", stack);
	print_process_title(view, "waiter's", cause->waiter_title);
	if (cause->hops.count > 1)
		print_process_title(view, "cause's", cause->title);
}

static void print_doubts(const struct view *view, const struct causes *doubtful)
{
	if (!doubtful || (double)doubtful->lost_ns < NEGLIGIBLE * (double)view_duration(view))
		return;
	print_line(
		"Another %s may be waits for work or for a lock: their stacks are cut or have no names.",
		time_of(view, doubtful->lost_ns).text);

	size_t shown = MIN(DOUBTFUL_CAUSES, doubtful->list.count);

	for (size_t i = 0; i < shown; i++)
		print_cause(view, doubtful, shown, i, true);
}

static void print_rest(const struct view *view, const struct causes *causes)
{
	print_doubts(view, causes->doubtful);
	print_line("Besides, the threads ran for %s, and waited for work for %s.",
		   time_of(view, causes->running_ns).text, time_of(view, causes->idle_ns).text);
	if ((double)causes->unjudged_ns > NEGLIGIBLE * (double)view_duration(view))
		print_line("%s of waits cannot be judged, since their stacks or states were lost.",
			   time_of(view, causes->unjudged_ns).text);
}

void why_print_text(const struct view *view, const struct causes *causes, size_t top,
		    double min_percent)
{
	if (!causes->lost_ns ||
	    (min_percent && (double)causes->lost_ns < NEGLIGIBLE * (double)view_duration(view))) {
		print_title("No time to speak of was lost to waits: %s in all.",
			    time_of(view, causes->lost_ns).text);
		print_rest(view, causes);
		return;
	}

	size_t shown = 1;
	u64 rest_ns = causes->lost_ns;

	while (shown < MIN(top, causes->list.count) &&
	       100 * (double)causes->list.items[shown].ns >= min_percent * (double)causes->lost_ns)
		shown++;

	AUTO_FREE char *waiters = threads_text(view, &causes->waiters);
	bool is_one_pool = threads_are_one_pool(view, &causes->waiters);

	print_title("%s lost %s to waits.", waiters, time_of(view, causes->lost_ns).text);
	for (size_t i = 0; i < shown; i++) {
		print_cause(view, causes, shown, i, !is_one_pool);
		rest_ns -= causes->list.items[i].ns;
	}
	if (rest_ns) {
		size_t count = causes->list.count - shown;
		AUTO_FREE char *text =
			xasprintf("for %zu smaller cause%s", count, count > 1 ? "s" : "");

		print_figures(view, causes, rest_ns, NULL, text);
	}
	print_rest(view, causes);
}

static u32 tid_of(const struct view *view, u32 thread)
{
	return profile_thread(view->profile, thread)->tid;
}

static void put_tids(const struct view *view, const char *key, const id_list *threads)
{
	printf(", \"%s\": [", key);
	for (size_t i = 0; i < threads->count; i++)
		printf("%s%u", i ? ", " : "", tid_of(view, threads->items[i]));
	putchar(']');
}

static void put_text(const char *key, const char *text)
{
	fputs(", ", stdout);
	if (text && *text)
		json_put_text(stdout, key, text);
	else
		printf("\"%s\": null", key);
}

/* A runnable thread has a reason only if it is throttled. */
static const char *awaited(const struct typical_hop *hop)
{
	if (hop->state == STATE_RUNNABLE && hop->reason != WAIT_THROTTLED)
		return "runnable";
	return hop->state == STATE_RUNNING || hop->state == STATE_UNKNOWN
		       ? NULL
		       : reason_name(hop->reason);
}

static char *summary_of(const struct view *view, const struct cause *cause)
{
	char *summary = cause_line(view, cause, 0);

	for (size_t at = 1; at < cause_lines(cause); at++) {
		AUTO_FREE char *start = summary, *line = cause_line(view, cause, at);

		summary = xasprintf("%s %s", start, line);
	}
	return summary;
}

static void put_cause(const struct view *view, const struct cause *cause)
{
	const struct profile *profile = view->profile;
	const struct typical_hop *first = cause->hops.items, *last = first + cause->hops.count - 1;
	const struct profile_thread *culprit = profile_thread(profile, last->thread);
	AUTO_FREE char *place = first->place ? function_label(profile, first->place) : NULL;
	AUTO_FREE char *summary = summary_of(view, cause);

	printf("{\"ns\": %s", number_plain(view_figure(view, (double)cause->ns)).text);
	put_text("reason", awaited(first));
	put_text("function", place);
	put_text("lock", profile_string(profile, first->lock));
	put_tids(view, "waiters", &cause->waiters);
	put_tids(view, "behind", &cause->ahead);
	fputs(", \"chain\": [", stdout);
	for (size_t i = 1; i < cause->hops.count; i++)
		printf("%s%u", i > 1 ? ", " : "", tid_of(view, first[i].thread));
	printf("], \"tid\": %u, \"pid\": %u", culprit->tid, culprit->pid);
	put_tids(view, "tids", &cause->culprits);
	put_text("name", name_or_unnamed(profile_string(profile, culprit->name)));
	put_text("process", name_or_unnamed(profile_string(profile, culprit->process)));
	put_text("title", cause->title ? profile_string(profile, cause->title) : NULL);
	put_text("waiter_title",
		 cause->waiter_title ? profile_string(profile, cause->waiter_title) : NULL);
	put_text("state", state_name(last->state));
	put_text("waits_for", awaited(last));
	printf(", \"deadlock\": %s, \"unattributed\": %s, \"stack\": [",
	       cause->ending == ENDS_IN_DEADLOCK ? "true" : "false",
	       cause->ending == ENDS_UNKNOWN ? "true" : "false");
	for (size_t i = 0; i < cause->stack.count; i++) {
		AUTO_FREE char *label = function_label(profile, cause->stack.items[i]);

		fputs(i ? ", " : "", stdout);
		json_put_string(stdout, label);
	}
	putchar(']');
	put_text("summary", summary);
	putchar('}');
}

void why_print_json(const struct view *view, const struct causes *causes, size_t top)
{
	putchar('[');
	for (size_t i = 0; i < MIN(top, causes->list.count); i++) {
		fputs(i ? ",\n" : "\n", stdout);
		put_cause(view, &causes->list.items[i]);
	}
	puts(causes->list.count ? "\n]" : "]");
}
