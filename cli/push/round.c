#include "cli/push/round.h"

#include <errno.h>
#include <string.h>

#include "cli/sources/symbols/late_names.h"
#include "lib/base/io.h"
#include "lib/encoding/decoder.h"

/* In whole seconds, since it differs a little each time, and a profile sent again must not. */
static s64 steady_shift(const struct history_file *file)
{
	s64 second = NS_PER_SEC, seconds = file->shift_ns / second;

	return (s64)((u64)(seconds + file->shift_ns % second * 2 / second) * NS_PER_SEC);
}

static void enter_file(struct sender *sender, const struct history_file *file)
{
	struct push_cursor *cursor = &sender->cursor;
	s64 since_ns = (s64)(sender->delivery.server.options->since_ns - file->shift_ns);

	if (file->previous_is_gone)
		log_warning(
			"samples may be missing: the history no longer holds %s, where push had come to; it goes on at %s. A larger history-size lasts longer",
			cursor->segment, file->name);
	*cursor = (struct push_cursor){
		.since_ns = cursor->segment[0] ? 0 : MAX(since_ns, 0),
		.next_ns = cursor->next_ns,
	};
	memcpy(cursor->segment, file->name, sizeof(cursor->segment));
}

/* Sends the first `count` samples, whose chunks end at `end`, and takes them from the profile. */
static int send_batch(struct sender *sender, const struct history_file *file,
		      struct profile *profile, size_t count, u64 end)
{
	late_names_add(profile);

	struct push_cursor *cursor = &sender->cursor;
	CLEANUP(batch_release)
	struct push_batch batch = batch_make(profile, count, cursor->since_ns);

	cursor->until = MAX(end, cursor->until);

	u64 started_ns = now_ns();
	int r = sender_send(sender, &batch, steady_shift(file));

	if (r < 0)
		return r;
	if (batch.rows.count)
		sender->batch_took_ns = now_ns() - started_ns;
	cursor->offset = MAX(cursor->offset, cursor->until);
	cursor->until = cursor->rows = 0;
	profile->samples.count -= count;
	if (profile->samples.count)
		memmove(profile->samples.items, profile->samples.items + count,
			profile->samples.count * sizeof(*profile->samples.items));
	return cursor_file_save(&sender->file, cursor);
}

/* Whether the first `count` samples, up to `end`, are a batch without the chunk that followed. */
static bool ends_batch(const struct sender *sender, const struct profile *profile, size_t count,
		       u64 end)
{
	const struct profile_sample *samples = profile->samples.items;
	/* If a batch took longer to send than it spans, push would fall ever further behind. */
	u64 span_ns = MAX(sender->delivery.server.options->interval_ns, 2 * sender->batch_took_ns);

	if (sender->cursor.until)
		return end >= sender->cursor.until;
	return count && count < profile->samples.count &&
	       samples[count].time_ns >= samples[0].time_ns + span_ns;
}

/* Chunks refer to those before them, so even the ones that were sent are decoded. */
static int send_file(struct sender *sender, struct history_file *file)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(decoder_freep) struct decoder *decoder = decoder_new(profile);
	struct error unused;
	struct chunk chunk;
	u64 end = 0;

	late_names_attach(profile);
	for (; chunk_reader_next(&file->chunks, &chunk, &unused) > 0; end = file->chunks.offset) {
		size_t count = profile->samples.count;
		int r = 0;

		if (decoder_add(decoder, &chunk, &file->damage) < 0) {
			profile->samples.count = count;
			break;
		}
		if (file->chunks.offset <= sender->cursor.offset)
			profile->samples.count = 0;
		else if (ends_batch(sender, profile, count, end))
			r = send_batch(sender, file, profile, count, end);
		if (r < 0)
			return r;
	}
	return send_batch(sender, file, profile, profile->samples.count, MAX(end, file->size));
}

static int send_next_file(struct sender *sender)
{
	const struct push_options *options = sender->delivery.server.options;
	CLEANUP(history_file_release) struct history_file file = {};
	struct push_cursor *cursor = &sender->cursor;
	int r = history_follow(options->socket, cursor->segment, cursor->offset, options->since_ns,
			       &file);

	if (r < 0 || !file.name[0])
		return r;
	if (strcmp(file.name, cursor->segment) != 0)
		enter_file(sender, &file);
	r = send_file(sender, &file);
	if (r == 0 && file.damage.text[0])
		log_warning("samples may be missing: the history's file %s is damaged: %s",
			    file.name, file.damage.text);
	return r ?: !file.is_last;
}

/* Spooled profiles are older, so they go first. What the new ones show may settle more of them. */
int push_round(struct sender *sender)
{
	struct pyroscope *server = &sender->delivery.server;

	server->retry_after_ns = 0;

	int r = cursor_file_save(&sender->file, &sender->cursor)
			?: credentials_read(&server->credentials, server->options->credentials)
			?: retry_due(&sender->delivery, &sender->spool);

	if (r < 0 || (r = send_next_file(sender)) != 0)
		return r;
	return retry_due(&sender->delivery, &sender->spool);
}
