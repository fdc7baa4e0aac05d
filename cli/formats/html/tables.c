/* The part of the page's data that has names. page/types.d.ts describes it, as Tables. */
#include <string.h>

#include "cli/formats/html/contents.h"
#include "cli/formats/html/findings.h"
#include "cli/formats/html/values.h"
#include "cli/formats/html/waits.h"
#include "cli/sources/symbols/missing_symbols.h"
#include "cli/sources/target/unit_names.h"
#include "cli/tables/incidents.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"
#include "cli/view/waits.h"
#include "lib/base/text.h"
#include "lib/profile/incidents.h"
#include "lib/profile/library.h"
#include "lib/profile/name_hints.h"
#include "lib/profile/quality.h"

static void put_facts(FILE *out, const struct contents *contents)
{
	const struct view *view = contents->view;
	const struct profile *profile = view->profile;
	const struct lanes *lanes = &contents->lanes;
	bool regrouped = view->options->has_grouping && view->grouping != GROUP_THREAD &&
			 view->grouping != GROUP_CPU;

	put_name(out, "\"version\":", THPROF_VERSION);
	put_name(out, ",\"target\":", profile_string(profile, profile->target));
	put_name(out, ",\"host\":", profile_string(profile, profile->host));
	put_name(out, ",\"grouping\":", grouping_name(regrouped ? view->grouping : GROUP_POOL));
	put_number(out, ",\"start\":", (double)lanes->start_ns);
	put_number(out, ",\"offset\":",
		   view->range.since_ns ? (double)(s64)(lanes->start_ns - view->source_start_ns)
					: 0);
	put_number(out, ",\"duration\":", (double)(lanes->end_ns - lanes->start_ns));
	put_number(out, ",\"period\":", (double)profile->period_ns);
	put_flag(out, ",\"timed\":", view->timed);
	put_flag(out, ",\"wall\":", profile_is_wall(profile));
	put_flag(out, ",\"memory\":", profile_is_memory(profile));
	put_flag(out, ",\"gapless\":", profile_is_wall(profile) && !filters_samples(view->options));
	put_flag(out, ",\"history\":",
		 view->options->history.since || profile_counter_sum(profile, COUNTER_SWEPT) ||
			 profile_counter_sum(profile, COUNTER_UNSWEPT));
	put_number(out, ",\"nodes\":", contents->paths.nodes.count);
}

static void put_diff(FILE *out, const struct export_diff *diff)
{
	put_name(out, ",\"diff\":{\"title\":", diff->title);
	put_name(out, ",\"description\":", diff->description);
	put_number(out, ",\"factors\":[", diff->factors[0]);
	put_number(out, ",", diff->factors[1]);
	fputs("]}", out);
}

static void put_filter(FILE *out, size_t *written, const char *option, const char *value)
{
	AUTO_FREE char *filter = xasprintf("--%s%s%s", option, *value ? " " : "", value);

	put_name(out, comma((*written)++), filter);
}

