/* speedscope's own format: a profile for each group, with its samples in time order. */
#include <string.h>

#include "cli/formats/formats.h"
#include "cli/print/json.h"
#include "cli/print/number.h"
#include "cli/view/names.h"
#include "cli/view/numbering.h"
#include "lib/base/buffer.h"

/* Every sample repeats its whole stack, so the text of stacks is kept, up to this size. */
#define MAX_KEPT_TEXT (16 * MIB)

/* A frame's place among speedscope's, with the comma after it. */
struct index_text {
	char text[11];
	u8 length;
};

struct span {
	u32 start, size;
};

struct event {
	u64 time_ns;
	double cost;
	u32 order, stack;
};

typedef VECTOR(struct event) event_list;

struct writer {
	FILE *out;
	const struct view *view;
	struct index_text *frames;
	struct buffer texts;
	struct span *stacks; /* in `texts`, where kept */
};

/* speedscope tells frames apart by their index, so the places in one function share one. */
static void put_frames(struct writer *writer)
{
	const struct profile *profile = writer->view->profile;
	AUTO_NUMBERING struct numbering used = numbering_make(writer->view, NUMBER_NO_FRAMES);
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
static struct span spell_stack(struct writer *writer, u32 stack)
{
	const struct profile *profile = writer->view->profile;
	size_t room = profile_stack(profile, stack)->depth * sizeof(struct index_text) + 1;
	u8 *start = buffer_reserve(&writer->texts, room), *end = start + room, *at = end;

	for (; stack; stack = profile_stack(profile, stack)->parent) {
		const struct index_text *frame =
			&writer->frames[profile_stack(profile, stack)->frame];

		for (u8 i = frame->length; i; i--)
			*--at = frame->text[i - 1];
	}
	*--at = '[';
	end[-1] = ']';
	memmove(start, at, end - at);
	return (struct span){ writer->texts.size, end - at };
}

static void put_stack(struct writer *writer, u32 stack)
{
	struct span span = writer->stacks[stack];

	if (!span.size) {
		span = spell_stack(writer, stack);
		if (writer->texts.size < MAX_KEPT_TEXT) {
			writer->texts.size += span.size;
			writer->stacks[stack] = span;
		}
	}
	fwrite(writer->texts.data + span.start, 1, span.size, writer->out);
}

static int compare_times(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

static void put_profile(struct writer *writer, const struct view_group *group,
			const event_list *events)
{
	const struct view *view = writer->view;
	AUTO_FREE char *label = group_label(view, group);
	struct number weight;

	fputs("{\"type\": \"sampled\", \"name\": ", writer->out);
	json_put_string(writer->out, label);
	fprintf(writer->out,
		", \"unit\": \"%s\", \"startValue\": 0, \"endValue\": %s,\n\"samples\": [",
		view->timed ? value_table[view->profile->value_type].unit : "none",
		number_plain(view_cost(view, group->total)).text);
	for (size_t i = 0; i < events->count; i++) {
		if (i)
			putc(',', writer->out);
		put_stack(writer, events->items[i].stack ?: view->no_frames);
	}
	fputs("],\n\"weights\": [", writer->out);
	for (size_t i = 0; i < events->count; i++) {
		if (i)
			putc(',', writer->out);
		if (!i || events->items[i].cost != events->items[i - 1].cost)
			weight = number_plain(events->items[i].cost);
		fputs(weight.text, writer->out);
	}
	fputs("]}", writer->out);
}

static void put_profiles(struct writer *writer)
{
	const struct view *view = writer->view;
	AUTO_FREE event_list *lists = xcalloc(view->groups.count, sizeof(*lists));
	const char *separator = "\n";

	for (u32 i = 0; i < view->profile->samples.count; i++) {
		const struct profile_sample *sample = &view->profile->samples.items[i];

		VECTOR_PUSH(&lists[sample_group(view, sample)],
			    (struct event){ sample->time_ns, view_cost(view, sample_weight(sample)),
					    i, sample->stack });
	}
	fputs("\"profiles\": [", writer->out);
	for (size_t i = 0; i < view->groups.count; i++) {
		if (!view->groups.items[i].cell_count)
			continue;
		VECTOR_SORT(&lists[i], compare_times);
		fputs(separator, writer->out);
		put_profile(writer, &view->groups.items[i], &lists[i]);
		free(lists[i].items);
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
		.stacks = xcalloc(profile->stacks.count, sizeof(struct span)),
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
	free(writer.stacks);
	buffer_release(&writer.texts);
}

const struct format format_speedscope = {
	.name = "speedscope",
	.flags = FORMAT_KEEP_TIMES | FORMAT_PER_THREAD,
	.write = write_speedscope,
};
