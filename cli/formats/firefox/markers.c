#include "cli/formats/firefox/track.h"
#include "cli/print/json.h"
#include "cli/view/names.h"
#include "lib/profile/time_range.h"

/* A marker with a start and an end. */
#define PHASE_INTERVAL "1"

void firefox_put_marker_schema(FILE *out)
{
	fputs(",\n\"markerSchema\": [{\"name\": \"Wait\", \"display\": [\"marker-chart\", \"marker-table\"],\n"
	      "\"chartLabel\": \"{marker.data.lock}\", \"tableLabel\": \"{marker.data.lock} {marker.data.waker}\",\n"
	      "\"fields\": [{\"key\": \"reason\", \"label\": \"Reason\", \"format\": \"string\"},\n"
	      "{\"key\": \"lock\", \"label\": \"Lock\", \"format\": \"string\"},\n"
	      "{\"key\": \"holder\", \"label\": \"Held by\", \"format\": \"string\"},\n"
	      "{\"key\": \"waker\", \"label\": \"Woken by\", \"format\": \"string\"},\n"
	      "{\"key\": \"standsFor\", \"label\": \"Stands for waits of\", \"format\": \"duration\"}]}]",
	      out);
}

static void put_thread_field(FILE *out, const struct view *view, const char *key, u32 id)
{
	const struct profile_thread *thread =
		profile_thread(view->profile, view->threads[id].latest);
	const char *name = profile_string(view->profile, thread->name);

	if (!id)
		return;

	AUTO_FREE char *label =
		thread->tid ? xasprintf("%s (%u)", name, thread->tid) : xstrdup(name);

	fprintf(out, ", \"%s\": ", key);
	json_put_string(out, label);
}

/* A runnable thread has one only if it was throttled. */
static const char *reason_of(const struct profile *profile, const struct profile_sample *wait)
{
	u32 reason = sample_get(profile, wait, ATTR_REASON);

	return reason || sample_state(profile, wait) == STATE_BLOCKED ? reason_name(reason) : NULL;
}

static void put_wait(FILE *out, const struct firefox_tables *tables,
		     const struct profile_sample *wait)
{
	const struct profile *profile = tables->view->profile;
	const u32 *values = profile_attributes(profile, wait->attributes)->values;
	const char *reason = reason_of(profile, wait);

	fprintf(out, "\n{\"type\": \"Wait\", \"cause\": {\"stack\": %u}",
		tables->used.stacks[wait->stack ?: tables->view->no_frames] - 1);
	if (reason)
		fprintf(out, ", \"reason\": \"%s\"", reason);
	if (values[ATTR_LOCK]) {
		fputs(", \"lock\": ", out);
		json_put_string(out, profile_string(profile, values[ATTR_LOCK]));
	}
	put_thread_field(out, tables->view, "holder", values[ATTR_HOLDER]);
	put_thread_field(out, tables->view, "waker", values[ATTR_WAKER]);
	if (values[ATTR_LENGTH])
		fprintf(out, ", \"standsFor\": %s", in_ms(wait->ns).text);
	putc('}', out);
}

/* The marker chart has a row for each name. */
static u32 name_wait(struct firefox_tables *tables, const struct profile_sample *wait)
{
	const struct profile *profile = tables->view->profile;
	const char *reason = reason_of(profile, wait);
	char name[64];

	snprintf(name, sizeof(name), "%s%s%s",
		 sample_state(profile, wait) == STATE_BLOCKED ? "Blocked" : "Runnable",
		 reason ? ": " : "", reason ?: "");
	return firefox_string(tables, name);
}

void firefox_put_markers(FILE *out, struct firefox_tables *tables, const struct axis *axis,
			 const id_list *samples)
{
	const struct profile *profile = tables->view->profile;
	const struct profile_sample *all = profile->samples.items;
	id_list waits = {};

	for (size_t i = 0; i < samples->count && axis->has_times; i++) {
		enum thread_state state = sample_state(profile, &all[samples->items[i]]);

		if (state == STATE_BLOCKED || state == STATE_RUNNABLE)
			VECTOR_PUSH(&waits, samples->items[i]);
	}
	fprintf(out, ",\n\"markers\": {\"length\": %zu", waits.count);
	FOR_COLUMN (out, "name", i, waits.count)
		fprintf(out, "%u", name_wait(tables, &all[waits.items[i]]));
	FOR_COLUMN (out, "startTime", i, waits.count)
		fputs(in_ms(since_start(profile, wait_start(profile, &all[waits.items[i]]))).text,
		      out);
	FOR_COLUMN (out, "endTime", i, waits.count)
		fputs(in_ms(since_start(profile, all[waits.items[i]].time_ns)).text, out);
	FOR_COLUMN (out, "phase", i, waits.count)
		fputs(PHASE_INTERVAL, out);
	FOR_COLUMN (out, "category", i, waits.count)
		fprintf(out, "%d",
			sample_state(profile, &all[waits.items[i]]) == STATE_BLOCKED
				? CATEGORY_BLOCKED
				: CATEGORY_RUNNABLE);
	FOR_COLUMN (out, "data", i, waits.count)
		put_wait(out, tables, &all[waits.items[i]]);
	putc('}', out);
	free(waits.items);
}
