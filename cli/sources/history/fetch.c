#include "cli/sources/history/fetch.h"

#include <errno.h>
#include <string.h>

#include "cli/print/number.h"
#include "cli/sources/client/connection.h"
#include "cli/sources/history/when.h"
#include "cli/sources/target/cgroup.h"
#include "cli/sources/target/unit.h"
#include "lib/base/io.h"
#include "lib/encoding/decoder.h"
#include "lib/options/options.h"

void history_warn_of_resolution(const struct profile *profile, bool needs_waits)
{
	double thinned_ns = (double)profile_counter_sum(profile, COUNTER_THINNED);
	double summarized_ns = (double)profile_counter_sum(profile, COUNTER_SUMMARIZED);
	double unswept_ns = (double)profile_counter_sum(profile, COUNTER_UNSWEPT);
	double gap_ns = (double)profile_counter_sum(profile, COUNTER_GAP);

	if (gap_ns > 0)
		log_info(
			"%s of this range was not recorded: thprofd or its history was off, or the machine was",
			number_time(gap_ns).text);
	if (thinned_ns > 0)
		log_info(
			"%s of this range is thinned: a sample there stands for up to %s of CPU time, where it was %s",
			number_time(thinned_ns).text,
			number_time((double)profile_counter_sum(profile, COUNTER_THINNED_PERIOD))
				.text,
			number_time((double)profile->period_ns).text);
	if (summarized_ns > 0)
		log_info(
			"%s of this range is read from summaries: the times are exact, and the hottest functions estimated",
			number_time(summarized_ns).text);
	if (unswept_ns > 0 && needs_waits)
		log_warning(
			"%s of this range has neither waits nor incidents: it was kept with history-waits off, or by an older thprofd",
			number_time(unswept_ns).text);
}

char *history_describe_held(const json_t *message)
{
	if (!message_number(message, "from_ns"))
		return xstrdup("nothing");
	return xasprintf("%s to %s", when_format(message_number(message, "from_ns")).text,
			 when_format(message_number(message, "until_ns")).text);
}

/* For a message about wrong usage, so a daemon that is not there is no failure. */
static char *ask_what_is_held(const char *socket)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;

	if (!connection_try(&connection, socket))
		return xstrdup("");

	AUTO_JSON json_t *status =
		connection_ask(&connection, json_pack("{s:s}", "request", "status"));
	AUTO_FREE char *held = history_describe_held(json_object_get(status, "history"));

	return status ? xasprintf("; the history holds %s", held) : xstrdup("");
}

int history_check(const struct history_options *options, const char *command)
{
	struct time_range range;
	struct error error;

	if (!options->since)
		return options->until ? usage_error(command, "--until needs --since") : 0;

	int r = when_parse_range(options->since, options->until, clock_ns(CLOCK_REALTIME), &range,
				 &error);
	AUTO_FREE char *held = r == -EDOM ? ask_what_is_held(options->socket) : NULL;

	if (r < 0 && options->role)
		return usage_error(command, "for %s, %s%s", options->role, error.text, held ?: "");
	return r < 0 ? usage_error(command, "%s%s", error.text, held ?: "") : 0;
}

static json_t *list_of(const u32 *ids, size_t count)
{
	json_t *list = count ? json_array() : NULL;

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_integer(ids[i]));
	return list;
}

static json_t *make_request(const struct history_options *options, const struct unit *unit,
			    struct time_range range)
{
	const char *filter = options->name ?: unit->name ?: options->cgroup ?: options->container.text;
	AUTO_FREE char *description = xasprintf("history%s%.200s", filter[0] ? " of " : "", filter);

	return json_pack(
		"{s:s, s:I, s:I, s:o*, s:o*, s:o, s:o, s:o, s:b, s:o, s:s, s:b, s:b, s:b, s:b, s:s, s:b}",
		"request", "history", "since_ns", (json_int_t)range.since_ns, "until_ns",
		(json_int_t)MAX(range.until_ns, 1), "pids",
		list_of(options->pids, options->pid_count), "tids",
		list_of(options->tids, options->tid_count), "name",
		message_text(options->name ?: ""), "cgroup",
		message_text(options->cgroup ? cgroup_within_hierarchy(options->cgroup) : ""),
		"unit", message_text(unit->name ?: ""), "system_only", unit->system_only,
		"description", message_text(description), "grouping",
		options->per_thread ? "thread" : "process", "waits", options->wall, "usage",
		options->usage, "only_totals", options->only_totals, "only_incidents",
		options->only_incidents, "container", options->container.text, "titles",
		options->titles);
}

/* Returns 1 after the last message, 0 to go on, or a negative errno. */
static int take_message(const struct chunk *chunk)
{
	AUTO_JSON json_t *message = message_parse(chunk);
	const char *reply = message_string(message, "reply");

	if (strcmp(reply, "error") == 0)
		return log_error(-EIO, "%s", message_string(message, "message"));
	if (strcmp(reply, "damaged") == 0) {
		AUTO_FREE char *span = history_describe_held(message);

		log_warning("samples from %s may be missing: the history's file %s is damaged: %s",
			    span, message_string(message, "segment"),
			    message_string(message, "cause"));
	}
	if (message_number(message, "damaged_segments") > 1)
		log_warning("%llu of the history's files are damaged in this range",
			    message_number(message, "damaged_segments"));
	return strcmp(reply, "finished") == 0;
}

