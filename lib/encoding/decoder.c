#include "lib/encoding/decoder.h"

#include <errno.h>
#include <string.h>

#include "lib/encoding/records.h"
#include "lib/profile/long_waits.h"

#define MAX_ROWS_PER_RECORD 65536

/* Over a century. */
#define MAX_WAIT_MS (1ULL << 42)

/* From the ids of a segment to those of the profile. */
typedef VECTOR(u32) id_map;

enum id_kind {
	STRINGS,
	MODULES,
	FUNCTIONS,
	FRAMES,
	STACKS,
	THREADS,
	ID_KINDS
};

struct decoder {
	struct profile *profile;
	id_map ids[ID_KINDS];
	struct buffer records;
	struct long_waits *long_waits; /* unless NULL, wall samples go through it */
	struct cursor attributes;      /* the record before the samples that come next */
	enum value_type value_type;    /* of this segment */
	const char *unknown_value;
	u64 segments;
	bool complete;
};

struct decoder *decoder_new(struct profile *profile)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->profile = profile;
	for (int kind = 0; kind < ID_KINDS; kind++)
		VECTOR_PUSH(&decoder->ids[kind], 0);
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	for (int kind = 0; kind < ID_KINDS; kind++)
		free(decoder->ids[kind].items);
	buffer_release(&decoder->records);
	long_waits_free(decoder->long_waits);
	free(decoder);
}

static inline u64 get_below(struct cursor *in, u64 limit)
{
	u64 value = cursor_varint(in);

	if (value < limit)
		return value;
	cursor_fail(in);
	return 0;
}

static u32 get_u32(struct cursor *in)
{
	return get_below(in, 1ULL << 32);
}

static inline u32 get_id(const struct decoder *decoder, struct cursor *in, enum id_kind kind)
{
	return decoder->ids[kind].items[get_below(in, decoder->ids[kind].count)];
}

static void make_room(const struct decoder *decoder, bool before_segment)
{
	if (decoder->profile->make_room)
		decoder->profile->make_room(decoder->profile->make_room_context, before_segment);
}

static void get_segment(struct decoder *decoder, UNUSED struct cursor *in)
{
	for (int kind = 0; kind < ID_KINDS; kind++)
		decoder->ids[kind].count = 1;
	if (decoder->long_waits)
		long_waits_forget_ids(decoder->long_waits);
	make_room(decoder, true);
	decoder->segments++;
}

u64 decoder_segments(const struct decoder *decoder)
{
	return decoder->segments;
}

static void get_string(struct decoder *decoder, struct cursor *in)
{
	if (cursor_left(in) > RECORD_MAX_STRING)
		cursor_fail(in);
	VECTOR_PUSH(&decoder->ids[STRINGS],
		    string_pool_intern(&decoder->profile->strings, (const char *)in->at,
				       cursor_left(in)));
}

static void get_module(struct decoder *decoder, struct cursor *in)
{
	struct profile_module module = {};

	module.path = get_id(decoder, in, STRINGS);
	module.name = get_id(decoder, in, STRINGS);
	module.build_id = get_id(decoder, in, STRINGS);
	module.flags = get_u32(in);
	module.text_address = cursor_varint(in);
	module.text_offset = cursor_varint(in);
	module.text_size = cursor_varint(in);
	module.owner = cursor_left(in) ? get_u32(in) : 0;
	module.go_build_id = cursor_left(in) ? get_id(decoder, in, STRINGS) : 0;
	module.unknown_runtime = cursor_left(in) ? get_id(decoder, in, STRINGS) : 0;
	VECTOR_PUSH(&decoder->ids[MODULES], profile_add_module(decoder->profile, &module));
}

static void get_function(struct decoder *decoder, struct cursor *in)
{
	struct profile_function function = {};

	function.name = get_id(decoder, in, STRINGS);
	function.module = get_id(decoder, in, MODULES);
	function.file = get_id(decoder, in, STRINGS);
	function.line = get_u32(in);
	function.kind = get_u32(in);
	function.flags = get_u32(in);
	if (function.kind >= FUNCTION_KINDS)
		function.kind = FUNCTION_NATIVE;
	VECTOR_PUSH(&decoder->ids[FUNCTIONS], profile_add_function(decoder->profile, &function));
}