/* Whoever is sent the page has to know that it is not the whole profile. */
static void put_filters(FILE *out, const struct contents *contents)
{
	const struct view_options *options = contents->view->options;
	size_t written = 0;

	fputs(",\"filters\":[", out);
	for (size_t i = 0; i < options->pids.count; i++)
		put_filter(out, &written, "pid", number_plain(options->pids.items[i]).text);
	for (size_t i = 0; i < options->tids.count; i++)
		put_filter(out, &written, "tid", number_plain(options->tids.items[i]).text);
	for (size_t i = 0; i < options->threads.count; i++)
		put_filter(out, &written, "thread", options->threads.items[i]);
	for (size_t i = 0; i < options->titles.count; i++)
		put_filter(out, &written, "title", options->titles.items[i]);
	for (size_t i = 0; i < options->focus.count; i++)
		put_filter(out, &written, "focus", options->focus.items[i]);
	for (size_t i = 0; i < options->exclude.count; i++)
		put_filter(out, &written, "exclude", options->exclude.items[i]);
	for (size_t i = 0; i < options->cpus.count; i++)
		put_filter(out, &written, "cpu", number_plain(options->cpus.items[i]).text);
	for (u32 reason = 0; reason < WAIT_REASONS; reason++)
		if (options->reasons >> reason & 1)
			put_filter(out, &written, "reason", reason_name(reason));
	/* The sides of a diff have their own ranges, which are in its title. */
	if (options->from && !contents->diff)
		put_filter(out, &written, "from", options->from);
	if (options->to && !contents->diff)
		put_filter(out, &written, "to", options->to);
	if (options->active)
		put_filter(out, &written, "active", "");
	for (u32 state = 0; state < THREAD_STATES; state++)
		if (options->states >> state & 1)
			put_filter(out, &written, "state", state_name(state));
	if (options->user_only)
		put_filter(out, &written, "user-only", "");
	putc(']', out);
}

static void put_counters(FILE *out, const struct profile *profile, const char *prefix)
{
	size_t written = 0;

	putc('[', out);
	for (u32 id = 0; id < profile->counters.count; id++) {
		const struct profile_counter *counter = profile_counter(profile, id);
		const char *name = profile_string(profile, counter->name);

		if (!counter->value || !text_starts_with(name, prefix))
			continue;
		fputs(comma(written++), out);
		put_name(out, "[", name + strlen(prefix));
		put_number(out, ",", (double)counter->value);
		putc(']', out);
	}
	putc(']', out);
}

static void put_quality(FILE *out, const struct view *view)
{
	const struct profile *profile = view->profile;
	struct profile_quality quality = profile_quality(profile);
	AUTO_MISSING_SYMBOLS struct missing_symbols missing = {};

	missing_symbols_note(&missing, profile);

	AUTO_FREE char *advice = missing_symbols_advice(&missing, quality.delivered);

	/* Folded text does not say which of its stacks are cut or unnamed. */
	put_flag(out, ",\"quality\":{\"known\":", profile_knows_quality(profile));
	put_number(out, ",\"delivered\":", quality.delivered);
	put_number(out, ",\"whole\":", quality.whole);
	put_number(out, ",\"named\":", quality.self_named);
	put_name(out, ",\"missingSymbols\":", advice ?: "");
	put_number(out, ",\"lost\":", quality.lost);
	put_name(out, ",\"shares\":{\"whole\":",
		 number_percent_down(quality.whole, quality.delivered).text);
	put_name(out,
		 ",\"named\":", number_percent_down(quality.self_named, quality.delivered).text);
	put_name(out, "},\"mismatch\":", view->mismatch ?: "");
	put_name(out, ",\"freeing\":", view->freeing ?: "");
	put_name(out, ",\"reduction\":", view->reduction ?: "");
	fputs(",\"whyTruncated\":", out);
	put_counters(out, profile, COUNTER_TRUNCATED);
	fputs(",\"whyLost\":", out);
	put_counters(out, profile, COUNTER_LOST);
	putc('}', out);
}

static void put_thread(FILE *out, const struct view *view, u32 id)
{
	const struct profile *profile = view->profile;
	const struct profile_thread *thread = profile_thread(profile, id);
	const char *unknown = profile->threads.count > 1 ? NAME_UNKNOWN_THREAD : NAME_ALL_THREADS;
	const char *name = id ? name_or_unnamed(profile_string(profile, thread->name)) : unknown;
	AUTO_FREE char *pool = pool_name(name);
	AUTO_FREE char *unit = unit_name_of(profile_string(profile, thread->cgroup));

	put_name(out, "\"name\":", name);
	put_name(out, ",\"pool\":", pool);
	put_name(out, ",\"process\":", id ? shown_process(view, id) : "");
	if (view->threads[id].main_title)
		put_name(out, ",\"title\":", profile_string(profile, view->threads[id].main_title));
	put_name(out, ",\"program\":",
		 id ? name_or_unnamed(profile_string(profile, thread->process)) : "");
	put_name(out, ",\"unit\":", unit ?: NAME_NO_UNIT);
	fprintf(out, ",\"pid\":%u,\"tid\":%u,\"reuse\":%u", thread->pid, thread->tid,
		view->threads[id].tid_reuse);
}