static int receive(struct connection *connection, struct profile *profile,
		   int (*keep)(void *context, const struct chunk *chunk), void *context)
{
	CLEANUP(decoder_freep) struct decoder *decoder = decoder_new(profile);
	struct chunk chunk;
	struct error error;
	int r;

	decoder_join_waits(decoder);
	while ((r = connection_await(connection, &chunk)) > 0) {
		if (chunk.type != CHUNK_DATA)
			r = take_message(&chunk);
		else if ((r = decoder_add(decoder, &chunk, &error)) < 0)
			log_info("cannot take in the history: %s; ask for a shorter range",
				 error.text);
		else if (keep)
			r = keep(context, &chunk);
		if (r)
			break;
	}
	decoder_finish(decoder);
	return MIN(r, 0);
}

/* Fails if the range has no waits at all, and they were asked for. */
static int check_waits(const struct history_options *options, const json_t *reply,
		       const struct profile *profile)
{
	const char *what = options->only_incidents ? "incidents" : "waits";
	u64 interval_ns = message_number(reply, "sweep_interval_ns");

	if (!options->wall && !options->only_incidents)
		return 0;
	if (!json_object_get(reply, "sweep_interval_ns"))
		return log_error(
			-ENODATA,
			"this thprofd is too old to keep %s: its history has only the time that threads ran; restart it after an upgrade",
			what);
	if (!profile_counter_sum(profile, COUNTER_SWEPT) &&
	    (!interval_ns || profile_counter_sum(profile, COUNTER_UNSWEPT)))
		return log_error(
			-ENODATA,
			"the history has no %s in this range: it was kept with history-waits off, or by an older thprofd",
			what);
	if (interval_ns > 2 * NS_PER_SEC)
		log_warning(
			"there are so many threads that thprofd looks at them only every %s; a shorter wait may be missed",
			number_time((double)interval_ns).text);
	return 0;
}

static int check_titles(const struct history_options *options, const json_t *reply,
			const struct profile *profile)
{
	if (!options->titles || json_is_true(json_object_get(reply, "titles")) ||
	    profile_has_titles(profile))
		return 0;
	return log_error(
		-ENODATA,
		"the history has no titles; thprofd keeps them with the setting \"history-titles = on\"");
}

int history_fetch(const struct history_options *options, struct profile *profile,
		  int (*keep)(void *context, const struct chunk *chunk), void *context)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	struct time_range range;
	struct error error;
	int r = when_parse_range(options->since, options->until, clock_ns(CLOCK_REALTIME), &range,
				 &error);

	if (r < 0)
		return log_error(r, "%s", error.text);

	CLEANUP(unit_release) struct unit unit = {};

	if (options->unit || options->cgroup)
		cgroup_warn_of_version_1();
	if (options->unit && unit_resolve(options->unit, &unit) < 0)
		return -EINVAL;
	if (connection_open(&connection, options->socket, false) < 0)
		return -ECONNREFUSED;

	AUTO_JSON json_t *reply = connection_ask(&connection, make_request(options, &unit, range));
	AUTO_FREE char *held = history_describe_held(reply);
	AUTO_FREE char *asked = xasprintf("from %s to %s", when_format(range.since_ns).text,
					  when_format(range.until_ns).text);

	if (!reply)
		return -EIO;
	/* The member came with that filter, which an older daemon would ignore. */
	if (options->container.text[0] && !json_object_get(reply, "titles"))
		return log_error(
			-ENOTSUP,
			"this thprofd is too old for --container; upgrade and restart it, or use --cgroup");
	if (message_string(reply, "paused")[0])
		log_warning("the history is paused, and lacks the latest samples: %s",
			    message_string(reply, "paused"));
	if (MAX(range.since_ns, message_number(reply, "from_ns")) >=
	    MIN(range.until_ns, message_number(reply, "until_ns")))
		return log_error(-ENODATA, "the range %s is %s; the history holds %s", asked,
				 range.since_ns < range.until_ns ? "not held" : "empty", held);
	r = receive(&connection, profile, keep, context);
	r = r ?: check_waits(options, reply, profile);
	r = r ?: check_titles(options, reply, profile);
	r = r
		    ?: container_check_profile(
			       &options->container, profile,
			       options->only_incidents ? NULL : "this range of the history");
	if (r == 0 && !profile->samples.count && !profile->usage.count && !options->only_incidents)
		log_info("no samples match %s; the history holds %s", asked, held);
	return r;
}

void history_settle_usage(struct profile *profile, bool needs_times)
{
	if (profile_counter_sum(profile, COUNTER_UNSWEPT) ||
	    (needs_times && profile_counter_sum(profile, COUNTER_SWEPT)))
		profile->usage.count = 0;
}
