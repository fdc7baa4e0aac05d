#include "cli/tables/cause_text.h"

#include <stdarg.h>
#include <string.h>

#include "cli/view/groups.h"
#include "cli/view/library.h"
#include "cli/view/names.h"
#include "lib/base/text.h"

#define NAMED_POOLS 2
#define BRIEF_HOPS 4 /* the waiter, its holder, the last that waited, and the culprit */
#define SHOWN_CALLERS 2
#define SHOWN_CALLEES 6
#define COMPARED_CAUSES 50

/* What a thread waits for, and what the thread that it waits for has to do with that. */
struct phrase {
	const char *awaited, *link;
};

static const struct phrase blocked_phrases[WAIT_REASONS] = {
	[WAIT_LOCK] = { "for a lock", "held by" },
	[WAIT_GIL] = { "for the GIL", "held by" },
	[WAIT_CONDITION] = { "for a condition", "signalled by" },
	[WAIT_SLEEP] = { "for a timer", "until woken by" },
	[WAIT_POLL] = { "for an event", "sent by" },
	[WAIT_EVENT] = { "for an event", "sent by" },
	[WAIT_DISK] = { "for the disk", "until woken by" },
	[WAIT_PIPE] = { "for a pipe", "whose other end is" },
	[WAIT_SOCKET] = { "for a socket", "whose other end is" },
	[WAIT_CHILD] = { "for a child", "namely" },
	[WAIT_STOPPED] = { "for the end of a stop", "until continued by" },
	[WAIT_SAFEPOINT] = { "for a garbage collection or another safepoint", "ended by" },
	[WAIT_DEVICE] = { "for a device", "until woken by" },
};

static struct phrase phrase_of(const struct typical_hop *hop)
{
	bool is_pipe = hop->reason == WAIT_PIPE;

	if (hop->state == STATE_RUNNABLE)
		return hop->reason == WAIT_THROTTLED
			       ? (struct phrase){ "for a CPU, throttled by a cgroup's limit",
						  "used by" }
			       : (struct phrase){ "for a CPU", "which went to" };
	if (hop->direction == DIRECTION_SEND)
		return (struct phrase){ is_pipe ? "for room in a pipe" : "to send on a socket",
					"read by" };
	if (hop->direction == DIRECTION_REPLY)
		return (struct phrase){ "for a reply on a socket", "from" };
	if (hop->direction == DIRECTION_REQUEST)
		return (struct phrase){ "for a client's next request", "from" };
	if (hop->direction == DIRECTION_ACCEPT)
		return (struct phrase){ "for a connection", "from" };
	if (hop->reason < WAIT_REASONS && blocked_phrases[hop->reason].awaited)
		return blocked_phrases[hop->reason];
	return (struct phrase){ "in the kernel", "until woken by" };
}

static const char *thread_name(const struct profile *profile, u32 thread)
{
	return name_or_unnamed(profile_string(profile, profile_thread(profile, thread)->name));
}

static char *thread_text(const struct view *view, u32 thread)
{
	u32 tid = profile_thread(view->profile, thread)->tid;

	return tid ? xasprintf("%s (%u)", thread_name(view->profile, thread), tid)
		   : xstrdup(thread ? thread_name(view->profile, thread) : NAME_UNKNOWN_THREAD);
}

static bool is_same_pool(const struct profile *profile, u32 thread, u32 other)
{
	AUTO_FREE char *pool = pool_name(thread_name(profile, thread));
	AUTO_FREE char *other_pool = pool_name(thread_name(profile, other));

	return profile_thread(profile, thread)->process ==
		       profile_thread(profile, other)->process &&
	       strcmp(pool, other_pool) == 0;
}

bool threads_are_one_pool(const struct view *view, const id_list *threads)
{
	for (size_t i = 1; i < threads->count; i++)
		if (!is_same_pool(view->profile, threads->items[0], threads->items[i]))
			return false;
	return true;
}

