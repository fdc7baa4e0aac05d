#include "lib/encoding/encoder.h"

#include <string.h>

#include "lib/encoding/records.h"

/* A chunk is closed once it has this many bytes of records; no record is nearly as long. */
#define CHUNK_TARGET_SIZE (1 * MIB)
#define ROWS_PER_RECORD 8192

#define FAST_LEVEL 1
#define TIGHT_LEVEL 5

struct encoder {
	struct profile *profile;
	bool started;
	enum chunk_type type;
	int level;	   /* of zstd */
	ZSTD_CCtx *packer; /* kept, since a new one costs as much as packing a small chunk */
	/* The first id of each kind that is not written yet. */
	u32 strings, modules, functions, frames, stacks, threads;
	struct buffer record, records;
	struct buffer *out;
};

struct encoder *encoder_new(struct profile *profile)
{
	struct encoder *encoder = xcalloc(1, sizeof(*encoder));

	encoder->profile = profile;
	encoder->type = CHUNK_DATA;
	encoder->level = FAST_LEVEL;
	encoder->packer = allocated(ZSTD_createCCtx());
	encoder->strings = encoder->modules = encoder->functions = 1;
	encoder->frames = encoder->stacks = encoder->threads = 1;
	return encoder;
}

void encoder_set_packing(struct encoder *encoder, enum chunk_type type)
{
	encoder->type = type;
	encoder->level = TIGHT_LEVEL;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	ZSTD_freeCCtx(encoder->packer);
	buffer_release(&encoder->record);
	buffer_release(&encoder->records);
	free(encoder);
}

static void close_chunk(struct encoder *encoder)
{
	records_pack(encoder->packer, &encoder->records, encoder->type, encoder->level,
		     encoder->out);
	encoder->records.size = 0;
}

static inline void put(struct encoder *encoder, u64 value)
{
	buffer_add_varint(&encoder->record, value);
}

static void close_record(struct encoder *encoder, enum record_type type)
{
	record_add(&encoder->records, type, encoder->record.data, encoder->record.size);
	encoder->record.size = 0;
	if (encoder->records.size >= CHUNK_TARGET_SIZE)
		close_chunk(encoder);
}

static void put_record(struct encoder *encoder, enum record_type type, const u64 *fields,
		       size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(encoder, fields[i]);
	close_record(encoder, type);
}

#define PUT_RECORD(encoder, type, ...)                                                             \
	put_record(encoder, type, (u64[]){ __VA_ARGS__ },                                          \
		   sizeof((u64[]){ __VA_ARGS__ }) / sizeof(u64))

static void put_definitions(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	while (encoder->strings < profile->strings.strings.count) {
		const char *text = profile_string(profile, encoder->strings++);

		buffer_add(&encoder->record, text, strnlen(text, RECORD_MAX_STRING));
		close_record(encoder, RECORD_STRING);
	}
	while (encoder->modules < profile->modules.count) {
		const struct profile_module *module = profile_module(profile, encoder->modules++);

		PUT_RECORD(encoder, RECORD_MODULE, module->path, module->name, module->build_id,
			   module->flags, module->text_address, module->text_offset,
			   module->text_size, module->owner, module->go_build_id,
			   module->unknown_runtime);
	}
	while (encoder->functions < profile->functions.count) {
		const struct profile_function *function =
			profile_function(profile, encoder->functions++);

		PUT_RECORD(encoder, RECORD_FUNCTION, function->name, function->module,
			   function->file, function->line, function->kind, function->flags);
	}
	while (encoder->frames < profile->frames.count) {
		const struct profile_frame *frame = profile_frame(profile, encoder->frames++);

		PUT_RECORD(encoder, RECORD_FRAME, frame->function, frame->line, frame->address);
	}
	while (encoder->threads < profile->threads.count) {
		const struct profile_thread *thread = profile_thread(profile, encoder->threads++);

		PUT_RECORD(encoder, RECORD_THREAD, thread->pid, thread->tid, thread->name,
			   thread->process, thread->start_ns, thread->process_start_ns,
			   thread->owner, thread->cgroup, thread->title);
	}
}

