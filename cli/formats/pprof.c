/*
 * pprof's gzipped protocol buffer, written a message at a time: generated code would need the
 * whole profile in memory, with every stack spelled out. The numbers are those of profile.proto.
 */
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "cli/formats/formats.h"
#include "cli/sources/target/unit_names.h"
#include "cli/print/label.h"
#include "cli/print/number.h"
#include "cli/view/names.h"
#include "cli/view/numbering.h"
#include "cli/view/waits.h"
#include "lib/base/buffer.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define FLUSH_SIZE (64 * KIB)

enum field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_STRING = 2,
	LABEL_NUMBER = 3,

	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_LIMIT = 3,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,
};

struct writer {
	FILE *out;
	const struct view *view;
	const struct profile *profile;
	bool pools_only;
	struct numbering used;
	struct string_pool strings;
	struct buffer pending, message, inner;
	z_stream gzip;
};

static void add_number(struct buffer *buffer, enum field field, u64 value)
{
	if (!value)
		return;
	buffer_add_varint(buffer, field << 3);
	buffer_add_varint(buffer, value);
}

static void add_bytes(struct buffer *buffer, enum field field, const void *data, size_t size)
{
	buffer_add_varint(buffer, field << 3 | 2);
	buffer_add_varint(buffer, size);
	buffer_add(buffer, data, size);
}

/* Moves `part` into `buffer`, as one field. */
static void nest(struct buffer *buffer, enum field field, struct buffer *part)
{
	add_bytes(buffer, field, part->data, part->size);
	part->size = 0;
}

