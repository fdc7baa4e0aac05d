/*
 * Reads what "export --json" writes. Tools such as jq may reorder the members, so the rows are
 * first kept as they come, with a reference as its index plus one, and are linked at the end.
 */
#include "cli/sources/input/json_schema.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/print/words.h"
#include "cli/print/number.h"
#include "cli/sources/input/json_stream.h"
#include "lib/encoding/records.h"
#include "lib/profile/long_waits.h"

enum table {
	COUNTERS,
	MODULES,
	FUNCTIONS,
	FRAMES,
	STACKS,
	THREADS,
	USAGE,
	USAGE_TIMES,
	CALLS,
	ATTRIBUTE_SETS,
	SAMPLE_ATTRIBUTES,
	SAMPLES,
	TABLES
};

/* A time as it is stored until start_ns is known; an offset of zero is a known time. */
#define NO_TIME ((u64)INT64_MIN)

struct reader {
	struct text_input *input;
	struct profile *profile;
	struct error *error;
	const char *bad_field; /* the first one of the current row */
	bool has_format, is_memory;
	u32 version;
	u64 duration_ns;
	enum table table; /* the one being read */
	bool seen[TABLES];
	struct buffer rows[TABLES];
	id_list ids[TABLES]; /* from a reference to the profile's id */
	id_list sample_sets;
};

static int reject(struct reader *reader, const char *field)
{
	reader->bad_field = reader->bad_field ?: field;
	return 0;
}

static bool is_absent(const json_t *value)
{
	return !value || json_is_null(value);
}

static double get_real(struct reader *reader, const json_t *value, const char *field)
{
	if (!json_is_number(value) || json_number_value(value) < 0 ||
	    json_number_value(value) > 0x1p63)
		return reject(reader, field);
	return json_number_value(value);
}

static u64 get_number(struct reader *reader, const json_t *value, const char *field)
{
	if (is_absent(value))
		return 0;
	if (json_is_integer(value) && json_integer_value(value) >= 0)
		return json_integer_value(value);
	return number_round(get_real(reader, value, field));
}

static u32 get_u32(struct reader *reader, const json_t *value, const char *field)
{
	u64 number = get_number(reader, value, field);

	if (number > UINT32_MAX || json_number_value(value) != (double)number)
		return reject(reader, field);
	return number;
}

static u32 get_reference(struct reader *reader, const json_t *value, const char *field)
{
	if (json_is_null(value))
		return 0;

	u32 index = get_u32(reader, value, field);

	return value && index < UINT32_MAX ? index + 1 : (u32)reject(reader, field);
}

static u64 get_time(struct reader *reader, const json_t *value, const char *field)
{
	if (is_absent(value))
		return NO_TIME;
	if (json_is_integer(value))
		return json_integer_value(value);
	if (!json_is_real(value) || fabs(json_real_value(value)) >= 0x1p63)
		return reject(reader, field);
	return (s64)json_real_value(value);
}

static u64 get_address(struct reader *reader, const json_t *value, const char *field)
{
	const char *text = json_string_value(value) ?: "";
	char *end;

	if (is_absent(value))
		return 0;
	if (strncmp(text, "0x", 2) != 0 || strlen(text) > 18)
		return reject(reader, field);

	u64 address = strtoull(text, &end, 16);

	return *end ? (u64)reject(reader, field) : address;
}

static u32 get_string(struct reader *reader, const json_t *value, const char *field)
{
	if (is_absent(value))
		return 0;
	if (!json_is_string(value) || json_string_length(value) > RECORD_MAX_STRING)
		return reject(reader, field);
	return profile_add_string(reader->profile, json_string_value(value));
}

static u32 get_hex(struct reader *reader, const json_t *value, const char *field)
{
	const char *hex = json_string_value(value);
	size_t length = json_string_length(value) / 2;

	if (!hex || length > RECORD_MAX_STRING || strspn(hex, "0123456789abcdef") != 2 * length ||
	    hex[2 * length])
		return reject(reader, field);

	AUTO_FREE char *bytes = xcalloc(length + 1, 1);

	for (size_t i = 0; i < length; i++)
		bytes[i] = (char)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return profile_add_string(reader->profile, bytes);
}

