#include "cli/tables/incidents.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cli/print/number.h"
#include "cli/print/table.h"
#include "cli/sources/history/when.h"
#include "cli/sources/target/unit_names.h"
#include "cli/view/names.h"
#include "lib/base/text.h"
#include "lib/profile/incidents.h"
#include "lib/profile/library.h"
#include "lib/profile/name_hints.h"
#include "lib/protocol/message.h"
#include "lib/protocol/container.h"

/* So many functions that only do the waiting for their caller are passed over. */
#define MOST_PLUMBING 8

/* What led up to a kill. */
#define BEFORE_OOM_NS (60 * NS_PER_SEC)

static const struct {
	const char *name, *command;
} kinds[INCIDENT_KINDS] = {
	[INCIDENT_STALL] = { "stall", "why" },
	[INCIDENT_CPU] = { "cpu", "report" },
	[INCIDENT_STARVED] = { "starved", "why" },
	[INCIDENT_OOM] = { "oom", "report" },
};

static bool is_nameless(const struct profile *profile, u32 stack)
{
	const struct profile_function *function =
		profile_function(profile, stack_function(profile, stack));

	return function->flags & FUNCTION_UNNAMED || function->kind == FUNCTION_MARKER;
}

static u32 own_caller(const struct profile *profile, u32 stack)
{
	return stack_without_library(profile, profile_stack(profile, stack)->parent);
}

/* The outermost function of a lock that the program has built itself, as LockRelationOid(); or 0.
 */
static u32 own_lock_function(const struct profile *profile, const struct profile_incident *incident)
{
	u32 at = stack_without_library(profile, incident->example.stack), found = 0;

	if (incident->kind != INCIDENT_STALL || wait_is_never_for_work(profile, &incident->example))
		return 0;
	for (u32 passed = 0; at && passed <= MOST_PLUMBING;
	     passed++, at = own_caller(profile, at)) {
		if (!is_nameless(profile, at) &&
		    !name_is_plumbing(profile, stack_function(profile, at)))
			break;

		enum name_hint hint = name_hint(profile, stack_function(profile, at));

		if (hint == HINT_LOCK || hint == HINT_BORROW)
			found = stack_function(profile, at);
	}
	return found;
}

/* The program's own function with a name that says something, or else the innermost with a name; or
 * 0. */
static u32 telling_function(const struct profile *profile, const struct profile_incident *incident)
{
	u32 stack = incident->example.stack, own = stack_without_library(profile, stack), named = 0;

	for (u32 at = own, passed = 0; at && passed <= MOST_PLUMBING;
	     passed++, at = own_caller(profile, at)) {
		if (is_nameless(profile, at))
			continue;
		if (incident->kind == INCIDENT_CPU ||
		    !name_is_plumbing(profile, stack_function(profile, at)))
			return stack_function(profile, at);
		named = named ?: at;
	}
	for (u32 at = stack; at && !named; at = profile_stack(profile, at)->parent)
		if (!is_nameless(profile, at) &&
		    profile_function(profile, stack_function(profile, at))->kind != FUNCTION_KERNEL)
			named = at;
	return stack_function(profile, named ?: own);
}

static char *describe_thread(const struct profile *profile, u32 id)
{
	const struct profile_thread *thread = profile_thread(profile, id);

	return thread->tid ? xasprintf("%s (tid %u)", profile_string(profile, thread->name),
				       thread->tid)
			   : xstrdup("a thread that is not shown");
}

static const char *object_of_wait(const struct profile *profile, const struct profile_sample *wait)
{
	static const char *const by_reason[WAIT_REASONS] = {
		[WAIT_LOCK] = " for a lock",
		[WAIT_SLEEP] = " asleep",
		[WAIT_DISK] = " for a disk or file system",
		[WAIT_PIPE] = " on a pipe",
		[WAIT_SOCKET] = " on a socket",
		[WAIT_CHILD] = " for a child process",
		[WAIT_STOPPED] = ", stopped or frozen,",
		[WAIT_GIL] = " for the GIL",
		[WAIT_SAFEPOINT] = " at a safepoint",
		[WAIT_CONDITION] = " on a condition",
	};
	enum wait_direction direction = sample_get(profile, wait, ATTR_DIRECTION);

	if (direction == DIRECTION_REPLY || direction == DIRECTION_SEND)
		return direction == DIRECTION_REPLY ? " for a reply" : " for a peer to read";
	return by_reason[sample_get(profile, wait, ATTR_REASON)] ?: "";
}

static char *summarize(const struct profile *profile, const struct profile_incident *incident,
		       const char *function)
{
	const struct profile_sample *example = &incident->example;
	u32 holder_id = sample_get(profile, example, ATTR_HOLDER);
	const char *lock = profile_string(profile, sample_get(profile, example, ATTR_LOCK));
	AUTO_FREE char *holder = holder_id ? describe_thread(profile, holder_id) : NULL;
	AUTO_FREE char *place = xasprintf("%s%s", function ? " in " : "", function ?: "");
	AUTO_FREE char *length = xasprintf("%s%s", number_time((double)example->ns).text,
					   incident->goes_on ? " so far" : "");
	double level = incident->level / 1000.0, usual = incident->usual_level / 1000.0;

	switch (incident->kind) {
	case INCIDENT_STALL:
		return xasprintf("%u thread%s waited %s%s%s%s%s%s%s%s", incident->threads,
				 incident->threads == 1 ? "" : "s", length,
				 own_lock_function(profile, incident)
					 ? " for a lock"
					 : object_of_wait(profile, example),
				 lock[0] ? " (" : "", lock, lock[0] ? ")" : "", place,
				 holder ? ", held by " : "", holder ?: "");
	case INCIDENT_CPU:
		return xasprintf("used %.2f CPUs for %s, where %.2f is usual%s%s", level, length,
				 usual, function ? ", most of all" : "", place);
	case INCIDENT_STARVED:
		return xasprintf(
			"%s for %s: %.2f threads waited for a CPU on average, where %.2f is usual%s%s",
			sample_get(profile, example, ATTR_REASON) == WAIT_THROTTLED
				? "throttled by its cgroup's CPU limit"
				: "short of CPU",
			length, level, usual, holder ? ", behind " : "", holder ?: "");
	default:
		return xasprintf("process %u was killed for lack of memory",
				 profile_thread(profile, example->thread)->pid);
	}
}