static void put_lanes(FILE *out, const struct contents *contents, const u32 *peer_sets)
{
	fputs(",\"threads\":[", out);
	for (size_t i = 0; i < contents->lanes.list.count; i++) {
		const struct lane *lane = &contents->lanes.list.items[i];

		fprintf(out, "%s{\"samples\":%u,\"peerSet\":%u,", comma(i), lane->count,
			peer_sets[i]);
		put_thread(out, contents->view, lane->thread);
		putc('}', out);
	}
	putc(']', out);
}

static void put_sample_values(FILE *out, const struct contents *contents)
{
	const struct profile *profile = contents->view->profile;

	fputs(",\"counts\":[", out);
	for (u32 i = 0; i < contents->counts.count; i++)
		put_number(out, comma(i), *(double *)pool_at(&contents->counts, i));
	fputs("],\"reasons\":[", out);
	for (u32 i = 0; i < WAIT_REASONS; i++)
		put_name(out, comma(i), reason_name(i));
	fputs("],\"titles\":[", out);
	for (u32 i = 0; i < contents->titles.count; i++)
		put_name(out, comma(i),
			 profile_string(profile, *(u32 *)pool_at(&contents->titles, i)));
	fputs("],\"wakers\":[", out);
	for (u32 i = 0; i < contents->wakers.count; i++) {
		u32 id = *(u32 *)pool_at(&contents->wakers, i);
		const struct profile_thread *waker = profile_thread(profile, id);

		fputs(comma(i), out);
		put_name(out, "{\"name\":", profile_string(profile, waker->name));
		fprintf(out, ",\"tid\":%u,\"reuse\":%u}", waker->tid,
			contents->view->threads[id].tid_reuse);
	}
	putc(']', out);
}

static const char *role_of(const struct profile *profile, u32 function)
{
	if (function_is_library(profile, function))
		return "library";
	return name_is_plumbing(profile, function) ? "plumbing" : "own";
}

static void put_code(FILE *out, const struct view *view, const struct paths *paths)
{
	fputs(",\"functions\":[", out);
	for (u32 i = 0; i < paths->functions.count; i++) {
		u32 id = *(u32 *)pool_at(&paths->functions, i);
		const struct profile_function *function = profile_function(view->profile, id);
		AUTO_FREE char *label = function_label(view->profile, id);
		AUTO_FREE char *brief = function_brief_label(view->profile, id);

		fputs(comma(i), out);
		put_name(out, "{\"name\":", label);
		put_name(out, ",\"kind\":", kind_name(function->kind));
		put_name(out, ",\"module\":", module_name(view->profile, id));
		put_name(out, ",\"role\":", role_of(view->profile, id));
		if (strcmp(brief, label) != 0)
			put_name(out, ",\"brief\":", brief);
		if (function->flags & FUNCTION_UNNAMED)
			put_flag(out, ",\"unnamed\":", true);
		putc('}', out);
	}
	fputs("],\"frames\":[", out);
	for (u32 i = 0; i < paths->frames.count; i++) {
		const struct path_frame *frame = pool_at(&paths->frames, i);

		fprintf(out, "%s{\"code\":%u", comma(i), frame->function);
		if (frame->line) {
			AUTO_FREE char *label = frame_label(view, frame->origin);

			put_name(out, ",\"name\":", label);
		}
		putc('}', out);
	}
	putc(']', out);
}

