/* The whole profile, a row to a line, as cli/sources/input/json.c reads it back (docs/json.md). */
#include "cli/sources/input/json_schema.h"

#include <string.h>

#include "cli/formats/formats.h"
#include "cli/print/json.h"
#include "cli/print/number.h"
#include "cli/view/names.h"
#include "cli/view/numbering.h"
#include "cli/view/waits.h"
#include "lib/profile/references.h"

struct writer {
	FILE *out;
	const struct view *view;
	const struct profile *profile;
	struct numbering used;
	u32 *threads; /* numbered likewise */
	bool has_rows;
};

static void begin_table(struct writer *writer, const char *name)
{
	fprintf(writer->out, ",\n\"%s\": [", name);
	writer->has_rows = false;
}

static void begin_row(struct writer *writer, const char *opening)
{
	fputs(writer->has_rows ? ",\n" : "\n", writer->out);
	fputs(opening, writer->out);
	writer->has_rows = true;
}

static void end_table(struct writer *writer)
{
	fputs(writer->has_rows ? "\n]" : "]", writer->out);
}

static void put_text(struct writer *writer, const char *key, u32 string, const char *after)
{
	json_put_text(writer->out, key, profile_string(writer->profile, string));
	fputs(after, writer->out);
}

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

static struct number reference(u32 number)
{
	return number ? number_plain(number - 1) : (struct number){ "null" };
}

/* Exact, where a double would not be. */
static struct number whole_or_null(u64 value)
{
	struct number number = { "null" };

	if (value)
		snprintf(number.text, sizeof(number.text), "%llu", MIN(value, INT64_MAX));
	return number;
}

static struct number figure(const struct writer *writer, double value)
{
	return number_plain(MIN(view_figure(writer->view, value), 0x1p63 - 1024));
}

/* From the recording's start, since many readers keep a number as a double. */
static struct number time_offset(const struct writer *writer, u64 time_ns)
{
	s64 offset = (s64)(time_ns - writer->profile->start_ns);
	struct number number = { "null" };

	if (time_ns && offset >= 0 && offset < 1LL << 53)
		return number_plain((double)offset);
	if (time_ns)
		snprintf(number.text, sizeof(number.text), "%lld", offset);
	return number;
}

/* Whether the samples that are written need not match the usage. */
static bool is_partial(const struct view *view)
{
	const struct view_options *options = view->options;
	bool has_lost_others =
		(options->pids.count || options->tids.count || options->threads.count) &&
		profile_counter_sum(view->profile, COUNTER_LOST);
	bool lacks_growth = view->total.ns < view->check.growth.sampled;

	return view->profile->is_partial || filters_samples(options) || view->divisor ||
	       has_lost_others || lacks_growth;
}

static void put_header(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	fprintf(writer->out,
		"{\n\"format\": \"%s\",\n\"version\": %d,\n\"start_ns\": %s,\n\"duration_ns\": %s,\n"
		"\"period_ns\": %s,\n\"normalized_by\": %s,\n\"grouping\": \"%s\",\n",
		PROFILE_JSON_FORMAT,
		profile_is_memory(profile) ? PROFILE_JSON_VERSION_TYPED : PROFILE_JSON_VERSION,
		whole_or_null(profile->start_ns).text,
		whole_or_null(view_duration(writer->view)).text,
		whole_or_null(profile->period_ns).text,
		number_plain(writer->view->divisor ?: 1).text,
		grouping_name(!grouping_is_stored(writer->view->grouping)
				      ? profile->grouping
				      : writer->view->grouping));
	fprintf(writer->out, "\"wall\": %s,\n", boolean(profile_is_wall(profile)));
	fprintf(writer->out, "\"value\": \"%s\",\n\"unit\": \"%s\",\n",
		value_table[profile->value_type].name, value_table[profile->value_type].unit);
	fprintf(writer->out, "\"partial\": %s,\n", boolean(is_partial(writer->view)));
	put_text(writer, "host", profile->host, ",\n");
	put_text(writer, "target", profile->target, "");

	begin_table(writer, "counters");
	for (u32 id = 0; id < profile->counters.count; id++) {
		begin_row(writer, "{");
		put_text(writer, "name", profile_counter(profile, id)->name, ", ");
		fprintf(writer->out, "\"value\": %s}",
			figure(writer, (double)profile_counter(profile, id)->value).text);
	}
	end_table(writer);
}

