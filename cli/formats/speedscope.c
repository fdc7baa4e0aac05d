/* speedscope's own format: a profile for each group, with its samples in time order. */
#include <string.h>

#include "cli/formats/formats.h"
#include "cli/print/json.h"
#include "cli/print/number.h"
#include "cli/view/names.h"
#include "cli/view/numbering.h"
#include "lib/base/buffer.h"

/* A frame's place among speedscope's, with the comma after it. */
struct index_text {
	char text[11];
	u8 length;
};

struct writer {
	FILE *out;
	const struct view *view;
	struct index_text *frames;
	struct buffer line;
};

/* speedscope tells frames apart by their index, so the places in one function share one. */
static void put_frames(struct writer *writer)
{
	const struct profile *profile = writer->view->profile;
	AUTO_NUMBERING struct numbering used = numbering_make(writer->view, true);
	CLEANUP(string_pool_release) struct string_pool names = {};

	fputs("\"shared\": {\"frames\": [", writer->out);
	for (u32 id = 0; id < profile->frames.count; id++) {
		if (!used.frames[id])
			continue;

		u32 function = profile_frame(profile, id)->function;
		u32 file = profile_function(profile, function)->file;
		const char *place =
			file ? profile_string(profile, file) : module_name(profile, function);
		AUTO_FREE char *label = frame_label(writer->view, id);
		AUTO_FREE char *key = xasprintf("%zu:%s%s", strlen(label), label, place);
		size_t known = names.strings.count;
		u32 index = string_pool_intern(&names, key, strlen(key));
		struct index_text *frame = &writer->frames[id];

		frame->length = stpcpy(frame->text, number_plain(index).text) - frame->text;
		frame->text[frame->length++] = ',';
		if (index != known)
			continue;
		fputs(index ? ",\n{\"name\": " : "\n{\"name\": ", writer->out);
		json_put_string(writer->out, label);
		if (*place) {
			fputs(", \"file\": ", writer->out);
			json_put_string(writer->out, place);
		}
		putc('}', writer->out);
	}
	fputs("]},\n", writer->out);
}

/* A stack is known from its innermost frame outwards, so its text is built from the end. */
static void put_stack(struct writer *writer, u32 stack)
{
	const struct profile *profile = writer->view->profile;
	size_t room = profile_stack(profile, stack)->depth * sizeof(struct index_text) + 1;
	u8 *end = buffer_reserve(&writer->line, room) + room, *at = end;

	for (; stack; stack = profile_stack(profile, stack)->parent) {
		const struct index_text *frame =
			&writer->frames[profile_stack(profile, stack)->frame];

		for (u8 i = frame->length; i; i--)
			*--at = frame->text[i - 1];
	}
	*--at = '[';
	end[-1] = ']';
	fwrite(at, 1, end - at, writer->out);
}

static int compare_times(const void *left, const void *right, void *context)
{
	const struct profile_sample *samples = context;
	u32 i = *(const u32 *)left, j = *(const u32 *)right;

	return COMPARE(samples[i].time_ns, samples[j].time_ns) ?: COMPARE(i, j);
}

static void put_profile(struct writer *writer, const struct view_group *group, const id_list *order)
{
	const struct view *view = writer->view;
	const struct profile_sample *samples = view->profile->samples.items;
	AUTO_FREE char *label = group_label(view, group);

	fputs("{\"type\": \"sampled\", \"name\": ", writer->out);
	json_put_string(writer->out, label);
	fprintf(writer->out,
		", \"unit\": \"%s\", \"startValue\": 0, \"endValue\": %s,\n\"samples\": [",
		view->timed ? "nanoseconds" : "none",
		number_plain(view_cost(view, group->total)).text);
	for (size_t i = 0; i < order->count; i++) {
		if (i)
			putc(',', writer->out);
		put_stack(writer, samples[order->items[i]].stack ?: view->no_frames);
	}
	fputs("],\n\"weights\": [", writer->out);
	for (size_t i = 0; i < order->count; i++) {
		if (i)
			putc(',', writer->out);
		fputs(number_plain(view_cost(view, sample_weight(&samples[order->items[i]]))).text,
		      writer->out);
	}
	fputs("]}", writer->out);
}

static void put_profiles(struct writer *writer)
{
	const struct view *view = writer->view;
	struct profile_sample *samples = view->profile->samples.items;
	AUTO_FREE id_list *orders = xcalloc(view->groups.count, sizeof(*orders));
	const char *separator = "\n";

	for (size_t i = 0; i < view->profile->samples.count; i++)
		VECTOR_PUSH(&orders[view->threads[samples[i].thread].group], i);
	fputs("\"profiles\": [", writer->out);
	for (size_t i = 0; i < view->groups.count; i++) {
		if (!view->groups.items[i].cell_count)
			continue;
		if (orders[i].count)
			qsort_r(orders[i].items, orders[i].count, sizeof(u32), compare_times,
				samples);
		fputs(separator, writer->out);
		put_profile(writer, &view->groups.items[i], &orders[i]);
		free(orders[i].items);
		separator = ",\n";
	}
	fputs("]", writer->out);
}

static void write_speedscope(struct export_job *job)
{
	const struct profile *profile = job->view->profile;
	struct writer writer = {
		.out = job->out,
		.view = job->view,
		.frames = xcalloc(profile->frames.count, sizeof(struct index_text)),
	};

	fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\": \"thprof@" THPROF_VERSION "\", \"name\": ",
	      writer.out);
	json_put_string(writer.out,
			profile->target ? profile_string(profile, profile->target) : "thprof");
	fputs(",\n", writer.out);
	put_frames(&writer);
	put_profiles(&writer);
	fputs("}\n", writer.out);
	free(writer.frames);
	buffer_release(&writer.line);
}

const struct format format_speedscope = {
	.name = "speedscope",
	.summary = "each thread's samples in time order, for speedscope",
	.flags = FORMAT_KEEP_TIMES | FORMAT_PER_THREAD,
	.write = write_speedscope,
};
