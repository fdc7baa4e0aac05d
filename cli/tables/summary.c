#include <string.h>

#include "cli/print/json.h"
#include "cli/print/mismatch.h"
#include "cli/sources/symbols/missing_symbols.h"
#include "cli/tables/cells.h"
#include "cli/tables/report.h"
#include "cli/view/graph.h"
#include "cli/view/numbering.h"
#include "cli/view/waits.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/profile/quality.h"

struct summary {
	u32 threads, functions;
	struct profile_quality quality;
	struct missing_symbols missing;
	struct wall_split split;
	double calls, probe_ns;
	u32 functions_called;
	double bytes[MEMORY_KINDS];
};

static void add_waits_and_calls(const struct view *view, struct summary *summary)
{
	AUTO_POOL struct pool called = POOL_OF(u32);

	for (size_t i = 0; i < view->profile->samples.count; i++) {
		split_add(&summary->split, view->profile, &view->profile->samples.items[i]);
		summary->bytes[sample_get(view->profile, &view->profile->samples.items[i],
					  ATTR_MEMORY)] +=
			(double)view->profile->samples.items[i].value;
		if (view->in_probe && view->in_probe[i])
			summary->probe_ns += (double)view->profile->samples.items[i].ns;
	}
	for (size_t i = 0; i < view->calls.count; i++) {
		summary->calls += view->calls.items[i].count;
		pool_intern(&called, &view->calls.items[i].function);
	}
	summary->functions_called = called.count;
}

static struct summary summarize(const struct view *view)
{
	const struct profile *profile = view->profile;
	AUTO_NUMBERING struct numbering used = numbering_make(view, 0);
	AUTO_FREE u32 *aliases = function_aliases(profile);
	AUTO_POOL struct pool functions = POOL_OF(u32);
	AUTO_POOL struct pool threads = POOL_OF(u32);
	struct summary summary = { .quality = profile_quality(profile) };

	for (u32 id = 1; id < profile->threads.count; id++)
		if (view->threads[id].selected)
			pool_intern(&threads, &view->threads[id].latest);
	summary.threads = threads.count;
	for (size_t i = 0; i < view->cut_count; i++)
		used.functions[view->cuts[i].function] = 1;
	for (u32 id = 0; id < profile->functions.count; id++)
		if (used.functions[id] && profile_function(profile, id)->kind != FUNCTION_MARKER)
			pool_intern(&functions, &aliases[id]);
	summary.functions = functions.count;
	add_waits_and_calls(view, &summary);
	missing_symbols_note(&summary.missing, profile);
	return summary;
}