static void put_modules(struct writer *writer)
{
	begin_table(writer, "modules");
	for (u32 id = 0; id < writer->profile->modules.count; id++) {
		const struct profile_module *module = profile_module(writer->profile, id);

		if (!writer->used.modules[id])
			continue;
		begin_row(writer, "{");
		put_text(writer, "name", module->name, ", ");
		put_text(writer, "path", module->path, ", ");
		put_text(writer, "build_id", module->build_id, ", ");
		if (module->go_build_id)
			put_text(writer, "go_build_id", module->go_build_id, ", ");
		if (module->unknown_runtime)
			put_text(writer, "unknown_runtime", module->unknown_runtime, ", ");
		for (size_t i = 0; i < ARRAY_SIZE(json_module_flags); i++)
			fprintf(writer->out, "\"%s\": %s, ", json_module_flags[i].name,
				boolean(module->flags & json_module_flags[i].flag));
		fprintf(writer->out,
			"\"text_address\": \"0x%llx\", \"text_offset\": \"0x%llx\", \"text_size\": \"0x%llx\"}",
			module->text_address, module->text_offset, module->text_size);
	}
	end_table(writer);
}

static void put_functions(struct writer *writer)
{
	begin_table(writer, "functions");
	for (u32 id = 0; id < writer->profile->functions.count; id++) {
		const struct profile_function *function = profile_function(writer->profile, id);

		if (!writer->used.functions[id])
			continue;
		begin_row(writer, "{");
		put_text(writer, "name", function->name, ", ");
		put_text(writer, "file", function->file, ", ");
		fprintf(writer->out,
			"\"line\": %u, \"module\": %s, \"kind\": \"%s\", \"unnamed\": %s}",
			function->line, reference(writer->used.modules[function->module]).text,
			kind_name(function->kind), boolean(function->flags & FUNCTION_UNNAMED));
	}
	end_table(writer);
}

static void put_frames(struct writer *writer)
{
	begin_table(writer, "frames");
	for (u32 id = 0; id < writer->profile->frames.count; id++) {
		const struct profile_frame *frame = profile_frame(writer->profile, id);

		if (!writer->used.frames[id])
			continue;
		begin_row(writer, "{");
		fprintf(writer->out, "\"function\": %s, \"line\": %u, \"address\": \"0x%llx\"}",
			reference(writer->used.functions[frame->function]).text, frame->line,
			frame->address);
	}
	end_table(writer);
}

static void put_tuple(struct writer *writer, const struct number *items, size_t count)
{
	begin_row(writer, "[");
	for (size_t i = 0; i < count; i++) {
		fputs(items[i].text, writer->out);
		putc(i + 1 < count ? ',' : ']', writer->out);
	}
}

static void put_stacks(struct writer *writer)
{
	begin_table(writer, "stacks");
	for (u32 id = 0; id < writer->profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(writer->profile, id);
		const struct number items[] = { reference(writer->used.stacks[stack->parent]),
						reference(writer->used.frames[stack->frame]) };

		if (writer->used.stacks[id])
			put_tuple(writer, items, ARRAY_SIZE(items));
	}
	end_table(writer);
}

static void put_threads(struct writer *writer)
{
	attributes_mark(writer->profile, ATTRIBUTE_THREAD, writer->threads);
	writer->threads[0] = 0;
	begin_table(writer, "threads");
	for (u32 id = 1, number = 1; id < writer->profile->threads.count; id++) {
		const struct profile_thread *thread = profile_thread(writer->profile, id);

		if (!writer->view->threads[id].selected && !writer->threads[id])
			continue;
		writer->threads[id] = number++;
		begin_row(writer, "{");
		fprintf(writer->out, "\"pid\": %u, \"tid\": %u, ", thread->pid, thread->tid);
		put_text(writer, "process", thread->process, ", ");
		put_text(writer, "name", thread->name, ", ");
		if (thread->title)
			put_text(writer, "title", thread->title, ", ");
		if (thread->cgroup)
			put_text(writer, "cgroup", thread->cgroup, ", ");
		fprintf(writer->out, "\"start_ns\": %s, \"process_start_ns\": %s}",
			whole_or_null(thread->tid ? thread->start_ns : 0).text,
			whole_or_null(thread->process_start_ns).text);
	}
	end_table(writer);
}

static void put_usage(struct writer *writer)
{
	begin_table(writer, "usage");
	for (size_t i = 0; i < writer->profile->usage.count; i++) {
		const struct profile_usage *usage = &writer->profile->usage.items[i];

		begin_row(writer, "{");
		fprintf(writer->out,
			"\"thread\": %s, \"time_ns\": %s, \"cpu_ns\": %s, \"runqueue_ns\": %s, "
			"\"voluntary_switches\": %s, \"involuntary_switches\": %s, \"gone\": %s}",
			reference(writer->threads[usage->thread]).text,
			time_offset(writer, usage->time_ns).text,
			figure(writer, (double)usage->cpu_ns).text,
			figure(writer, (double)usage->runqueue_ns).text,
			figure(writer, (double)usage->voluntary_switches).text,
			figure(writer, (double)usage->involuntary_switches).text,
			boolean(usage->gone));
	}
	end_table(writer);
}

static void put_usage_times(struct writer *writer)
{
	begin_table(writer, "usage_times");
	for (size_t i = 0; i < writer->profile->usage_times.count; i++) {
		begin_row(writer, "{");
		fprintf(writer->out, "\"time_ns\": %s}",
			time_offset(writer, writer->profile->usage_times.items[i]).text);
	}
	end_table(writer);
}