static void get_frame(struct decoder *decoder, struct cursor *in)
{
	struct profile_frame frame = {};

	frame.function = get_id(decoder, in, FUNCTIONS);
	frame.line = get_u32(in);
	frame.address = cursor_varint(in);
	if (decoder->profile->name_frame)
		decoder->profile->name_frame(decoder->profile, &frame);
	VECTOR_PUSH(&decoder->ids[FRAMES], profile_add_frame(decoder->profile, &frame));
}

static void get_stacks(struct decoder *decoder, struct cursor *in)
{
	id_map *stacks = &decoder->ids[STACKS];
	size_t count = get_below(in, MAX_ROWS_PER_RECORD + 1);
	struct cursor parents = record_column(in, count);

	while (count-- && !in->failed) {
		u64 distance = get_below(&parents, stacks->count + 1);
		u32 parent = distance ? stacks->items[stacks->count - distance] : 0;
		u32 frame = get_id(decoder, in, FRAMES);

		if (!distance ||
		    profile_stack(decoder->profile, parent)->depth >= PROFILE_MAX_DEPTH)
			cursor_fail(in);
		if (!in->failed)
			VECTOR_PUSH(stacks, profile_add_stack(decoder->profile, parent, frame));
	}
}

static void get_thread(struct decoder *decoder, struct cursor *in)
{
	struct profile_thread thread = {};

	thread.pid = get_u32(in);
	thread.tid = get_u32(in);
	thread.name = get_id(decoder, in, STRINGS);
	thread.process = get_id(decoder, in, STRINGS);
	thread.start_ns = cursor_varint(in);
	thread.process_start_ns = cursor_varint(in);
	thread.owner = cursor_left(in) ? get_u32(in) : 0;
	thread.cgroup = cursor_left(in) ? get_id(decoder, in, STRINGS) : 0;
	thread.title = cursor_left(in) ? get_id(decoder, in, STRINGS) : 0;
	VECTOR_PUSH(&decoder->ids[THREADS], profile_add_thread(decoder->profile, &thread));
}

/* The columns of a record of samples, each at the same row. */
struct columns {
	u64 period, time;
	struct cursor times, threads, stacks, counts, extra_times;
	struct cursor unknown_states;
	bool has_unknown_states, are_waits;
	u32 present; /* the ATTRIBUTE_BIT() of each of these that is there */
	struct cursor attributes[ATTRIBUTES];
};

static void get_attributes(struct decoder *decoder, struct cursor *in)
{
	decoder->attributes = *in;
}

static void find_attributes(struct decoder *decoder, struct cursor *in, struct columns *columns)
{
	while (cursor_left(&decoder->attributes)) {
		int attribute = attribute_by_column(cursor_varint(&decoder->attributes));
		struct cursor column =
			cursor_slice(&decoder->attributes, cursor_varint(&decoder->attributes));

		if (attribute < 0)
			continue;
		columns->attributes[attribute] = column;
		columns->present |= ATTRIBUTE_BIT(attribute);
	}
	if (decoder->attributes.failed)
		cursor_fail(in);
}

static void find_columns(struct decoder *decoder, struct cursor *in, size_t count,
			 struct columns *columns)
{
	columns->period = cursor_varint(in);
	columns->times = record_column(in, count);
	columns->threads = record_column(in, count);
	columns->stacks = record_column(in, count);
	columns->counts = record_column(in, count);
	columns->extra_times = record_column(in, count);
	if (decoder->value_type == VALUE_WALL && cursor_left(in)) {
		columns->present = FIXED_ATTRIBUTES;
		columns->attributes[ATTR_STATE] = record_column(in, count);
		columns->attributes[ATTR_REASON] = record_column(in, count);
		columns->attributes[ATTR_WAKER] = record_column(in, count);
		columns->has_unknown_states = cursor_left(in);
		columns->unknown_states = record_column(in, cursor_left(in) ? count : 0);
	}
	find_attributes(decoder, in, columns);
}

static u32 get_value(const struct decoder *decoder, struct cursor *in,
		     const struct attribute_info *info)
{
	u64 value;

	switch (info->type) {
	case ATTRIBUTE_STRING:
		return get_id(decoder, in, STRINGS);
	case ATTRIBUTE_THREAD:
		return get_id(decoder, in, THREADS);
	case ATTRIBUTE_STACK:
		return get_id(decoder, in, STACKS);
	case ATTRIBUTE_ENUM:
		value = cursor_varint(in);
		return value < info->name_count ? value : info->fallback;
	default:
		return get_u32(in);
	}
}