static void compress_pending(struct writer *writer, int flush)
{
	u8 block[FLUSH_SIZE];

	writer->gzip.next_in = writer->pending.data;
	writer->gzip.avail_in = writer->pending.size;
	do {
		writer->gzip.next_out = block;
		writer->gzip.avail_out = sizeof(block);
		deflate(&writer->gzip, flush);
		fwrite(block, 1, sizeof(block) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
	writer->pending.size = 0;
}

static void close_message(struct writer *writer, enum field field)
{
	nest(&writer->pending, field, &writer->message);
	if (writer->pending.size >= FLUSH_SIZE)
		compress_pending(writer, Z_NO_FLUSH);
}

/* pprof prints names as they are. */
static u32 add_text(struct writer *writer, const char *raw)
{
	AUTO_FREE char *text = label_printable(raw);
	size_t known = writer->strings.strings.count;
	u32 id = string_pool_intern(&writer->strings, text, strlen(text));

	if (id == known)
		add_bytes(&writer->pending, PROFILE_STRING, text, strlen(text));
	return id;
}

static u32 add_string(struct writer *writer, u32 id)
{
	return add_text(writer, profile_string(writer->profile, id));
}

static void put_value_type(struct writer *writer, enum field field, const char *type,
			   const char *unit)
{
	add_number(&writer->message, VALUE_TYPE_TYPE, add_text(writer, type));
	add_number(&writer->message, VALUE_TYPE_UNIT, add_text(writer, unit));
	close_message(writer, field);
}

static void put_header(struct writer *writer)
{
	const struct value_info *value = &value_table[writer->profile->value_type];

	add_text(writer, "");
	put_value_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (writer->view->timed) {
		put_value_type(writer, PROFILE_SAMPLE_TYPE, value->name, value->unit);
		put_value_type(writer, PROFILE_PERIOD_TYPE, value->name, value->unit);
	} else {
		put_value_type(writer, PROFILE_PERIOD_TYPE, "samples", "count");
	}
	add_number(&writer->pending, PROFILE_PERIOD, writer->profile->period_ns ?: 1);
	add_number(&writer->pending, PROFILE_TIME, writer->profile->start_ns);
	add_number(&writer->pending, PROFILE_DURATION, view_duration(writer->view));
}

static void put_mapping(struct writer *writer, u32 id)
{
	const struct profile_module *module = profile_module(writer->profile, id);
	struct buffer *message = &writer->message;

	add_number(message, MAPPING_ID, writer->used.modules[id]);
	add_number(message, MAPPING_START, module->text_address);
	add_number(message, MAPPING_LIMIT, module->text_address + module->text_size);
	add_number(message, MAPPING_OFFSET, module->text_offset);
	add_number(message, MAPPING_FILE, add_string(writer, module->path));
	add_number(message, MAPPING_BUILD_ID, add_string(writer, module->build_id));
	add_number(message, MAPPING_HAS_FUNCTIONS, true);
	close_message(writer, PROFILE_MAPPING);
}

static bool is_program(const struct profile *profile, u32 module)
{
	const char *path = profile_string(profile, profile_module(profile, module)->path);

	return path[0] == '/' && !strstr(strrchr(path, '/'), ".so");
}

/* Programs before libraries: pprof names a profile after its first mapping. */
static void put_mappings(struct writer *writer)
{
	u32 *numbers = writer->used.modules;
	u32 count = 0;

	for (int programs = 1; programs >= 0; programs--)
		for (u32 id = 0; id < writer->profile->modules.count; id++)
			if (numbers[id] && is_program(writer->profile, id) == programs) {
				numbers[id] = ++count;
				put_mapping(writer, id);
			}
}

static void put_function(struct writer *writer, u32 id)
{
	const struct profile_function *function = profile_function(writer->profile, id);
	AUTO_FREE char *label = function_label(writer->profile, id);

	add_number(&writer->message, FUNCTION_ID, writer->used.functions[id]);
	add_number(&writer->message, FUNCTION_NAME, add_text(writer, label));
	add_number(&writer->message, FUNCTION_FILE, add_string(writer, function->file));
	add_number(&writer->message, FUNCTION_START_LINE, function->line);
	close_message(writer, PROFILE_FUNCTION);
}

static void put_location(struct writer *writer, u32 id)
{
	const struct profile_frame *frame = profile_frame(writer->profile, id);
	u32 module = profile_function(writer->profile, frame->function)->module;

	add_number(&writer->message, LOCATION_ID, writer->used.frames[id]);
	add_number(&writer->message, LOCATION_MAPPING, writer->used.modules[module]);
	add_number(&writer->message, LOCATION_ADDRESS, frame->address);
	add_number(&writer->inner, LINE_FUNCTION, writer->used.functions[frame->function]);
	add_number(&writer->inner, LINE_NUMBER, frame->line);
	nest(&writer->message, LOCATION_LINE, &writer->inner);
	close_message(writer, PROFILE_LOCATION);
}

static void add_label(struct writer *writer, struct buffer *labels, const char *key,
		      enum field field, u64 value)
{
	add_number(&writer->inner, LABEL_KEY, add_text(writer, key));
	add_number(&writer->inner, field, value);
	nest(labels, SAMPLE_LABEL, &writer->inner);
}

static void add_thread_labels(struct writer *writer, struct buffer *labels, u32 id)
{
	const struct profile_thread *thread = profile_thread(writer->profile, id);

	if (writer->pools_only) {
		add_label(writer, labels, "pool", LABEL_STRING, add_string(writer, thread->name));
		return;
	}
	add_label(writer, labels, "pid", LABEL_NUMBER, thread->pid);
	add_label(writer, labels, "tid", LABEL_NUMBER, thread->tid);
	add_label(writer, labels, "process", LABEL_STRING, add_string(writer, thread->process));
	add_label(writer, labels, "thread", LABEL_STRING, add_string(writer, thread->name));
	if (thread->title)
		add_label(writer, labels, "title", LABEL_STRING, add_string(writer, thread->title));

	AUTO_FREE char *unit = unit_name_of(profile_string(writer->profile, thread->cgroup));

	if (unit)
		add_label(writer, labels, "unit", LABEL_STRING, add_text(writer, unit));
}

static void add_state_labels(struct writer *writer, const struct profile_sample *sample)
{
	add_label(writer, &writer->message, "state", LABEL_STRING,
		  add_text(writer, state_name(sample_state(writer->profile, sample))));
	if (sample_state(writer->profile, sample) == STATE_BLOCKED && writer->profile->start_ns)
		add_label(writer, &writer->message, "reason", LABEL_STRING,
			  add_text(writer,
				   reason_name(sample_get(writer->profile, sample, ATTR_REASON))));
}

static void put_samples(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE struct buffer *labels = xcalloc(profile->threads.count, sizeof(*labels));

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		for (u32 id = sample->stack ?: writer->view->no_frames; id;
		     id = profile_stack(profile, id)->parent)
			buffer_add_varint(&writer->inner,
					  writer->used.frames[profile_stack(profile, id)->frame]);
		nest(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
		buffer_add_varint(&writer->inner, number_round(sample->count));
		if (writer->view->timed)
			buffer_add_varint(&writer->inner, MIN(sample->ns, INT64_MAX));
		nest(&writer->message, SAMPLE_VALUES, &writer->inner);
		if (sample->thread && !labels[sample->thread].size)
			add_thread_labels(writer, &labels[sample->thread], sample->thread);
		buffer_add(&writer->message, labels[sample->thread].data,
			   labels[sample->thread].size);
		if (profile_is_wall(profile))
			add_state_labels(writer, sample);
		close_message(writer, PROFILE_SAMPLE);
	}
	for (u32 id = 0; id < profile->threads.count; id++)
		buffer_release(&labels[id]);
}

static void put_used(struct writer *writer, const u32 *numbers, u32 count,
		     void (*put)(struct writer *writer, u32 id))
{
	for (u32 id = 0; id < count; id++)
		if (numbers[id])
			put(writer, id);
}

static void write_pprof(struct export_job *job)
{
	const struct profile *profile = job->view->profile;
	struct writer writer = {
		.out = job->out,
		.view = job->view,
		.profile = profile,
		.pools_only = job->pools_only,
		.used = numbering_make(job->view, NUMBER_NO_FRAMES),
	};

	/* With these arguments, only a lack of memory makes it fail. */
	if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		allocated(NULL);
	put_header(&writer);
	put_mappings(&writer);
	put_used(&writer, writer.used.functions, profile->functions.count, put_function);
	put_used(&writer, writer.used.frames, profile->frames.count, put_location);
	put_samples(&writer);
	compress_pending(&writer, Z_FINISH);

	deflateEnd(&writer.gzip);
	numbering_release(&writer.used);
	string_pool_release(&writer.strings);
	buffer_release(&writer.pending);
	buffer_release(&writer.message);
	buffer_release(&writer.inner);
}

const struct format format_pprof = {
	.name = "pprof",
	.flags = FORMAT_BINARY | FORMAT_WHOLE_COUNTS,
	.write = write_pprof,
};