static void put_stacks(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	while (encoder->stacks < profile->stacks.count) {
		u32 first = encoder->stacks;
		u32 end = first + MIN(profile->stacks.count - first, ROWS_PER_RECORD);

		put(encoder, end - first);
		for (u32 id = first; id < end; id++)
			put(encoder, id - profile_stack(profile, id)->parent);
		for (u32 id = first; id < end; id++)
			put(encoder, profile_stack(profile, id)->frame);
		close_record(encoder, RECORD_STACKS);
		encoder->stacks = end;
	}
}

static void put_attribute(struct encoder *encoder, enum attribute attribute,
			  const struct profile_sample *samples, size_t count)
{
	AUTO_BUFFER struct buffer column = {};
	u32 any = 0;

	for (size_t i = 0; i < count; i++)
		any |= sample_get(encoder->profile, &samples[i], attribute);
	if (!any)
		return;
	for (size_t i = 0; i < count; i++)
		buffer_add_varint(&column, sample_get(encoder->profile, &samples[i], attribute));
	put(encoder, attribute_table[attribute].column);
	put(encoder, column.size);
	buffer_add(&encoder->record, column.data, column.size);
}

static void put_fixed_attributes(struct encoder *encoder, const struct profile_sample *samples,
				 size_t count)
{
	const struct profile *profile = encoder->profile;

	for (size_t i = 0; i < count; i++)
		put(encoder, MIN(sample_state(profile, &samples[i]), STATE_BLOCKED));
	for (size_t i = 0; i < count; i++)
		put(encoder, sample_get(profile, &samples[i], ATTR_REASON));
	for (size_t i = 0; i < count; i++)
		put(encoder, sample_get(profile, &samples[i], ATTR_WAKER));
	/* The first release refuses a fourth state, so that has a column of its own. */
	for (size_t i = 0; i < count; i++)
		put(encoder, sample_state(profile, &samples[i]) == STATE_UNKNOWN);
}

static void put_attributes(struct encoder *encoder, u32 except,
			   const struct profile_sample *samples, size_t count)
{
	for (int i = 0; i < ATTRIBUTES; i++)
		if (!(except & ATTRIBUTE_BIT(i)))
			put_attribute(encoder, i, samples, count);
	/* The chunk is not closed between this record and the next. */
	if (encoder->record.size)
		record_add(&encoder->records, RECORD_ATTRIBUTES, encoder->record.data,
			   encoder->record.size);
	encoder->record.size = 0;
}

/* Column by column, since like values side by side compress best. */
static void put_samples(struct encoder *encoder, enum record_type type,
			const struct profile_sample *samples, size_t count)
{
	u32 fixed = profile_is_wall(encoder->profile) ? FIXED_ATTRIBUTES : 0;
	u64 period = type == RECORD_WAITS ? NS_PER_MS : encoder->profile->period_ns, previous = 0;

	put_attributes(encoder, fixed, samples, count);
	put(encoder, count);
	put(encoder, period);
	for (size_t i = 0; i < count; i++) {
		u64 time = samples[i].time_ns / NS_PER_US;

		put(encoder, zigzag(time - previous));
		previous = time;
	}
	for (size_t i = 0; i < count; i++)
		put(encoder, samples[i].thread);
	for (size_t i = 0; i < count; i++)
		put(encoder, samples[i].stack);
	for (size_t i = 0; i < count; i++)
		put(encoder, (u64)samples[i].count);
	for (size_t i = 0; i < count; i++)
		put(encoder,
		    zigzag(type == RECORD_WAITS ? samples[i].ns / period - (u64)samples[i].count
						: samples[i].ns - (u64)samples[i].count * period));
	if (fixed)
		put_fixed_attributes(encoder, samples, count);
	close_record(encoder, type);
}

static void put_rows(struct encoder *encoder, enum record_type type,
		     const struct profile_sample *samples, size_t count)
{
	for (size_t i = 0; i < count; i += ROWS_PER_RECORD)
		put_samples(encoder, type, samples + i, MIN(count - i, ROWS_PER_RECORD));
}

