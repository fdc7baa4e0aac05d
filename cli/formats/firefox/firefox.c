/* The Firefox Profiler's "processed" format: a track for each group, on the true time axis. */
#include "cli/formats/firefox/track.h"
#include "cli/formats/formats.h"
#include "cli/print/json.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"

/* The first in which the tracks share their tables. The profiler upgrades an older version. */
#define PROCESSED_VERSION 60
#define GECKO_VERSION 32

/* The heaviest tracks are shown at first. The profiler would hide those that mostly wait. */
#define VISIBLE_TRACKS 40

/* A browser holds the file as one string, of at most 512 MiB. */
#define MAX_SAMPLES 2000000

static size_t count_tracks(const struct view *view)
{
	size_t count = 0;

	for (size_t i = 0; i < view->groups.count; i++)
		count += view->groups.items[i].cell_count != 0;
	return count;
}

static void put_meta(FILE *out, const struct view *view, const struct axis *axis)
{
	const struct profile *profile = view->profile;
	size_t visible = MIN(count_tracks(view), VISIBLE_TRACKS);
	AUTO_FREE char *product = xasprintf(
		"%s%s%s", profile->target ? profile_string(profile, profile->target) : "profile",
		profile->host ? " on " : "", profile_string(profile, profile->host));

	fprintf(out,
		"\"meta\": {\"preprocessedProfileVersion\": %d, \"version\": %d, \"importedFrom\": \"thprof " THPROF_VERSION
		"\",\n"
		"\"symbolicated\": true, \"symbolicationNotSupported\": true, \"sourceCodeIsNotOnSearchfox\": true,\n"
		"\"processType\": 0, \"stackwalk\": 1, \"platform\": \"Linux\", \"product\": ",
		PROCESSED_VERSION, GECKO_VERSION);
	json_put_string(out, product);
	fprintf(out, ",\n\"interval\": %s, \"startTime\": %s",
		number_plain((double)axis->interval_ns / NS_PER_MS).text,
		in_ms(profile->start_ns).text);
	if (axis->has_times && view_duration(view))
		fprintf(out, ", \"profilingStartTime\": 0, \"profilingEndTime\": %s",
			in_ms(view_duration(view) + NS_PER_US).text);
	if (axis->has_cpu)
		fputs(",\n\"sampleUnits\": {\"time\": \"ms\", \"eventDelay\": \"ms\", \"threadCPUDelta\": \"ns\"}",
		      out);
	FOR_COLUMN (out, "initialVisibleThreads", i, visible)
		fprintf(out, "%zu", i);
	firefox_put_categories(out);
	firefox_put_marker_schema(out);
	putc('}', out);
}

/* Ids must differ, so one that is used again becomes text such as "815#2". */
static void put_id(FILE *out, u32 id, u32 reuse, bool as_text)
{
	if (reuse)
		fprintf(out, "\"%u#%u\"", id, reuse + 1);
	else
		fprintf(out, as_text ? "\"%u\"" : "%u", id);
}

static void put_identity(FILE *out, const struct view *view, size_t number)
{
	const struct view_group *group = &view->groups.items[number];
	const struct profile_thread *thread = profile_thread(view->profile, group->thread);
	bool is_thread = view->grouping == GROUP_THREAD && thread->tid;
	AUTO_FREE char *label = group_label(view, group);

	fputs("\n{\"name\": ", out);
	if (is_thread) {
		json_put_string(out, name_or_unnamed(profile_string(view->profile, thread->name)));
		fputs(", \"processName\": ", out);
		json_put_string(out, shown_process(view, group->thread));
		fputs(", \"pid\": ", out);
		put_id(out, thread->pid, view->threads[group->thread].pid_reuse, true);
		fputs(", \"tid\": ", out);
		put_id(out, thread->tid, view->threads[group->thread].tid_reuse, false);
	} else {
		json_put_string(out, *label ? label : "all");
		fprintf(out,
			", \"processName\": \"groups\", \"pid\": \"0\", \"tid\": \"group %zu\"",
			number + 1);
	}
	fprintf(out,
		", \"isMainThread\": %s,\n\"processType\": \"default\", \"processStartupTime\": 0, \"processShutdownTime\": null, "
		"\"registerTime\": 0, \"unregisterTime\": null, \"pausedRanges\": []",
		is_thread && thread->tid == thread->pid ? "true" : "false");
}

static void put_tracks(FILE *out, struct firefox_tables *tables, const struct axis *axis)
{
	const struct view *view = tables->view;
	AUTO_FREE id_list *lists = xcalloc(view->groups.count, sizeof(*lists));
	const char *separator = "";

	for (u32 i = 0; i < view->profile->samples.count; i++)
		VECTOR_PUSH(&lists[sample_group(view, &view->profile->samples.items[i])], i);
	fputs(",\n\"threads\": [", out);
	for (size_t i = 0; i < view->groups.count; i++) {
		if (view->groups.items[i].cell_count) {
			fputs(separator, out);
			put_identity(out, view, i);
			firefox_put_samples(out, tables, axis, &lists[i]);
			firefox_put_markers(out, tables, axis, &lists[i]);
			putc('}', out);
			separator = ",";
		}
		free(lists[i].items);
	}
	putc(']', out);
}

static void write_firefox(struct export_job *job)
{
	struct axis axis = axis_make(job->view);
	struct firefox_tables tables = {
		.view = job->view,
		.used = numbering_make(job->view, NUMBER_NO_FRAMES),
	};

	putc('{', job->out);
	put_meta(job->out, job->view, &axis);
	put_tracks(job->out, &tables, &axis);
	firefox_put_tables(job->out, &tables);
	fputs("}\n", job->out);
	numbering_release(&tables.used);
	string_pool_release(&tables.strings);
}

const struct format format_firefox = {
	.name = "firefox",
	.flags = FORMAT_KEEP_TIMES | FORMAT_PER_THREAD,
	.max_samples = MAX_SAMPLES,
	.write = write_firefox,
};