/* The reason that a counter with this prefix stands for, or NULL. */
static const char *counter_reason(const struct profile *profile, u32 id, const char *prefix)
{
	const struct profile_counter *counter = profile_counter(profile, id);
	const char *name = profile_string(profile, counter->name);

	return counter->value && text_starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

static void print_reasons(const struct view *view, const char *what, const char *prefix)
{
	AUTO_BUFFER struct buffer list = {};

	for (u32 id = 0; id < view->profile->counters.count; id++) {
		const char *reason = counter_reason(view->profile, id, prefix);
		double value = view_figure(view, (double)profile_counter(view->profile, id)->value);

		if (!reason)
			continue;

		/* A wall recording's counters count stacks, where its samples count periods. */
		struct number amount =
			profile_is_wall(view->profile) && strcmp(prefix, COUNTER_LOST) == 0
				? number_percent(value,
						 view_figure(view, (double)profile_counter_sum(
									   view->profile, prefix)))
				: number_count(value);
		AUTO_FREE char *item =
			xasprintf("%s%s %s", list.size ? ", " : "", reason, amount.text);

		buffer_add(&list, item, strlen(item));
	}
	if (list.size)
		print_line("%s in the whole recording: %.*s", what, (int)list.size, list.data);
}

static void print_states(const struct view *view, const struct wall_split *split)
{
	AUTO_FREE char *line = xstrdup("Wall time:");
	const char *separator = "";

	for (u32 state = 0; state < THREAD_STATES; state++) {
		if (!split_shows(view, split, state))
			continue;

		AUTO_FREE char *start = TAKE_PTR(line);

		line = xasprintf("%s%s %s %s", start, separator,
				 view_amount(view, split->states[state]).text, state_name(state));
		separator = ",";
	}
	print_line("%s", line);
}

static void print_growth(const struct view *view, const struct summary *summary)
{
	const struct growth_check *check = &view->check.growth;
	AUTO_FREE char *kinds = NULL;
	AUTO_FREE char *exits = check->exited ? xasprintf(", %s given back at exits",
							  number_bytes(check->exited).text)
					      : NULL;

	for (u32 kind = MEMORY_KIND_NONE + 1; kind < MEMORY_KINDS; kind++)
		if (summary->bytes[kind] > 0)
			notice_append(
				&kinds,
				xasprintf(
					"%s %s",
					number_bytes(view_figure(view, summary->bytes[kind])).text,
					attribute_table[ATTR_MEMORY].names[kind]));
	if (kinds)
		print_line("Memory first touched: %s", kinds);
	if (check->is_known)
		print_line("The kernel's count in the whole recording: %s grown, %s freed%s",
			   number_bytes(check->grown).text, number_bytes(check->freed).text,
			   exits ?: "");
	if (view->freeing)
		print_line("Note: %s", view->freeing);
}

static void print_text(const struct view *view, const struct summary *summary)
{
	const struct profile *profile = view->profile;
	const struct profile_quality *quality = &summary->quality;

	if (profile->target)
		print_title("%s%s%s", profile_string(profile, profile->target),
			    profile->host ? " on " : "", profile_string(profile, profile->host));
	if (view_duration(view) && profile->period_ns)
		print_line("%s: %s at %.0f Hz", view_is_part(view) ? "Range" : "Run time",
			   number_time((double)view_duration(view)).text,
			   (double)NS_PER_SEC / (double)profile->period_ns);
	else if (view_duration(view) && profile_is_memory(profile))
		print_line("Run time: %s, of the growth of resident memory",
			   number_time((double)view_duration(view)).text);
	print_line("Threads: %s, samples: %s%s%s%s, functions: %u",
		   summary->threads ? number_count(summary->threads).text : "not known",
		   number_count(view_figure(view, view->total.count)).text, view->timed ? " (" : "",
		   view->timed ? view_amount(view, view->total).text : "", view->timed ? ")" : "",
		   summary->functions);
	if (profile_is_wall(profile))
		print_states(view, &summary->split);
	if (profile_is_memory(profile))
		print_growth(view, summary);
	if (view->counted.count)
		print_line("Calls: %s, functions called: %u of %u counted, time in probes: %s",
			   number_count(view_figure(view, summary->calls)).text,
			   summary->functions_called, view->counted.count,
			   number_time(view_figure(view, summary->probe_ns)).text);
	if (profile_knows_quality(profile) && view->total.count > 0)
		print_line("Quality: %s whole, %s named, %s lost",
			   number_percent_down(quality->whole, quality->delivered).text,
			   number_percent_down(quality->self_named, quality->delivered).text,
			   number_count(view_figure(view, quality->lost)).text);

	AUTO_FREE char *advice = missing_symbols_advice(&summary->missing, quality->delivered);

	if (advice)
		print_line("Names: %s", advice);
	if (profile_knows_quality(profile) && quality->unsampled > 0)
		print_line("Not whole: %s " MARKER_UNSAMPLED ", too brief for a stack of its own",
			   number_percent(quality->unsampled, quality->delivered).text);
	if (view->mismatch)
		print_line("Warning: %s", view->mismatch);
	print_reasons(view, "Truncated", COUNTER_TRUNCATED);
	print_reasons(view, "Lost", COUNTER_LOST);
	if (view->options->normalize_function)
		print_line("Samples, times and calls are divided by the %s calls of %s.",
			   number_plain(view->divisor).text, view->options->normalize_function);
	else if (view->divisor)
		print_line("Samples and %s are divided by %s.",
			   profile_is_memory(profile) ? "bytes" : "times",
			   number_plain(view->divisor).text);
}

static void put_json_number(const char *key, double value)
{
	printf(",\n\"%s\": %s", key, isnan(value) ? "null" : number_plain(value).text);
}

static void put_json_reasons(const struct view *view, const char *key, const char *prefix)
{
	const char *separator = "";

	printf(",\n\"%s\": {", key);
	for (u32 id = 0; id < view->profile->counters.count; id++) {
		const char *reason = counter_reason(view->profile, id, prefix);
		double value = view_figure(view, (double)profile_counter(view->profile, id)->value);

		if (!reason)
			continue;
		fputs(separator, stdout);
		json_put_string(stdout, reason);
		printf(": %s", number_plain(value).text);
		separator = ", ";
	}
	putchar('}');
}

static void put_json_check(const struct view *view)
{
	const struct self_check *check = &view->check;
	double known = check->result == CHECK_NOT_POSSIBLE ? NO_NUMBER : 1;

	put_json_number("checked_running_ns", known * check->total.running_ns);
	put_json_number("checked_cpu_ns", known * check->total.cpu_ns);
	fputs(",\n\"mismatch\": ", stdout);
	if (view->mismatch)
		json_put_string(stdout, view->mismatch);
	else
		fputs("null", stdout);
}

static void put_json_growth(const struct view *view, const struct summary *summary)
{
	const struct growth_check *check = &view->check.growth;

	for (u32 kind = MEMORY_KIND_NONE + 1; kind < MEMORY_KINDS; kind++) {
		AUTO_FREE char *key =
			xasprintf("%s_bytes", attribute_table[ATTR_MEMORY].names[kind]);

		put_json_number(key, view_figure(view, summary->bytes[kind]));
	}
	put_json_number(COUNTER_RSS_GROWN, check->is_known ? check->grown : NO_NUMBER);
	put_json_number(COUNTER_RSS_FREED, check->is_known ? check->freed : NO_NUMBER);
	put_json_number(COUNTER_RSS_EXITED, check->knows_exits ? check->exited : NO_NUMBER);
	put_json_number(COUNTER_RSS_START, check->knows_exits ? check->at_start : NO_NUMBER);
	put_json_number(COUNTER_RSS_END, check->knows_exits ? check->at_end : NO_NUMBER);
}

static void print_json(const struct view *view, const struct summary *summary)
{
	const struct profile *profile = view->profile;
	double known = profile_knows_quality(profile) ? 1 : NO_NUMBER;
	double counted = view->counted.count ? 1 : NO_NUMBER;

	puts("{");
	json_put_text(stdout, "target", profile_string(profile, profile->target));
	puts(",");
	json_put_text(stdout, "host", profile_string(profile, profile->host));
	put_json_number("duration_ns", profile->start_ns ? (double)view_duration(view) : NO_NUMBER);
	put_json_number("period_ns", profile->period_ns ? (double)profile->period_ns : NO_NUMBER);
	put_json_number("threads", summary->threads);
	put_json_number("functions", summary->functions);
	put_json_number(profile_is_memory(profile) ? "total_bytes" : "total_ns",
			time_cell(view, view->total.ns));
	if (profile_is_memory(profile))
		put_json_growth(view, summary);
	put_json_number("samples", view_figure(view, view->total.count));
	put_json_number("whole_samples", known * view_figure(view, summary->quality.whole));
	put_json_number("named_samples", known * view_figure(view, summary->quality.named));
	put_json_number("self_named_samples",
			known * view_figure(view, summary->quality.self_named));
	puts(",");
	json_put_text(stdout, "most_unnamed_module", summary->missing.worst ?: "");
	put_json_number("most_unnamed_samples",
			known * view_figure(view, summary->missing.worst_samples));
	put_json_number("lost_samples", view_figure(view, summary->quality.lost));
	put_json_number("running_ns", split_figure(view, &summary->split, STATE_RUNNING));
	put_json_number("runnable_ns", split_figure(view, &summary->split, STATE_RUNNABLE));
	put_json_number("blocked_ns", split_figure(view, &summary->split, STATE_BLOCKED));
	put_json_number("unknown_ns", split_figure(view, &summary->split, STATE_UNKNOWN));
	put_json_number("calls", counted * view_figure(view, summary->calls));
	put_json_number("functions_called", counted * summary->functions_called);
	put_json_number("functions_counted", counted * view->counted.count);
	put_json_number("probe_ns", counted * view_figure(view, summary->probe_ns));
	put_json_reasons(view, "truncated_by_reason", COUNTER_TRUNCATED);
	put_json_reasons(view, "lost_by_reason", COUNTER_LOST);
	put_json_check(view);
	puts("\n}");
}

void report_summary(const struct report *report)
{
	struct summary summary = summarize(report->view);

	if (report->json)
		print_json(report->view, &summary);
	else
		print_text(report->view, &summary);
	missing_symbols_release(&summary.missing);
}