/* This and get_sample() are false if a column is too short, or has an id that is not defined. */
static inline bool get_set(const struct decoder *decoder, struct columns *columns,
			   struct attribute_set *set)
{
	bool failed = false;

	for (u32 left = columns->present; left; left &= left - 1) {
		int i = __builtin_ctz(left);

		set->values[i] = get_value(decoder, &columns->attributes[i], &attribute_table[i]);
		failed |= columns->attributes[i].failed;
	}
	return !failed;
}

static bool get_sample(struct decoder *decoder, struct columns *columns,
		       struct profile_sample *sample)
{
	u64 weight = cursor_varint(&columns->counts);
	u64 extra = unzigzag(cursor_varint(&columns->extra_times));
	struct attribute_set set = {};
	bool failed = !get_set(decoder, columns, &set);

	columns->time += unzigzag(cursor_varint(&columns->times));
	*sample = (struct profile_sample){
		.time_ns = columns->time * NS_PER_US,
		.ns = weight * columns->period + extra * (columns->are_waits ? columns->period : 1),
		.count = (double)weight,
		.thread = get_id(decoder, &columns->threads, THREADS),
		.stack = get_id(decoder, &columns->stacks, STACKS),
	};
	/* The first release wrote no such column, and gave all lost time as running. */
	if (columns->has_unknown_states
		    ? cursor_varint(&columns->unknown_states)
		    : decoder->value_type == VALUE_WALL &&
			      profile_stack_is_lost(decoder->profile, sample->stack))
		set.values[ATTR_STATE] = STATE_UNKNOWN;
	/* Sets of details that merging would drop at once are not worth their memory. */
	for (int i = 0; decoder->profile->merge_samples && i < ATTRIBUTES; i++)
		if (attribute_table[i].is_detail &&
		    !(decoder->profile->kept_details & ATTRIBUTE_BIT(i)))
			set.values[i] = 0;
	if (memcmp(&set, &(struct attribute_set){}, sizeof(set)) != 0)
		sample->attributes = profile_add_attributes(decoder->profile, &set);
	return !(failed || columns->times.failed || columns->threads.failed ||
		 columns->stacks.failed || columns->counts.failed || columns->extra_times.failed ||
		 columns->unknown_states.failed);
}

static void get_samples(struct decoder *decoder, struct cursor *in)
{
	size_t count = get_below(in, MAX_ROWS_PER_RECORD + 1);
	struct columns columns = {};
	struct profile_sample sample = {};

	find_columns(decoder, in, count, &columns);
	while (count-- && !in->failed) {
		if (!get_sample(decoder, &columns, &sample))
			cursor_fail(in);
		else if (decoder->value_type == VALUE_WALL && decoder->long_waits)
			long_waits_add(decoder->long_waits, &sample);
		else
			profile_add_sample(decoder->profile, &sample);
	}
}

static void get_waits(struct decoder *decoder, struct cursor *in)
{
	size_t count = get_below(in, MAX_ROWS_PER_RECORD + 1);
	struct columns columns = { .are_waits = true };
	struct profile_sample wait = {};

	if (!decoder->profile->is_history)
		return;
	find_columns(decoder, in, count, &columns);
	while (count-- && !in->failed) {
		if (get_sample(decoder, &columns, &wait) && wait.count < MAX_WAIT_MS &&
		    wait.ns / NS_PER_MS < MAX_WAIT_MS)
			VECTOR_PUSH(&decoder->profile->waits, wait);
		else
			cursor_fail(in);
	}
}