/* As one word for a shell. A byte that needs more than quotes becomes a "?", which a glob matches.
 */
static char *as_word(const char *text)
{
	AUTO_FREE char *word = xstrdup(text);
	bool is_plain = word[0];

	for (char *at = word; *at; at++) {
		bool is_safe = isalnum((u8)*at) || strchr("_-./:@+", *at);

		is_plain &= is_safe;
		*at = is_safe || *at == ' ' ? *at : '?';
	}
	return is_plain ? TAKE_PTR(word) : xasprintf("'%s'", word);
}

static struct when_text as_argument(u64 time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SEC);
	struct when_text result;
	struct tm fields;

	strftime(result.text, sizeof(result.text), "%FT%T%z", localtime_r(&seconds, &fields));
	return result;
}

u64 incident_lead_up(const struct profile_incident *incident)
{
	return incident_start(incident) - (incident->kind == INCIDENT_OOM ? BEFORE_OOM_NS : 0);
}

/* The option that selects a cgroup's unit, with a blank before it, or nothing; to be freed. */
static char *filter_for(const char *cgroup)
{
	AUTO_FREE char *unit = systemd_unit_of(cgroup), *word = as_word(unit ?: "");
	struct container container;

	if (container_of_cgroup(cgroup, "", &container))
		return xasprintf(" --container %.*s", CONTAINER_SHORT_ID_LENGTH, container.id);
	if (unit && word[0] != '\'' && text_ends_with(unit, ".service"))
		return xasprintf(" --unit-name %s", word);
	return xstrdup("");
}

static char *command_for(const struct profile_incident *incident, const char *process,
			 const char *cgroup, const char *socket)
{
	u64 from_ns = incident_lead_up(incident);
	AUTO_FREE char *name = as_word(process), *filter = filter_for(cgroup),
		       *path = as_word(socket ?: "");

	return xasprintf("thprofctl %s --since %s --until %s --name %s%s%s%s",
			 kinds[incident->kind].command, as_argument(from_ns).text,
			 as_argument(incident->example.time_ns + NS_PER_SEC).text, name, filter,
			 socket ? " --socket " : "", socket ? path : "");
}

static char *function_of(const struct profile *profile, const struct profile_incident *incident)
{
	u32 id = own_lock_function(profile, incident) ?: telling_function(profile, incident);

	if (!id)
		return NULL;
	return profile_function(profile, id)->kind == FUNCTION_JAVA
		       ? function_brief_label(profile, id)
		       : function_bare_label(profile, id);
}

char *incident_summary(const struct profile *profile, const struct profile_incident *incident)
{
	AUTO_FREE char *function = function_of(profile, incident);

	return summarize(profile, incident, function);
}

const char *incident_kind_name(const struct profile_incident *incident)
{
	return kinds[incident->kind].name;
}

static json_t *text_or_null(const char *text)
{
	return text ? message_text(text) : json_null();
}

static void print_one(const struct profile *profile, const struct profile_incident *incident,
		      const char *socket, json_t *list)
{
	const struct profile_sample *example = &incident->example;
	const struct profile_thread *thread = profile_thread(profile, example->thread);
	const char *process = profile_string(profile, thread->process);
	u32 holder = profile_thread(profile, sample_get(profile, example, ATTR_HOLDER))->tid;
	AUTO_FREE char *function = function_of(profile, incident);
	const char *cgroup = profile_string(profile, incident->cgroup);
	AUTO_FREE char *unit = unit_name_of(cgroup);
	AUTO_FREE char *summary = summarize(profile, incident, function);
	AUTO_FREE char *command = command_for(incident, process, cgroup, socket);

	if (!list) {
		print_line("%.19s  %-7s  %s%s%s%s: %s", when_format(incident_start(incident)).text,
			   kinds[incident->kind].name, process, unit ? " (" : "", unit ?: "",
			   unit ? ")" : "", summary);
		print_line("    %s", command);
		return;
	}
	json_array_append_new(
		list, json_pack("{s:I, s:I, s:s, s:o, s:o, s:o, s:I, s:o, s:o, s:b, s:o}",
				"from_ns", (json_int_t)incident_start(incident), "until_ns",
				(json_int_t)example->time_ns, "kind", kinds[incident->kind].name,
				"process", message_text(process), "unit", text_or_null(unit),
				"summary", message_text(summary), "pid", (json_int_t)thread->pid,
				"function", text_or_null(function), "holder",
				holder ? json_integer(holder) : json_null(), "goes_on",
				incident->goes_on, "command", message_text(command)));
}

void incidents_print(const struct profile *profile, const char *socket, bool json)
{
	AUTO_JSON json_t *list = json ? json_array() : NULL;

	for (size_t i = 0; i < profile->incidents.count; i++)
		print_one(profile, &profile->incidents.items[i], socket, list);
	if (!json)
		return;
	json_dumpf(list, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII);
	putchar('\n');
}