/* Appends to a text, which it frees. */
static PRINTF_LIKE(2, 3) void append(char **text, const char *format, ...)
{
	AUTO_FREE char *start = *text, *end = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&end, format, arguments) < 0)
		end = NULL;
	va_end(arguments);
	*text = xasprintf("%s%s", start ?: "", (char *)allocated(end));
}

char *threads_text(const struct view *view, const id_list *threads)
{
	AUTO_FREE bool *is_named = xcalloc(threads->count, sizeof(bool));
	size_t left = threads->count;
	char *text = NULL;

	for (size_t first = 0, pools = 0; left && pools < NAMED_POOLS; first++) {
		size_t members = 0;

		if (is_named[first])
			continue;
		for (size_t i = first; i < threads->count; i++)
			if (!is_named[i] &&
			    is_same_pool(view->profile, threads->items[first], threads->items[i]))
				members += is_named[i] = true;
		left -= members;

		AUTO_FREE char *name =
			members == 1 ? thread_text(view, threads->items[first])
				     : pool_name(thread_name(view->profile, threads->items[first]));

		append(&text, "%s%s", !pools++ ? "" : left ? ", " : " and ", name);
		if (members > 1)
			append(&text, " (%zu threads)", members);
	}
	if (left)
		append(&text, " and %zu more", left);
	return text;
}

static void append_wait(char **text, const struct view *view, const struct typical_hop *hop)
{
	u32 lock = named_lock(view->profile, hop);

	if (lock)
		append(text, "for the lock %s", profile_string(view->profile, lock));
	else
		append(text, "%s", phrase_of(hop).awaited);
	if (hop->state == STATE_BLOCKED && hop->place) {
		AUTO_FREE char *place = function_brief_label(view->profile, hop->place);

		append(text, " in %s", place);
	}
}

static void append_ending(char **text, const struct view *view, const struct cause *cause)
{
	const struct typical_hop *last = &cause->hops.items[cause->hops.count - 1];
	const char *name = thread_name(view->profile, cause->peer);
	bool is_thread = profile_thread(view->profile, cause->peer)->tid;
	u32 pid = profile_thread(view->profile, cause->peer)->pid;
	AUTO_FREE char *peer = thread_text(view, cause->peer);

	if (cause->ending == ENDS_IN_DEADLOCK)
		append(text, ", %s %s: a deadlock", phrase_of(last).link, peer);
	else if (strcmp(name, WAKER_HIDDEN) == 0)
		append(text, ", %s a thread that you may not see", phrase_of(last).link);
	else if (pid && !is_thread)
		append(text, ", %s a thread of %s (%u)", phrase_of(last).link, name, pid);
	else if (cause->ending == ENDS_UNKNOWN)
		append(text, "; unattributed: %s",
		       is_thread ? "the chain of waits has no end"
		       : last->reason == WAIT_LOCK || last->reason == WAIT_GIL
			       ? "its holder was not seen"
			       : "the wait had not ended");
	else if (is_thread)
		append(text, ", %s %s, which was not recorded", phrase_of(last).link, peer);
	else if (last->state == STATE_RUNNABLE && last->reason != WAIT_THROTTLED)
		append(text, ", with no other thread seen on it");
	else if (last->state == STATE_BLOCKED && last->reason != WAIT_SLEEP &&
		 strcmp(name, WAKER_TIMER) == 0)
		append(text, ", until a timeout");
}

static bool is_wait(const struct typical_hop *hop)
{
	return hop->state == STATE_BLOCKED || hop->state == STATE_RUNNABLE;
}

size_t cause_lines(const struct cause *cause)
{
	return cause->hops.count - !is_wait(&cause->hops.items[cause->hops.count - 1]);
}

