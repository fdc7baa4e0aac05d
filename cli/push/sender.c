#include "cli/push/sender.h"

#include <errno.h>

#include "cli/history/when.h"
#include "cli/push/pause.h"
#include "lib/base/io.h"

/* A cursor whose time is further ahead than this is from before a step of the clock. */
#define MAX_NUDGE_NS (60 * NS_PER_SEC)

struct part {
	size_t first, count; /* rows */
	struct upload upload;
};

static void part_release(struct part *part)
{
	buffer_release(&part->upload.pprof);
}

/*
 * Pyroscope takes profiles of a series with the same millisecond for copies, and keeps one. So no
 * two get the same, and one that is sent again gets the one that it had.
 */
static u64 choose_time(const struct push_cursor *cursor, const struct push_batch *batch)
{
	u64 time_ns = batch->from_ns - batch->from_ns % NS_PER_MS;

	return cursor->next_ns - time_ns < MAX_NUDGE_NS || cursor->rows ? cursor->next_ns : time_ns;
}

/* Writes the part, with fewer rows if they do not fit. */
static void write_part(struct part *part, const struct push_batch *batch, u64 max_size)
{
	struct upload *upload = &part->upload;

	for (;;) {
		size_t size = batch_write(batch, part->first, part->count, upload->from_ns,
					  upload->until_ns, &upload->pprof);

		if (size <= max_size || part->count <= 1)
			return;
		part->count = MAX(part->count * max_size / size * 7 / 8, 1);
	}
}

static enum verdict offer(struct sender *sender, const struct push_batch *batch, struct part *part)
{
	for (;; part->count /= 2) {
		write_part(part, batch, sender->server.options->max_size);

		enum verdict verdict = pyroscope_send(&sender->server, &part->upload);

		if (verdict != VERDICT_TOO_LARGE || part->count <= 1)
			return verdict;
		if (!sender->has_warned_of_size)
			log_warning("a profile was too large, and is split: %s; lower --max-size",
				    sender->server.cause.text);
		sender->has_warned_of_size = true;
	}
}

/* A server that refuses even an empty profile of this moment objects to the settings or the clock.
 */
static enum verdict offer_empty(struct sender *sender, const struct push_batch *batch,
				const char *host)
{
	u64 now = clock_ns(CLOCK_REALTIME);
	CLEANUP(part_release)
	struct part part = {
		.upload = { "thprof", host, now, now + NS_PER_SEC, batch->profile->period_ns, {} },
	};

	return offer(sender, batch, &part);
}

static int put_off(const struct sender *sender, enum verdict verdict)
{
	return log_error(-EAGAIN, "cannot push to %s: %s%s", sender->server.endpoint,
			 sender->server.cause.text,
			 verdict == VERDICT_OUT_OF_WINDOW ? "; check this machine's clock" : "");
}

static void leave_out(struct sender *sender, const struct push_batch *batch, struct part *part,
		      enum verdict verdict)
{
	bool is_too_old = verdict == VERDICT_OUT_OF_WINDOW;

	if (is_too_old)
		part->count = batch->rows.count - part->first;

	u64 samples = batch_samples(batch, part->first, part->count);

	sender->refused_samples += samples;
	log_warning("%llu samples of %s from %s were refused, and are left out: %s%s", samples,
		    is_too_old ? "all services" : part->upload.service,
		    when_format(part->upload.from_ns).text, sender->server.cause.text,
		    is_too_old ? "; to keep such, raise the server's reject_older_than" : "");
}

/* A part is given up only if it is refused both before and after an empty one is accepted. */
static int deliver(struct sender *sender, const struct push_batch *batch, struct part *part)
{
	enum verdict verdict = offer(sender, batch, part);

	if (verdict != VERDICT_ACCEPTED && verdict != VERDICT_LATER) {
		verdict = offer_empty(sender, batch, part->upload.host);
		if (verdict != VERDICT_ACCEPTED)
			return put_off(sender, verdict);
		verdict = offer(sender, batch, part);
	}
	if (verdict == VERDICT_LATER)
		return put_off(sender, verdict);
	if (verdict != VERDICT_ACCEPTED) {
		leave_out(sender, batch, part, verdict);
		return 0;
	}
	sender->profiles++;
	sender->samples += batch_samples(batch, part->first, part->count);
	return 0;
}

static int send_next(struct sender *sender, const struct push_batch *batch, s64 shift_ns)
{
	const struct profile *profile = batch->profile;
	struct push_cursor *cursor = &sender->cursor;
	u64 time_ns = choose_time(cursor, batch);
	CLEANUP(part_release)
	struct part part = {
		.first = cursor->rows,
		.count = MIN(batch_run(batch, cursor->rows), PYROSCOPE_MAX_SAMPLES),
		.upload = {
			.service = batch_service(batch, cursor->rows),
			.host = profile_string(profile, profile->host),
			.from_ns = time_ns + shift_ns,
			.until_ns = MAX(time_ns + NS_PER_MS, batch->until_ns) + shift_ns,
			.period_ns = profile->period_ns,
		},
	};
	int r = deliver(sender, batch, &part);

	if (r < 0)
		return r;
	cursor->rows += part.count;
	cursor->next_ns = (time_ns + NS_PER_MS) & INT64_MAX;
	return 0;
}

int sender_send(struct sender *sender, const struct push_batch *batch, s64 shift_ns)
{
	int r = 0;

	/* The first save fixes what the batch is; the caller's next one has its last profile. */
	while (r == 0 && sender->cursor.rows < batch->rows.count)
		r = cursor_file_save(&sender->file, &sender->cursor)
			    ?: pause_for(0) ?: send_next(sender, batch, shift_ns);
	return r;
}