static void put_usage_rows(struct encoder *encoder, const struct profile_usage *usage, size_t count)
{
	put(encoder, count);
	for (size_t i = 0; i < count; i++)
		put(encoder, zigzag(usage[i].time_ns / NS_PER_MS -
				    (i ? usage[i - 1].time_ns / NS_PER_MS : 0)));
	for (size_t i = 0; i < count; i++)
		put(encoder, zigzag((u64)usage[i].thread - (i ? usage[i - 1].thread : 0)));
	for (size_t i = 0; i < count; i++)
		put(encoder, howmany(usage[i].span_ns, NS_PER_MS));
	for (size_t i = 0; i < count; i++)
		put(encoder, usage[i].cpu_ns / NS_PER_US);
	for (size_t i = 0; i < count; i++)
		put(encoder, usage[i].runqueue_ns / NS_PER_US);
	for (size_t i = 0; i < count; i++)
		put(encoder, usage[i].voluntary_switches);
	for (size_t i = 0; i < count; i++)
		put(encoder, usage[i].involuntary_switches * 2 + usage[i].gone);
	close_record(encoder, RECORD_USAGE_ROWS);
}

static void put_usage(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const struct profile_usage *usage = profile->usage.items;
	size_t count = profile->usage.count;

	for (size_t i = 0; profile->is_history && i < count; i += ROWS_PER_RECORD)
		put_usage_rows(encoder, usage + i, MIN(count - i, ROWS_PER_RECORD));
	for (size_t i = 0; !profile->is_history && i < count; i++)
		PUT_RECORD(encoder, RECORD_USAGE, usage[i].thread, usage[i].time_ns,
			   usage[i].cpu_ns, usage[i].runqueue_ns, usage[i].voluntary_switches,
			   usage[i].involuntary_switches, usage[i].gone);
}

static void put_incident(struct encoder *encoder, const struct profile_incident *incident)
{
	const struct profile_sample *example = &incident->example;

	put_attributes(encoder, 0, example, 1);
	PUT_RECORD(encoder, RECORD_INCIDENT, incident->kind, example->time_ns, example->ns,
		   example->thread, example->stack, incident->cgroup, incident->threads,
		   incident->level, incident->usual_level, incident->goes_on);
}

static void put_measurements(struct encoder *encoder)
{
	struct profile *profile = encoder->profile;

	put_rows(encoder, RECORD_SAMPLES, profile->samples.items, profile->samples.count);
	put_rows(encoder, RECORD_WAITS, profile->waits.items, profile->waits.count);
	put_usage(encoder);
	for (size_t i = 0; i < profile->incidents.count; i++)
		put_incident(encoder, &profile->incidents.items[i]);
	for (size_t i = 0; i < profile->usage_times.count; i++)
		PUT_RECORD(encoder, RECORD_USAGE_TIME, profile->usage_times.items[i]);
	for (u32 i = 0; i < profile->calls.count; i++) {
		const struct profile_calls *calls = pool_at(&profile->calls, i);

		PUT_RECORD(encoder, RECORD_CALLS, calls->thread, calls->function, calls->count);
	}
	for (u32 i = 0; i < profile->counters.count; i++)
		PUT_RECORD(encoder, RECORD_COUNTER, profile_counter(profile, i)->name,
			   profile_counter(profile, i)->value);

	profile->samples.count = profile->usage.count = profile->usage_times.count = 0;
	profile->waits.count = profile->incidents.count = 0;
	pool_release(&profile->calls);
	pool_release(&profile->counters);
	pool_release(&profile->merged_samples);
	pool_release(&profile->merged_usage);
}

static void begin_segment(struct encoder *encoder)
{
	struct profile *profile = encoder->profile;
	u32 name = profile_add_string(profile, value_table[profile->value_type].name);
	u32 unit = profile_add_string(profile, value_table[profile->value_type].unit);

	close_record(encoder, RECORD_SEGMENT);
	put_definitions(encoder);
	PUT_RECORD(encoder, RECORD_INFO, profile->start_ns, profile->period_ns, profile->grouping,
		   profile->host, profile->target, profile_is_wall(profile), name, unit);
	encoder->started = true;
}

void encoder_flush(struct encoder *encoder, bool last, struct buffer *out)
{
	const struct profile *profile = encoder->profile;

	encoder->out = out;
	if (encoder->started)
		put_definitions(encoder);
	else
		begin_segment(encoder);
	put_stacks(encoder);
	put_measurements(encoder);
	PUT_RECORD(encoder, RECORD_PROGRESS, profile->end_ns, last);
	close_chunk(encoder);
}