/* These read the member `name` of `row`. A text that is not UTF-8 has its bytes beside it. */
#define FIELD(get, name) get(reader, json_object_get(row, name), name)
#define TEXT(name)                                                                                 \
	(json_object_get(row, name "_hex") ? FIELD(get_hex, name "_hex") : FIELD(get_string, name))
#define ITEM(get, index, name) get(reader, json_array_get(row, index), name)

static u32 get_flag(struct reader *reader, const json_t *value, const char *field)
{
	return is_absent(value) || json_is_boolean(value) ? json_is_true(value)
							  : reject(reader, field);
}

static u32 get_kind(struct reader *reader, const json_t *value, const char *field)
{
	if (!is_absent(value) && !json_is_string(value))
		return reject(reader, field);
	for (u32 kind = 0; kind < FUNCTION_KINDS; kind++)
		if (strcmp(json_string_value(value) ?: "", kind_name(kind)) == 0)
			return kind;
	return FUNCTION_NATIVE;
}

static u16 get_state(struct reader *reader, const json_t *value, const char *field)
{
	int state = is_absent(value) ? STATE_RUNNING : state_parse(json_string_value(value) ?: "");

	return state < 0 ? reject(reader, field) : state;
}

/* A later version may know more reasons. */
static u16 get_reason(struct reader *reader, const json_t *value, const char *field)
{
	int reason = reason_parse(json_string_value(value) ?: "");

	if (!is_absent(value) && !json_is_string(value))
		return reject(reader, field);
	return reason < 0 ? WAIT_OTHER : reason;
}

#define KEEP_ROW(reader, row) buffer_add(&(reader)->rows[(reader)->table], &(row), sizeof(row))

static void read_counter(struct reader *reader, const json_t *row)
{
	profile_count(reader->profile, profile_string(reader->profile, TEXT("name")),
		      FIELD(get_number, "value"));
}