static void put_calls(FILE *out, const struct contents *contents)
{
	const struct profile *profile = contents->view->profile;
	size_t written = 0;

	fputs(",\"calls\":[", out);
	for (u32 i = 0; i < profile->calls.count; i++) {
		const struct profile_calls *calls = pool_at(&profile->calls, i);
		u32 function = paths_function(&contents->paths, calls->function);

		if (!calls->thread || function == POOL_NONE)
			continue;
		fprintf(out, "%s{\"thread\":%u,\"code\":%u,\"count\":%llu}", comma(written++),
			contents->lanes.of_threads[calls->thread], function, calls->count);
	}
	putc(']', out);
}

static void put_outliers(FILE *out, const struct paths *paths, const struct outliers *outliers)
{
	fprintf(out, ",\"compared\":%u,\"outliers\":[", outliers->threads);
	for (size_t i = 0; i < outliers->findings.count; i++) {
		const struct outlier *finding = &outliers->findings.items[i];

		fprintf(out, "%s{\"thread\":%u,\"code\":%u,\"peers\":%u", comma(i), finding->group,
			paths_function(paths, finding->function), finding->peers);
		put_flag(out, ",\"isTotal\":", finding->is_total);
		put_number(out, ",\"share\":", finding->samples / finding->thread_samples);
		put_number(out, ",\"peerShare\":", finding->peer_share);
		putc('}', out);
	}
	putc(']', out);
}

static void put_incidents(FILE *out, const struct contents *contents)
{
	const struct profile *profile = contents->incidents;
	u64 start_ns = contents->lanes.start_ns;

	fputs(",\"incidents\":[", out);
	for (size_t i = 0; profile && i < profile->incidents.count; i++) {
		const struct profile_incident *incident = &profile->incidents.items[i];
		const struct profile_thread *thread =
			profile_thread(profile, incident->example.thread);
		AUTO_FREE char *summary = incident_summary(profile, incident);

		fputs(comma(i), out);
		put_name(out, "{\"kind\":", incident_kind_name(incident));
		put_name(out, ",\"process\":",
			 name_or_unnamed(profile_string(profile, thread->process)));
		put_name(out, ",\"summary\":", summary);
		put_number(out, ",\"from\":", (double)(s64)(incident_lead_up(incident) - start_ns));
		put_number(out, ",\"to\":", (double)(s64)(incident->example.time_ns - start_ns));
		putc('}', out);
	}
	putc(']', out);
}

static void put_gaps(FILE *out, const struct contents *contents)
{
	const struct profile *profile = contents->view->profile;
	size_t written = 0;

	fputs(",\"gaps\":[", out);
	for (u32 id = 0; id < profile->counters.count; id++) {
		const struct profile_counter *counter = profile_counter(profile, id);
		const char *name = profile_string(profile, counter->name);

		if (!text_starts_with(name, COUNTER_GAP))
			continue;

		u64 from_ns = strtoull(name + strlen(COUNTER_GAP), NULL, 10);
		double from = (double)(s64)(from_ns - contents->lanes.start_ns);

		fputs(comma(written++), out);
		put_number(out, "[", from);
		put_number(out, ",", from + (double)counter->value);
		putc(']', out);
	}
	putc(']', out);
}

void contents_put_tables(FILE *out, const struct contents *contents)
{
	const struct view *view = contents->view;
	CLEANUP(findings_release)
	struct findings findings = findings_make(view, &contents->lanes, contents->paths.aliases);

	putc('{', out);
	put_facts(out, contents);
	if (contents->diff)
		put_diff(out, contents->diff);
	put_filters(out, contents);
	put_quality(out, view);
	put_lanes(out, contents, findings.peer_sets);
	put_sample_values(out, contents);
	put_code(out, view, &contents->paths);
	put_calls(out, contents);
	put_outliers(out, &contents->paths, &findings.outliers);
	put_incidents(out, contents);
	put_gaps(out, contents);
	waits_put_tables(out, contents);
	putc('}', out);
}