static void get_usage_rows(struct decoder *decoder, struct cursor *in)
{
	enum {
		TIMES,
		IDS,
		SPANS,
		CPU,
		RUNQUEUE,
		VOLUNTARY,
		INVOLUNTARY,
		COLUMNS
	};
	size_t count = decoder->profile->is_history ? get_below(in, MAX_ROWS_PER_RECORD + 1) : 0;
	struct cursor columns[COLUMNS];
	u64 time = 0, thread = 0;

	for (int i = 0; i < COLUMNS; i++)
		columns[i] = record_column(in, count);
	while (count-- && !in->failed) {
		u64 row[COLUMNS];

		for (int i = 0; i < COLUMNS; i++)
			row[i] = cursor_varint(&columns[i]);
		time += unzigzag(row[TIMES]);
		thread += unzigzag(row[IDS]);
		if (thread >= decoder->ids[THREADS].count)
			return cursor_fail(in);
		profile_add_usage(decoder->profile,
				  &(struct profile_usage){
					  .time_ns = time * NS_PER_MS,
					  .span_ns = MIN(row[SPANS], time) * NS_PER_MS,
					  .cpu_ns = row[CPU] * NS_PER_US,
					  .runqueue_ns = row[RUNQUEUE] * NS_PER_US,
					  .voluntary_switches = row[VOLUNTARY],
					  .involuntary_switches = row[INVOLUNTARY] / 2,
					  .thread = decoder->ids[THREADS].items[thread],
					  .gone = row[INVOLUNTARY] % 2,
				  });
	}
}

static void get_incident(struct decoder *decoder, struct cursor *in)
{
	struct profile_incident incident = { .kind = get_u32(in) };
	struct columns columns = {};
	struct attribute_set set = {};

	incident.example.time_ns = cursor_varint(in);
	incident.example.ns = get_below(in, incident.example.time_ns + 1);
	incident.example.thread = get_id(decoder, in, THREADS);
	incident.example.stack = get_id(decoder, in, STACKS);
	incident.cgroup = get_id(decoder, in, STRINGS);
	incident.threads = get_u32(in);
	incident.level = get_u32(in);
	incident.usual_level = get_u32(in);
	incident.goes_on = get_u32(in);
	find_attributes(decoder, in, &columns);
	if (!get_set(decoder, &columns, &set))
		cursor_fail(in);
	incident.example.attributes = profile_add_attributes(decoder->profile, &set);
	if (!in->failed && incident.kind < INCIDENT_KINDS)
		VECTOR_PUSH(&decoder->profile->incidents, incident);
}

static void get_usage(struct decoder *decoder, struct cursor *in)
{
	struct profile_usage usage = {};

	usage.thread = get_id(decoder, in, THREADS);
	usage.time_ns = cursor_varint(in);
	usage.cpu_ns = cursor_varint(in);
	usage.runqueue_ns = cursor_varint(in);
	usage.voluntary_switches = cursor_varint(in);
	usage.involuntary_switches = cursor_varint(in);
	usage.gone = cursor_left(in) && cursor_varint(in);
	profile_add_usage(decoder->profile, &usage);
}

static void get_usage_time(struct decoder *decoder, struct cursor *in)
{
	profile_add_usage_time(decoder->profile, cursor_varint(in));
}

static void get_calls(struct decoder *decoder, struct cursor *in)
{
	u32 thread = get_id(decoder, in, THREADS), function = get_id(decoder, in, FUNCTIONS);

	profile_add_calls(decoder->profile, thread, function, cursor_varint(in));
}

static void get_counter(struct decoder *decoder, struct cursor *in)
{
	u32 name = get_id(decoder, in, STRINGS);
	struct profile_counter *counter = pool_get(&decoder->profile->counters, &name);

	counter->value += cursor_varint(in);
}

static void get_info(struct decoder *decoder, struct cursor *in)
{
	struct profile *profile = decoder->profile;
	u64 start = cursor_varint(in);

	if (!profile->start_ns || start < profile->start_ns)
		profile->start_ns = start;
	profile->end_ns = MAX(profile->end_ns, start);
	profile->period_ns = cursor_varint(in);

	u64 grouping = cursor_varint(in);

	profile->grouping = grouping <= GROUP_POOL ? grouping : GROUP_PROCESS;
	profile->host = get_id(decoder, in, STRINGS);
	profile->target = get_id(decoder, in, STRINGS);
	decoder->value_type = cursor_left(in) && cursor_varint(in) ? VALUE_WALL : VALUE_CPU;
	if (decoder->value_type == VALUE_WALL)
		profile->value_type = VALUE_WALL;
	if (!cursor_left(in))
		return;

	const char *name = profile_string(profile, get_id(decoder, in, STRINGS));
	const char *unit = profile_string(profile, get_id(decoder, in, STRINGS));

	int type = value_type_find(name, unit);

	if (type < 0)
		decoder->unknown_value = name;
	if (type != VALUE_MEMORY)
		return;
	profile->value_type = decoder->value_type = type;
	profile->period_ns = 0;
}