/* If the line names the culprits, it ends before them, and `rest` gets what follows them. */
static char *line_around_culprits(const struct view *view, const struct cause *cause, size_t at,
				  char **rest)
{
	const struct typical_hop *hop = &cause->hops.items[at], *next = hop + 1;
	char *text = at ? xstrdup("which waited ") : NULL;

	if (!at && cause->is_varied)
		append(&text, "in several ways, such as ");
	append_wait(&text, view, hop);
	if (!at && !cause->is_varied && hop->state == STATE_BLOCKED && hop->place &&
	    cause->place_count > 1)
		append(&text, " and elsewhere");
	if (at + 1 == cause->hops.count) {
		append_ending(&text, view, cause);
		return text;
	}

	AUTO_FREE char *ahead = at ? NULL : threads_text(view, &cause->ahead);
	const char *end = "";

	if (ahead)
		append(&text, ", in a queue behind %s", ahead);
	append(&text, ", %s ", ahead ? "held up by" : phrase_of(hop).link);
	if (is_wait(next))
		end = ",";
	else if (next->state == STATE_UNKNOWN)
		end = cause->is_recorded ? ", which has no sample for that time"
					 : ", which was not recorded";
	else if (hop->state != STATE_RUNNABLE)
		end = ", which was running";
	if (at + 2 == cause->hops.count && cause->ending != ENDS_IN_DEADLOCK) {
		*rest = xstrdup(end);
		return text;
	}

	AUTO_FREE char *who = thread_text(view, next->thread);

	append(&text, "%s%s", who, end);
	return text;
}

char *cause_line(const struct view *view, const struct cause *cause, size_t at)
{
	AUTO_FREE char *rest = NULL;
	char *text = line_around_culprits(view, cause, at, &rest);
	AUTO_FREE char *culprits = rest ? threads_text(view, &cause->culprits) : NULL;

	if (rest)
		append(&text, "%s%s", culprits, rest);
	return text;
}

size_t cause_hops_passed(const struct cause *cause)
{
	return cause->hops.count - MIN(cause->hops.count, BRIEF_HOPS);
}

char *cause_around_culprits(const struct view *view, const struct cause *cause, char **rest)
{
	char *text = NULL;

	*rest = NULL;
	for (size_t at = 0; at < cause_lines(cause); at++) {
		char **end = *rest ? rest : &text;

		if (at == 1 && cause_hops_passed(cause)) {
			at += cause_hops_passed(cause) + 1;
			append(end, " and so on through %zu more threads, the last of", at - 1);
		}

		AUTO_FREE char *line = line_around_culprits(view, cause, at, rest);

		append(end, "%s%s", at ? " " : "", line);
	}
	return text;
}

static bool is_unnamed(const struct profile *profile, u32 function)
{
	return profile_function(profile, function)->flags & FUNCTION_UNNAMED;
}

static bool has_function(const id_list *functions, u32 function)
{
	for (size_t i = 0; i < functions->count; i++)
		if (functions->items[i] == function)
			return true;
	return false;
}

/*
 * From the program's first function to the first of a library that it calls, then the innermost.
 * A 0 stands for functions that are left out, such as those without names.
 */
static id_list telling_functions(const struct profile *profile, const struct cause *cause,
				 const id_list *stack, const id_list *kept)
{
	size_t first = 0, end = stack->count;
	id_list shown = {};

	while (first < end && function_is_library(profile, stack->items[first]))
		first++;
	if (first == end)
		first = 0;
	while (end > first + 1 && function_is_library(profile, stack->items[end - 1]) &&
	       function_is_library(profile, stack->items[end - 2]))
		end--;
	for (size_t i = first; i < end; i++)
		if (i + 1 == end || !is_unnamed(profile, stack->items[i]) ||
		    has_function(kept, stack->items[i]))
			VECTOR_PUSH(&shown, stack->items[i]);
		else if (shown.count && shown.items[shown.count - 1])
			VECTOR_PUSH(&shown, 0);
	if (end < stack->count &&
	    (cause->hops.items[cause->hops.count - 1].state == STATE_RUNNING || end == 1)) {
		if (end + 1 < stack->count)
			VECTOR_PUSH(&shown, 0);
		VECTOR_PUSH(&shown, stack->items[stack->count - 1]);
	}
	return shown;
}