static void read_module(struct reader *reader, const json_t *row)
{
	struct profile_module module = {
		.path = TEXT("path"),
		.name = TEXT("name"),
		.build_id = TEXT("build_id"),
		.go_build_id = TEXT("go_build_id"),
		.unknown_runtime = TEXT("unknown_runtime"),
		.text_address = FIELD(get_address, "text_address"),
		.text_offset = FIELD(get_address, "text_offset"),
		.text_size = FIELD(get_address, "text_size"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(json_module_flags); i++)
		module.flags |=
			FIELD(get_flag, json_module_flags[i].name) * json_module_flags[i].flag;
	KEEP_ROW(reader, module);
}

static void read_function(struct reader *reader, const json_t *row)
{
	struct profile_function function = {
		.name = TEXT("name"),
		.module = json_object_get(row, "module") ? FIELD(get_reference, "module") : 0,
		.file = TEXT("file"),
		.line = FIELD(get_u32, "line"),
		.kind = FIELD(get_kind, "kind"),
		.flags = FIELD(get_flag, "unnamed") * FUNCTION_UNNAMED,
	};

	KEEP_ROW(reader, function);
}

static void read_frame(struct reader *reader, const json_t *row)
{
	struct profile_frame frame = {
		.function = FIELD(get_reference, "function"),
		.line = FIELD(get_u32, "line"),
		.address = FIELD(get_address, "address"),
	};

	KEEP_ROW(reader, frame);
}

static void read_stack(struct reader *reader, const json_t *row)
{
	struct profile_stack stack = {
		.parent = ITEM(get_reference, 0, "parent"),
		.frame = ITEM(get_reference, 1, "frame"),
	};

	KEEP_ROW(reader, stack);
}

static void read_thread(struct reader *reader, const json_t *row)
{
	struct profile_thread thread = {
		.start_ns = FIELD(get_number, "start_ns"),
		.process_start_ns = FIELD(get_number, "process_start_ns"),
		.pid = FIELD(get_u32, "pid"),
		.tid = FIELD(get_u32, "tid"),
		.name = TEXT("name"),
		.process = TEXT("process"),
		.cgroup = TEXT("cgroup"),
		.title = TEXT("title"),
	};

	KEEP_ROW(reader, thread);
}

static void read_usage(struct reader *reader, const json_t *row)
{
	struct profile_usage usage = {
		.time_ns = FIELD(get_time, "time_ns"),
		.cpu_ns = FIELD(get_number, "cpu_ns"),
		.runqueue_ns = FIELD(get_number, "runqueue_ns"),
		.voluntary_switches = FIELD(get_number, "voluntary_switches"),
		.involuntary_switches = FIELD(get_number, "involuntary_switches"),
		.thread = FIELD(get_reference, "thread"),
		.gone = FIELD(get_flag, "gone"),
	};

	KEEP_ROW(reader, usage);
}

static void read_usage_time(struct reader *reader, const json_t *row)
{
	u64 time_ns = FIELD(get_time, "time_ns");

	KEEP_ROW(reader, time_ns);
}

static void read_calls(struct reader *reader, const json_t *row)
{
	struct profile_calls calls = {
		.thread = FIELD(get_reference, "thread"),
		.function = FIELD(get_reference, "function"),
		.count = FIELD(get_number, "count"),
	};

	KEEP_ROW(reader, calls);
}

static u32 get_attribute(struct reader *reader, const json_t *row, enum attribute attribute)
{
	const struct attribute_info *info = &attribute_table[attribute];
	const json_t *value = json_object_get(row, info->name);
	AUTO_FREE char *hex_name = xasprintf("%s_hex", info->name);

	if (info->type == ATTRIBUTE_STRING && json_object_get(row, hex_name))
		return get_hex(reader, json_object_get(row, hex_name), info->name);
	if (is_absent(value))
		return 0;
	if (info->type == ATTRIBUTE_STRING)
		return get_string(reader, value, info->name);
	if (info->type != ATTRIBUTE_ENUM)
		return get_reference(reader, value, info->name);

	int known = attribute_parse_enum(attribute, json_string_value(value) ?: "");

	return known < 0 ? info->fallback : (u32)known;
}

static void read_attributes(struct reader *reader, const json_t *row)
{
	struct attribute_set set;

	for (int i = 0; i < ATTRIBUTES; i++)
		set.values[i] = get_attribute(reader, row, i);
	KEEP_ROW(reader, set);
}

static void read_sample_attributes(struct reader *reader, const json_t *row)
{
	u32 set = get_reference(reader, row, "sample_attributes");

	KEEP_ROW(reader, set);
}

static void read_sample(struct reader *reader, const json_t *row)
{
	struct profile_sample sample = {
		.thread = ITEM(get_reference, 0, "thread"),
		.stack = ITEM(get_reference, 1, "stack"),
		.count = ITEM(get_real, 2, "count"),
		.ns = ITEM(get_number, 3, "ns"),
		.time_ns = ITEM(get_time, 4, "time_ns"),
	};
	struct attribute_set set = {
		.values[ATTR_STATE] = ITEM(get_state, 5, "state"),
		.values[ATTR_REASON] = ITEM(get_reason, 6, "reason"),
		.values[ATTR_WAKER] = json_array_get(row, 7) ? ITEM(get_reference, 7, "waker") : 0,
	};

	sample.attributes = profile_add_attributes(reader->profile, &set);
	KEEP_ROW(reader, sample);
}

static u32 resolve(struct reader *reader, enum table table, u32 reference, const char *field)
{
	if (reference > reader->ids[table].count)
		return reject(reader, field);
	return reference ? reader->ids[table].items[reference - 1] : 0;
}

static u64 resolve_time(const struct reader *reader, u64 offset)
{
	return offset == NO_TIME ? 0 : reader->profile->start_ns + offset;
}

static void link_module(struct reader *reader, void *row)
{
	VECTOR_PUSH(&reader->ids[MODULES], profile_add_module(reader->profile, row));
}

static void link_function(struct reader *reader, void *row)
{
	struct profile_function *function = row;

	function->module = resolve(reader, MODULES, function->module, "module");
	VECTOR_PUSH(&reader->ids[FUNCTIONS], profile_add_function(reader->profile, function));
}

static void link_frame(struct reader *reader, void *row)
{
	struct profile_frame *frame = row;

	frame->function = resolve(reader, FUNCTIONS, frame->function, "function");
	VECTOR_PUSH(&reader->ids[FRAMES], profile_add_frame(reader->profile, frame));
}

static void link_stack(struct reader *reader, void *row)
{
	const struct profile_stack *stack = row;
	u32 parent = resolve(reader, STACKS, stack->parent, "parent");
	u32 frame = resolve(reader, FRAMES, stack->frame, "frame");

	if (profile_stack(reader->profile, parent)->depth >= PROFILE_MAX_DEPTH)
		reject(reader, "depth");
	VECTOR_PUSH(&reader->ids[STACKS], profile_add_stack(reader->profile, parent, frame));
}

static void link_thread(struct reader *reader, void *row)
{
	VECTOR_PUSH(&reader->ids[THREADS], profile_add_thread(reader->profile, row));
}

static void link_usage(struct reader *reader, void *row)
{
	struct profile_usage *usage = row;

	usage->thread = resolve(reader, THREADS, usage->thread, "thread");
	usage->time_ns = resolve_time(reader, usage->time_ns);
	profile_add_usage(reader->profile, usage);
}

static void link_usage_time(struct reader *reader, void *row)
{
	profile_add_usage_time(reader->profile, resolve_time(reader, *(u64 *)row));
}

static void link_calls(struct reader *reader, void *row)
{
	const struct profile_calls *calls = row;

	profile_add_calls(reader->profile, resolve(reader, THREADS, calls->thread, "thread"),
			  resolve(reader, FUNCTIONS, calls->function, "function"), calls->count);
}

static void link_attributes(struct reader *reader, void *row)
{
	struct attribute_set *set = row;

	for (int i = 0; i < ATTRIBUTES; i++) {
		const struct attribute_info *info = &attribute_table[i];

		if (info->type == ATTRIBUTE_THREAD || info->type == ATTRIBUTE_STACK)
			set->values[i] =
				resolve(reader, info->type == ATTRIBUTE_THREAD ? THREADS : STACKS,
					set->values[i], info->name);
	}
	VECTOR_PUSH(&reader->ids[ATTRIBUTE_SETS], profile_add_attributes(reader->profile, set));
}

static void link_sample_attributes(struct reader *reader, void *row)
{
	VECTOR_PUSH(&reader->sample_sets, resolve(reader, ATTRIBUTE_SETS, *(u32 *)row, "set"));
}

static void link_sample(struct reader *reader, void *row)
{
	struct profile_sample *sample = row;
	size_t number = sample - (struct profile_sample *)reader->rows[SAMPLES].data;
	struct attribute_set fixed = *profile_attributes(reader->profile, sample->attributes);
	/* A script that has added or removed samples has broken the pairing. */
	bool is_paired = reader->sample_sets.count == reader->rows[SAMPLES].size / sizeof(*sample);
	struct attribute_set set = *profile_attributes(
		reader->profile, is_paired ? reader->sample_sets.items[number] : 0);

	set.values[ATTR_STATE] = fixed.values[ATTR_STATE];
	set.values[ATTR_REASON] = fixed.values[ATTR_REASON];
	set.values[ATTR_WAKER] = resolve(reader, THREADS, fixed.values[ATTR_WAKER], "waker");
	sample->attributes = profile_add_attributes(reader->profile, &set);
	sample->thread = resolve(reader, THREADS, sample->thread, "thread");
	sample->stack = resolve(reader, STACKS, sample->stack, "stack");
	sample->time_ns = resolve_time(reader, sample->time_ns);
	if (!profile_is_wall(reader->profile))
		profile_add_sample(reader->profile, sample);
}

static const struct {
	const char *name;
	json_type row_type;
	void (*read)(struct reader *reader, const json_t *row);
	void (*link)(struct reader *reader, void *row);
	size_t row_size;
} tables[TABLES] = {
	[COUNTERS] = { "counters", JSON_OBJECT, read_counter, NULL, 0 },
	[MODULES] = { "modules", JSON_OBJECT, read_module, link_module,
		      sizeof(struct profile_module) },
	[FUNCTIONS] = { "functions", JSON_OBJECT, read_function, link_function,
			sizeof(struct profile_function) },
	[FRAMES] = { "frames", JSON_OBJECT, read_frame, link_frame, sizeof(struct profile_frame) },
	[STACKS] = { "stacks", JSON_ARRAY, read_stack, link_stack, sizeof(struct profile_stack) },
	[THREADS] = { "threads", JSON_OBJECT, read_thread, link_thread,
		      sizeof(struct profile_thread) },
	[USAGE] = { "usage", JSON_OBJECT, read_usage, link_usage, sizeof(struct profile_usage) },
	[USAGE_TIMES] = { "usage_times", JSON_OBJECT, read_usage_time, link_usage_time,
			  sizeof(u64) },
	[CALLS] = { "calls", JSON_OBJECT, read_calls, link_calls, sizeof(struct profile_calls) },
	[ATTRIBUTE_SETS] = { "attributes", JSON_OBJECT, read_attributes, link_attributes,
			     sizeof(struct attribute_set) },
	[SAMPLE_ATTRIBUTES] = { "sample_attributes", JSON_INTEGER, read_sample_attributes,
				link_sample_attributes, sizeof(u32) },
	[SAMPLES] = { "samples", JSON_ARRAY, read_sample, link_sample,
		      sizeof(struct profile_sample) },
};

static int check_value(const struct reader *reader)
{
	size_t bytes = 0;

	if (reader->bad_field)
		return error_set(reader->error, -EBADMSG,
				 "line %llu: \"%s\" is missing, of the wrong type or out of range",
				 reader->input->line, reader->bad_field);
	for (int table = 0; table < TABLES; table++)
		bytes += reader->rows[table].size;
	return check_memory(reader->profile, bytes, reader->error);
}

/* With TABLES as the table, this skips an item of a list that a later version has added. */
static int take_row(void *context)
{
	struct reader *reader = context;
	json_auto_t *row = NULL;
	int r = json_stream_value(reader->input, &row, reader->error);

	if (r < 0 || reader->table == TABLES)
		return r;
	if (json_typeof(row) == tables[reader->table].row_type)
		tables[reader->table].read(reader, row);
	else
		reject(reader, tables[reader->table].name);
	return check_value(reader);
}

static int take_setting(struct reader *reader, const char *key, const json_t *value)
{
	struct profile *profile = reader->profile;
	const char *text = json_string_value(value) ?: "";

	if (!strcmp(key, "format")) {
		reader->has_format = strcmp(text, PROFILE_JSON_FORMAT) == 0;
	} else if (!strcmp(key, "version")) {
		reader->version = get_u32(reader, value, "version");
	} else if (!strcmp(key, "start_ns")) {
		profile->start_ns = get_number(reader, value, "start_ns");
	} else if (!strcmp(key, "duration_ns")) {
		reader->duration_ns = get_number(reader, value, "duration_ns");
	} else if (!strcmp(key, "period_ns")) {
		profile->period_ns = get_number(reader, value, "period_ns");
	} else if (!strcmp(key, "wall")) {
		profile->value_type = get_flag(reader, value, "wall") ? VALUE_WALL : VALUE_CPU;
	} else if (!strcmp(key, "value")) {
		int type = value_type_named(text);

		if (type < 0)
			return error_set(
				reader->error, -EPROTONOSUPPORT,
				"it measures \"%.40s\", which this program does not know; upgrade thprof",
				text);
		reader->is_memory = type == VALUE_MEMORY;
	} else if (!strcmp(key, "partial")) {
		profile->is_partial = get_flag(reader, value, "partial");
	} else if (!strcmp(key, "grouping")) {
		if (grouping_parse(text, &profile->grouping) < 0 ||
		    !grouping_is_stored(profile->grouping))
			reject(reader, "grouping");
	} else if (!strcmp(key, "host")) {
		profile->host = profile->host ?: get_string(reader, value, "host");
	} else if (!strcmp(key, "host_hex")) {
		profile->host = get_hex(reader, value, "host_hex");
	} else if (!strcmp(key, "target")) {
		profile->target = profile->target ?: get_string(reader, value, "target");
	} else if (!strcmp(key, "target_hex")) {
		profile->target = get_hex(reader, value, "target_hex");
	}
	/* Other tools' JSON has a version too. */
	if (reader->has_format && reader->version > PROFILE_JSON_VERSION_TYPED)
		return error_set(
			reader->error, -EPROTONOSUPPORT,
			"JSON version %u is newer than version %u, which this program reads; upgrade thprof",
			reader->version, PROFILE_JSON_VERSION_TYPED);
	return check_value(reader);
}

static int take_member(void *context)
{
	struct reader *reader = context;
	json_auto_t *key = NULL;
	json_auto_t *value = NULL;
	int r;

	if ((r = json_stream_value(reader->input, &key, reader->error)) < 0 ||
	    (r = json_stream_take(reader->input, ":", reader->error)) < 0 ||
	    (r = json_stream_peek(reader->input, reader->error)) < 0)
		return r;

	const char *name = json_string_value(key);

	if (!name)
		return error_set(reader->error, -EBADMSG, "line %llu has a key that is no string",
				 reader->input->line);
	for (reader->table = 0; reader->table < TABLES; reader->table++) {
		if (strcmp(name, tables[reader->table].name) != 0)
			continue;
		if (reader->seen[reader->table])
			return error_set(reader->error, -EBADMSG, "line %llu repeats \"%s\"",
					 reader->input->line, name);
		reader->seen[reader->table] = true;
		break;
	}
	if (r == '[' || reader->table != TABLES)
		return json_stream_list(reader->input, "[]", take_row, reader, reader->error);
	r = json_stream_value(reader->input, &value, reader->error);
	return r < 0 ? r : take_setting(reader, name, value);
}

static int link_rows(struct reader *reader, enum table table)
{
	const struct buffer *rows = &reader->rows[table];
	int r = 0;

	for (size_t at = 0; at < rows->size; at += tables[table].row_size) {
		tables[table].link(reader, rows->data + at);
		if (reader->bad_field)
			return error_set(reader->error, -EBADMSG,
					 "the %s of %s[%zu] is out of range", reader->bad_field,
					 tables[table].name, at / tables[table].row_size);
		if ((r = check_value(reader)) < 0)
			return r;
	}
	if (table == SAMPLES && profile_is_wall(reader->profile)) {
		long_waits_add_all(reader->profile, (struct profile_sample *)rows->data,
				   rows->size / sizeof(struct profile_sample));
		r = check_value(reader);
	}
	buffer_release(&reader->rows[table]);
	return r;
}

static int read_document(struct reader *reader)
{
	int r = json_stream_list(reader->input, "{}", take_member, reader, reader->error);

	if (r < 0 || (r = json_stream_peek(reader->input, reader->error)) < 0)
		return r;
	if (r)
		return error_set(reader->error, -EBADMSG, "line %llu goes on after the JSON's end",
				 reader->input->line);
	if (!reader->has_format)
		return error_set(reader->error, -EMEDIUMTYPE, "it lacks \"format\": \"%s\"",
				 PROFILE_JSON_FORMAT);
	if (!reader->version || !reader->seen[SAMPLES])
		return error_set(reader->error, -EBADMSG, "it lacks \"%s\"",
				 reader->version ? "samples" : "version");
	if (reader->is_memory) {
		reader->profile->value_type = VALUE_MEMORY;
		reader->profile->period_ns = 0;
	}
	reader->profile->end_ns = reader->profile->start_ns + reader->duration_ns;
	for (int table = 0; table < TABLES && r == 0; table++)
		r = link_rows(reader, table);
	return r;
}

int read_json(struct text_input *input, struct profile *profile, struct error *error)
{
	struct reader reader = { .input = input, .profile = profile, .error = error };
	int r = read_document(&reader);

	if (r < 0 && !reader.has_format) {
		struct error cause = *error;

		error_format(error, "it is not JSON as \"thprofctl export --json\" writes it: %s",
			     cause.text);
	}
	free(reader.sample_sets.items);
	for (int table = 0; table < TABLES; table++) {
		buffer_release(&reader.rows[table]);
		free(reader.ids[table].items);
	}
	return r;
}
