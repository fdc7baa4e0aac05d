#include "cli/push/sender.h"

#include <errno.h>

#include "cli/sources/history/when.h"

/* A cursor whose time is further ahead than this is from before a step of the clock. */
#define MAX_NUDGE_NS (60 * NS_PER_SEC)

struct sending {
	struct sender *sender;
	const struct push_batch *batch;
	s64 shift_ns;
};

/*
 * Pyroscope takes profiles of a series with the same millisecond for copies, and keeps one. So no
 * two of a service get the same, and one that is sent again gets the one that it had, whatever
 * became of the other services in its request.
 */
static u64 time_of(const struct sending *sending, size_t row)
{
	const struct push_cursor *cursor = &sending->sender->cursor;
	const struct push_batch *batch = sending->batch;
	u64 time_ns = batch->from_ns - batch->from_ns % NS_PER_MS;

	if (!cursor->rows)
		return cursor->next_ns - time_ns < MAX_NUDGE_NS ? cursor->next_ns : time_ns;
	return batch_service(batch, row) == batch_service(batch, row - 1) ? cursor->next_ns
									  : cursor->batch_ns;
}

/* Moves the cursor past a profile, or past a group of them. */
static void advance(const struct sending *sending, size_t rows)
{
	struct push_cursor *cursor = &sending->sender->cursor;
	u64 time_ns = time_of(sending, cursor->rows);

	if (!cursor->rows)
		cursor->batch_ns = cursor->next_ns = time_ns;
	cursor->next_ns = MAX(cursor->next_ns, time_ns + NS_PER_MS) & INT64_MAX;
	cursor->rows += rows;
}

/* Writes `count` rows, or fewer if they do not fit; returns how many. */
static size_t write_upload(const struct sending *sending, size_t first, size_t count,
			   struct upload *upload)
{
	const struct push_batch *batch = sending->batch;
	u64 max_size = sending->sender->delivery.server.options->max_size;
	u64 time_ns = time_of(sending, first);

	upload_release(upload);
	*upload = (struct upload){
		.service = xstrdup(batch_service(batch, first)),
		.host = xstrdup(profile_string(batch->profile, batch->profile->host)),
		.from_ns = time_ns + sending->shift_ns,
		.until_ns = MAX(time_ns + NS_PER_MS, batch->until_ns) + sending->shift_ns,
	};
	for (count = MIN(count, PYROSCOPE_MAX_SAMPLES);;) {
		batch_write(batch, first, count, upload);
		if (upload->plain_size <= max_size || count <= 1)
			return count;
		count = MAX(count * max_size / upload->plain_size * 7 / 8, 1);
	}
}

static int spool_refused(const struct sending *sending, const struct upload *upload, size_t rows,
			 enum outcome outcome)
{
	struct sender *sender = sending->sender;
	int r = retry_later(&sender->delivery, &sender->spool, upload, outcome);

	if (r < 0)
		return r;
	advance(sending, rows);
	log_warning("%llu samples of %s from %s were refused, and wait in %s: %s", upload->samples,
		    upload->service, when_format(upload->from_ns).text, sender->spool.path,
		    sender->delivery.server.cause.text);
	if (++sender->refusals < MAX_REFUSALS)
		return 0;
	sender->refusals = 0;
	return delivery_pause(&sender->delivery);
}

/* The rest of the batch has the same time. */
static void skip_batch(const struct sending *sending, u64 from_ns)
{
	size_t first = sending->sender->cursor.rows, count = sending->batch->rows.count - first;

	delivery_give_up(&sending->sender->delivery, "all services",
			 batch_samples(sending->batch, first, count), from_ns,
			 OUTCOME_OUT_OF_WINDOW);
	advance(sending, count);
}

static int offer_halving(const struct sending *sending, struct upload *upload, size_t *rows)
{
	struct sender *sender = sending->sender;

	for (;;) {
		int outcome = delivery_send_alone(&sender->delivery, upload);

		if (outcome != OUTCOME_TOO_LARGE || *rows <= 1)
			return outcome;
		if (!sender->has_warned_of_size)
			log_warning("a profile was too large, and is split: %s; lower --max-size",
				    sender->delivery.server.cause.text);
		sender->has_warned_of_size = true;
		*rows = write_upload(sending, sender->cursor.rows, *rows / 2, upload);
	}
}

/* Settles the profile at the cursor, in a request of its own or in none. */
static int send_alone(const struct sending *sending)
{
	struct sender *sender = sending->sender;
	CLEANUP(upload_release) struct upload upload = {};
	size_t first = sender->cursor.rows;
	size_t rows = write_upload(sending, first, batch_run(sending->batch, first), &upload);

	if (delivery_state(&sender->delivery, upload.service) == SERVICE_THROTTLED) {
		int r = retry_later(&sender->delivery, &sender->spool, &upload, OUTCOME_THROTTLED);

		if (r == 0)
			advance(sending, rows);
		return r;
	}

	int outcome = offer_halving(sending, &upload, &rows);

	if (outcome < 0)
		return outcome;
	if (outcome != OUTCOME_ACCEPTED && outcome != OUTCOME_OUT_OF_WINDOW)
		return spool_refused(sending, &upload, rows, outcome);
	sender->refusals = 0;
	if (outcome == OUTCOME_ACCEPTED)
		advance(sending, rows);
	else
		skip_batch(sending, upload.from_ns);
	return 0;
}

/*
 * Takes profiles from the cursor on, and returns the row after them. A group never has two of one
 * service: if the first had to be split, the second would be sent again with other rows.
 */
static size_t gather(const struct sending *sending, struct upload_group *group)
{
	const struct delivery *delivery = &sending->sender->delivery;
	const struct push_batch *batch = sending->batch;
	size_t row = sending->sender->cursor.rows;

	while (row < batch->rows.count && group->count < pyroscope_capacity(&delivery->server) &&
	       delivery_state(delivery, batch_service(batch, row)) == SERVICE_CLEAR) {
		CLEANUP(upload_release) struct upload upload = {};
		size_t run = batch_run(batch, row), rows = write_upload(sending, row, run, &upload);

		if (!upload_group_take(group, &upload, delivery->max_request_size))
			break;
		row += rows;
		if (rows < run)
			break;
	}
	return row;
}

static int save(struct sender *sender)
{
	return cursor_file_save(&sender->file, &sender->cursor);
}

static int send_next(const struct sending *sending)
{
	struct sender *sender = sending->sender;
	CLEANUP(upload_group_release) struct upload_group group = {};
	size_t end = gather(sending, &group);

	if (!group.count)
		return send_alone(sending);

	int r = delivery_send_group(&sender->delivery, &group);

	if (r > 0) {
		sender->refusals = 0;
		advance(sending, end - sender->cursor.rows);
		return 0;
	}
	while (r == 0 && sender->cursor.rows < end)
		r = save(sender) ?: send_alone(sending);
	return r;
}

int sender_send(struct sender *sender, const struct push_batch *batch, s64 shift_ns)
{
	struct sending sending = { sender, batch, shift_ns };
	int r = 0;

	/* The first save fixes what the batch is; the caller's next one has its last request. */
	while (r == 0 && sender->cursor.rows < batch->rows.count)
		r = save(sender) ?: send_next(&sending);
	/* A pause may follow a profile that was spooled. */
	return r == -EAGAIN ? save(sender) ?: r : r;
}
