#include "lib/encoding/relay.h"

#include <string.h>

#include "lib/encoding/records.h"
#include "lib/profile/profile.h"

/* Well above what a segment of the history has. */
#define MAX_THREADS (1 << 20)
#define MAX_STRINGS_BEFORE_INFO (1 << 18)

enum column {
	TIMES,
	THREADS,
	STACKS,
	COUNTS,
	EXTRA_TIMES,
	COLUMNS
};

static void forget_strings(struct relay *relay)
{
	while (relay->strings.count)
		free(relay->strings.items[--relay->strings.count]);
}

void relay_release(struct relay *relay)
{
	forget_strings(relay);
	free(relay->strings.items);
	free(relay->threads.items);
	buffer_release(&relay->input);
	buffer_release(&relay->output);
}

static void begin_segment(struct relay *relay)
{
	forget_strings(relay);
	relay->has_info = false;
	relay->stacks = relay->threads.count = relay->threads_sent = 0;
}

static bool is_text(struct cursor in, const char *text)
{
	return cursor_left(&in) == strlen(text) && memcmp(in.at, text, strlen(text)) == 0;
}

static bool note_string(struct relay *relay, struct cursor in)
{
	size_t size = cursor_left(&in);

	if (!relay->has_info)
		VECTOR_PUSH(&relay->strings,
			    allocated(strndup((const char *)in.at, MIN(size, HOST_NAME_MAX))));
	return relay->strings.count < MAX_STRINGS_BEFORE_INFO && !is_text(in, MARKER_LOST) &&
	       !is_text(in, COUNTER_THROTTLED);
}

static bool take_info(struct relay *relay, struct cursor *in)
{
	cursor_varint(in); /* the start */
	relay->period_ns = cursor_varint(in);
	cursor_varint(in); /* the grouping */

	u64 host = cursor_varint(in);

	if (host > relay->strings.count)
		return false;
	snprintf(relay->host, sizeof(relay->host), "%s",
		 host ? relay->strings.items[host - 1] : "");
	forget_strings(relay);
	relay->has_info = true;
	return true;
}

static bool take_thread(struct relay *relay, struct cursor *in)
{
	struct relayed_thread thread = {};

	for (size_t i = 0; i < ARRAY_SIZE(thread.fields); i++)
		thread.fields[i] = cursor_varint(in);
	VECTOR_PUSH(&relay->threads, thread);
	return relay->threads.count < MAX_THREADS;
}

/* A view lists every thread that it is given, so only those with samples are sent. */
static u32 send_thread(struct relay *relay, struct relayed_thread *thread)
{
	if (thread->id)
		return thread->id;

	AUTO_BUFFER struct buffer record = {};

	for (size_t i = 0; i < ARRAY_SIZE(thread->fields); i++)
		buffer_add_varint(&record, thread->fields[i]);
	record_add(&relay->output, RECORD_THREAD, record.data, record.size);
	return thread->id = ++relay->threads_sent;
}

static void send_samples(struct relay *relay, u64 count, u64 period, struct buffer *columns)
{
	AUTO_BUFFER struct buffer record = {};

	buffer_add_varint(&record, count);
	buffer_add_varint(&record, period);
	for (int i = 0; i < COLUMNS; i++) {
		buffer_add(&record, columns[i].data, columns[i].size);
		buffer_release(&columns[i]);
	}
	if (count)
		record_add(&relay->output, RECORD_SAMPLES, record.data, record.size);
}

static bool take_samples(struct relay *relay, struct cursor *in)
{
	u64 count = cursor_varint(in), period = cursor_varint(in);
	u64 kept = 0, time_us = 0, last_sent_us = 0;
	struct cursor from[COLUMNS];
	struct buffer to[COLUMNS] = {};

	for (int i = 0; i < COLUMNS; i++)
		from[i] = record_column(in, count);
	for (; count && !in->failed; count--) {
		u64 row[COLUMNS];

		for (int i = 0; i < COLUMNS; i++)
			row[i] = cursor_varint(&from[i]);
		time_us += unzigzag(row[TIMES]);

		u64 time_ns = time_us * NS_PER_US + relay->shift_ns;

		if (row[THREADS] > relay->threads.count || row[STACKS] > relay->stacks)
			break;
		if (time_ns < relay->since_ns || time_ns >= relay->until_ns)
			continue;
		row[TIMES] = zigzag(time_ns / NS_PER_US - last_sent_us);
		last_sent_us = time_ns / NS_PER_US;
		if (row[THREADS])
			row[THREADS] = send_thread(relay, &relay->threads.items[row[THREADS] - 1]);
		for (int i = 0; i < COLUMNS; i++)
			buffer_add_varint(&to[i], row[i]);
		relay->samples += row[COUNTS];
		kept++;
	}
	send_samples(relay, kept, period, to);
	return !count && !cursor_left(in);
}

static bool take_record(struct relay *relay, u64 type, struct cursor *in)
{
	if (type >= RECORD_SEGMENT && type <= RECORD_STACKS)
		record_add(&relay->output, type, in->at, cursor_left(in));
	switch (type) {
	case RECORD_SEGMENT:
		begin_segment(relay);
		return true;
	case RECORD_STRING:
		return note_string(relay, *in);
	case RECORD_STACKS:
		relay->stacks += cursor_varint(in);
		return true;
	case RECORD_THREAD:
		return take_thread(relay, in);
	case RECORD_SAMPLES:
		return take_samples(relay, in);
	case RECORD_INFO:
		return take_info(relay, in);
	case RECORD_PROGRESS:
		relay->reached_ns = cursor_varint(in) + relay->shift_ns;
		return true;
	default:
		return true;
	}
}

bool relay_add(struct relay *relay, const struct chunk *chunk, struct buffer *out)
{
	if (chunk->type != CHUNK_DATA)
		return true;
	if (records_unpack(chunk, &relay->input) < 0)
		return false;
	relay->output.size = 0;
	for (struct cursor in = cursor_on(relay->input.data, relay->input.size);
	     cursor_left(&in);) {
		u64 type = cursor_varint(&in);
		struct cursor record = cursor_slice(&in, cursor_varint(&in));

		if (in.failed || !take_record(relay, type, &record) || record.failed ||
		    relay->output.size > CHUNK_MAX_SIZE / 2)
			return false;
	}
	records_pack(&relay->output, out);
	return true;
}