/* The outermost functions and the innermost, and among those some of the program's own. */
static bool is_shown(size_t at, size_t count, size_t own_end)
{
	const size_t half = SHOWN_CALLEES / 2;

	if (at < SHOWN_CALLERS || count <= SHOWN_CALLERS + SHOWN_CALLEES + 1)
		return true;
	if (!own_end || count - own_end <= half)
		return at >= count - SHOWN_CALLEES;
	return at >= count - half || (at < own_end && at + half >= own_end);
}

/* Past the last function of the program: a script's own if there is one, and not a package's. */
static size_t find_own_end(const struct profile *profile, const id_list *shown)
{
	const u32 *functions = shown->items;
	size_t end;

	for (end = shown->count; end > SHOWN_CALLERS; end--)
		if (function_is_scripted(profile, functions[end - 1]) &&
		    !function_is_installed(profile, functions[end - 1]))
			return end;
	for (end = shown->count; end > SHOWN_CALLERS; end--)
		if (function_is_scripted(profile, functions[end - 1]))
			return end;
	for (end = shown->count; end; end--)
		if (functions[end - 1] && !function_is_library(profile, functions[end - 1]))
			break;
	return end;
}

static bool shows_waiter(const struct cause *cause)
{
	if (!cause->waiter_stack.count)
		return false;

	u32 reason = cause->hops.items[MAX(cause->hops.count, 2) - 2].reason;

	return !cause->stack.count || waits_for_an_answer(reason);
}

static const id_list *shown_stack(const struct cause *cause)
{
	return shows_waiter(cause) ? &cause->waiter_stack : &cause->stack;
}

/* The functions in `kept` are not left out. */
static char *stack_text(const struct view *view, const struct cause *cause, const id_list *kept)
{
	bool is_waiters = shows_waiter(cause);
	id_list shown = telling_functions(view->profile, cause, shown_stack(cause), kept);
	AUTO_FREE u32 *functions = shown.items;
	size_t own_end = find_own_end(view->profile, &shown);
	char *text = NULL;

	/* Where a thread was preempted is a matter of chance. */
	if (cause->hops.items[cause->hops.count - 1].state == STATE_RUNNABLE &&
	    cause->hops.count == 1)
		return NULL;
	for (size_t i = 0; i < shown.count; i++) {
		bool is_told =
			is_shown(i, shown.count, own_end) || has_function(kept, functions[i]);
		AUTO_FREE char *label = is_told && functions[i]
						? function_brief_label(view->profile, functions[i])
						: xstrdup("..");

		if (!text || !text_ends_with(text, "> ..") || strcmp(label, "..") != 0)
			append(&text, "%s%s",
			       i	    ? " > "
			       : is_waiters ? "the wait was in "
					    : "",
			       label);
	}
	return text;
}

char *cause_stack_text(const struct view *view, const struct cause *cause)
{
	return stack_text(view, cause, &(id_list){});
}

/* The first named function that the other stack lacks, or else the one at which they part; or 0. */
static u32 distinction(const struct profile *profile, const id_list *stack, const id_list *other)
{
	size_t at = 0;

	while (at < MIN(stack->count, other->count) && stack->items[at] == other->items[at])
		at++;
	for (size_t i = at; i < stack->count; i++)
		if (!is_unnamed(profile, stack->items[i]) && !has_function(other, stack->items[i]))
			return stack->items[i];
	return at < stack->count ? stack->items[at] : 0;
}

char *cause_stack_text_among(const struct view *view, const struct cause *causes, size_t count,
			     size_t at)
{
	AUTO_FREE char *text = cause_stack_text(view, &causes[at]);
	id_list kept = {};

	for (size_t i = 0; text && at < COMPARED_CAUSES && i < MIN(count, COMPARED_CAUSES); i++) {
		AUTO_FREE char *other = cause_stack_text(view, &causes[i]);

		if (other && strcmp(text, other) == 0)
			VECTOR_PUSH(&kept, distinction(view->profile, shown_stack(&causes[at]),
						       shown_stack(&causes[i])));
	}

	char *told_apart = stack_text(view, &causes[at], &kept);

	free(kept.items);
	return told_apart;
}