static void put_calls(struct writer *writer)
{
	begin_table(writer, "calls");
	for (u32 i = 0; i < writer->profile->calls.count; i++) {
		const struct profile_calls *calls = pool_at(&writer->profile->calls, i);

		begin_row(writer, "{");
		fprintf(writer->out, "\"thread\": %s, \"function\": %s, \"count\": %s}",
			reference(writer->threads[calls->thread]).text,
			reference(writer->used.functions[calls->function]).text,
			figure(writer, (double)calls->count).text);
	}
	end_table(writer);
}

static struct number quoted(const char *word)
{
	struct number text;

	snprintf(text.text, sizeof(text.text), "\"%s\"", word);
	return text;
}

static void put_samples(struct writer *writer)
{
	begin_table(writer, "samples");
	for (size_t i = 0; i < writer->profile->samples.count; i++) {
		const struct profile_sample *sample = &writer->profile->samples.items[i];
		struct number items[8] = {
			reference(writer->threads[sample->thread]),
			reference(writer->used.stacks[sample->stack]),
			figure(writer, sample->count),
			writer->view->timed ? figure(writer, (double)sample->ns) : reference(0),
			time_offset(writer, sample->time_ns),
		};
		size_t count = 5;

		if (profile_is_wall(writer->profile)) {
			const u32 *values =
				profile_attributes(writer->profile, sample->attributes)->values;
			bool has_reason =
				values[ATTR_STATE] == STATE_BLOCKED || values[ATTR_REASON];

			items[count++] = quoted(state_name(values[ATTR_STATE]));
			items[count++] = has_reason ? quoted(reason_name(values[ATTR_REASON]))
						    : reference(0);
			items[count++] = reference(writer->threads[values[ATTR_WAKER]]);
		}
		put_tuple(writer, items, count);
	}
	end_table(writer);
}

static void put_attribute(struct writer *writer, const struct attribute_info *info, u32 value)
{
	if (info->type == ATTRIBUTE_STRING) {
		put_text(writer, info->name, value, "");
		return;
	}
	if (info->type == ATTRIBUTE_THREAD)
		value = writer->threads[value];
	if (info->type == ATTRIBUTE_STACK)
		value = writer->used.stacks[value];
	fprintf(writer->out, "\"%s\": %s", info->name,
		(info->type == ATTRIBUTE_ENUM ? quoted(info->names[value]) : reference(value))
			.text);
}

static void put_attribute_set(struct writer *writer, const struct attribute_set *set)
{
	const char *separator = "";

	begin_row(writer, "{");
	for (int i = 0; i < ATTRIBUTES; i++) {
		if (!set->values[i])
			continue;
		fputs(separator, writer->out);
		put_attribute(writer, &attribute_table[i], set->values[i]);
		separator = ", ";
	}
	fputc('}', writer->out);
}

/* In tables of their own, since scripts may count on the length of a sample's row. */
static void put_attributes(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_POOL struct pool sets = POOL_OF(struct attribute_set);
	AUTO_FREE u32 *numbers = xcalloc(profile->attribute_sets.count, sizeof(u32));

	if (!(attributes_in_use(profile) & ~FIXED_ATTRIBUTES))
		return;
	begin_table(writer, "sample_attributes");
	for (size_t i = 0; i < profile->samples.count; i++) {
		u32 id = profile->samples.items[i].attributes;

		if (!numbers[id]) {
			struct attribute_set set = *profile_attributes(profile, id);

			set.values[ATTR_STATE] = set.values[ATTR_REASON] = set.values[ATTR_WAKER] =
				0;
			numbers[id] = 1 + pool_intern(&sets, &set);
		}
		fputs(i ? "," : "", writer->out);
		fputs(reference(numbers[id]).text, writer->out);
	}
	end_table(writer);
	begin_table(writer, "attributes");
	for (u32 id = 0; id < sets.count; id++)
		put_attribute_set(writer, pool_at(&sets, id));
	end_table(writer);
}

static void write_json(struct export_job *job)
{
	struct writer writer = {
		.out = job->out,
		.view = job->view,
		.profile = job->view->profile,
		.used = numbering_make(job->view, NUMBER_ATTRIBUTES),
		.threads = xcalloc(job->view->profile->threads.count, sizeof(u32)),
	};

	numbering_add_counted(&writer.used, writer.profile);
	put_header(&writer);
	put_modules(&writer);
	put_functions(&writer);
	put_frames(&writer);
	put_stacks(&writer);
	put_threads(&writer);
	put_usage(&writer);
	put_usage_times(&writer);
	put_calls(&writer);
	put_attributes(&writer);
	put_samples(&writer);
	fputs("\n}\n", writer.out);
	numbering_release(&writer.used);
	free(writer.threads);
}

const struct format format_json = {
	.name = "json",
	.flags = FORMAT_NORMALIZE | FORMAT_KEEP_TIMES,
	.write = write_json,
};