static void get_progress(struct decoder *decoder, struct cursor *in)
{
	u64 end = cursor_varint(in);

	decoder->profile->end_ns = MAX(decoder->profile->end_ns, end);
	decoder->complete = cursor_varint(in);
}

static void (*const record_readers[])(struct decoder *, struct cursor *) = {
	[RECORD_SEGMENT] = get_segment,
	[RECORD_STRING] = get_string,
	[RECORD_MODULE] = get_module,
	[RECORD_FUNCTION] = get_function,
	[RECORD_FRAME] = get_frame,
	[RECORD_STACKS] = get_stacks,
	[RECORD_THREAD] = get_thread,
	[RECORD_SAMPLES] = get_samples,
	[RECORD_USAGE] = get_usage,
	[RECORD_COUNTER] = get_counter,
	[RECORD_INFO] = get_info,
	[RECORD_PROGRESS] = get_progress,
	[RECORD_CALLS] = get_calls,
	[RECORD_USAGE_TIME] = get_usage_time,
	[RECORD_ATTRIBUTES] = get_attributes,
	[RECORD_WAITS] = get_waits,
	[RECORD_USAGE_ROWS] = get_usage_rows,
	[RECORD_INCIDENT] = get_incident,
};

static size_t memory_used(const struct decoder *decoder)
{
	size_t bytes = profile_memory(decoder->profile);

	for (int kind = 0; kind < ID_KINDS; kind++)
		bytes += decoder->ids[kind].count * sizeof(u32);
	return bytes;
}

int decoder_add(struct decoder *decoder, const struct chunk *chunk, struct error *error)
{
	if (chunk->type != CHUNK_DATA)
		return 0;
	if (records_unpack(chunk, &decoder->records) < 0)
		return error_set(
			error, -EBADMSG,
			"a chunk is damaged, or unpacks to more than the limit of %llu MiB",
			CHUNK_MAX_SIZE / MIB);

	struct cursor records = cursor_on(decoder->records.data, decoder->records.size);

	decoder->complete = false;
	decoder->attributes = (struct cursor){};
	while (cursor_left(&records)) {
		u64 type = cursor_varint(&records);
		struct cursor record = cursor_slice(&records, cursor_varint(&records));

		if (!records.failed && type < ARRAY_SIZE(record_readers) && record_readers[type])
			record_readers[type](decoder, &record);
		if (records.failed || record.failed)
			return error_set(error, -EBADMSG, "a record of type %llu is malformed",
					 type);
		if (decoder->unknown_value)
			return error_set(
				error, -EPROTONOSUPPORT,
				"it measures \"%.40s\", which this program does not know; upgrade thprof",
				decoder->unknown_value);
		if (type != RECORD_ATTRIBUTES)
			decoder->attributes = (struct cursor){};
	}
	make_room(decoder, false);
	if (memory_used(decoder) > DECODER_MAX_MEMORY)
		return error_set(error, -EFBIG,
				 "it needs more than the limit of %llu MiB of memory",
				 DECODER_MAX_MEMORY / MIB);
	return 0;
}

void decoder_join_waits(struct decoder *decoder)
{
	decoder->long_waits = long_waits_new(decoder->profile);
}

void decoder_finish(struct decoder *decoder)
{
	long_waits_finish(decoder->long_waits);
}

int decode_recording(int fd, const void *head, size_t head_size, struct profile *profile,
		     struct error *error)
{
	CLEANUP(decoder_freep) struct decoder *decoder = decoder_new(profile);
	CLEANUP(chunk_reader_release) struct chunk_reader reader = {};

	decoder_join_waits(decoder);
	buffer_add(&reader.input, head, head_size);
	for (;;) {
		struct chunk chunk;
		int r;

		while ((r = chunk_reader_next(&reader, &chunk, error)) > 0)
			if ((r = decoder_add(decoder, &chunk, error)) < 0)
				break;
		if (r < 0)
			return r;

		ssize_t got = chunk_reader_fill(&reader, fd);

		if (got < 0)
			return error_set(error, (int)got, "%s", strerror((int)-got));
		if (got == 0) {
			decoder_finish(decoder);
			return decoder->complete && reader.input.size == 0;
		}
	}
}
