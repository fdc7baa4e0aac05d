#include "cli/push/retry.h"

#include "cli/push/pause.h"
#include "lib/base/io.h"

/* At a time, so that a long backlog does not hold up new samples. */
#define MAX_GROUPS 16

struct pass {
	struct delivery *delivery;
	struct spool *spool;
	size_t next; /* of the spool's entries */
	unsigned int refusals;
};

static bool blames_profile(enum outcome outcome)
{
	return outcome == OUTCOME_INVALID || outcome == OUTCOME_TOO_LARGE;
}

/*
 * "Invalid" may be about --label or the server's settings, and then hits every profile. It is about
 * this one only if the server accepts another, and then finds this one invalid again.
 */
static bool awaits_last_try(const struct delivery *delivery, const struct spooled *entry)
{
	return entry->was_invalid && delivery->profiles > entry->accepted_by_then;
}

static void note_refusal(const struct delivery *delivery, struct spooled *entry,
			 enum outcome outcome)
{
	entry->was_invalid = blames_profile(outcome);
	entry->accepted_by_then = delivery->profiles;
	/* Throttling has the whole service wait, and its profiles keep their order. */
	if (outcome != OUTCOME_THROTTLED)
		entry->due_ns = now_ns() + pause_after_failures(++entry->failures, 0);
}

int retry_later(struct delivery *delivery, struct spool *spool, const struct upload *upload,
		enum outcome outcome)
{
	struct spooled *entry = NULL;
	int r = spool_add(spool, upload, &entry, &delivery->refused_samples);

	if (r == 0)
		note_refusal(delivery, entry, outcome);
	return r;
}

static bool is_due(const struct pass *pass, const struct spooled *entry)
{
	return entry->name && delivery_state(pass->delivery, entry->service) != SERVICE_THROTTLED &&
	       (entry->due_ns <= now_ns() || awaits_last_try(pass->delivery, entry));
}

static bool goes_alone(const struct pass *pass, const struct spooled *entry)
{
	return entry->failures || delivery_state(pass->delivery, entry->service) != SERVICE_CLEAR;
}

static int send_alone(struct pass *pass, struct spooled *entry, const struct upload *upload)
{
	bool is_last_try = awaits_last_try(pass->delivery, entry);
	int outcome = delivery_send_alone(pass->delivery, upload);

	if (outcome < 0)
		return outcome;
	if (outcome == OUTCOME_OUT_OF_WINDOW || (is_last_try && blames_profile(outcome))) {
		delivery_give_up(pass->delivery, upload->service, upload->samples, upload->from_ns,
				 outcome);
	} else if (outcome != OUTCOME_ACCEPTED) {
		if (outcome == OUTCOME_THROTTLED || !entry->failures)
			log_warning("profiles of %s are still refused, and wait in %s: %s",
				    upload->service, pass->spool->path,
				    pass->delivery->server.cause.text);
		note_refusal(pass->delivery, entry, outcome);
		pass->refusals++;
		return 0;
	}
	return spool_remove(pass->spool, entry);
}

struct request {
	struct upload_group uploads;
	VECTOR(struct spooled *) entries;
};

static void request_release(struct request *request)
{
	upload_group_release(&request->uploads);
	free(request->entries.items);
}

static int gather(struct pass *pass, struct request *request)
{
	size_t capacity = pyroscope_capacity(&pass->delivery->server);

	for (; pass->next < pass->spool->entries.count && request->entries.count < capacity;
	     pass->next++) {
		struct spooled *entry = &pass->spool->entries.items[pass->next];
		CLEANUP(upload_release) struct upload upload = {};

		if (!is_due(pass, entry))
			continue;
		if (goes_alone(pass, entry) && request->entries.count)
			break;

		int r = spool_read(pass->spool, entry, &upload);

		if (r < 0)
			return r;
		if (r == 0)
			continue;
		if (!upload_group_take(&request->uploads, &upload,
				       pass->delivery->max_request_size))
			break;
		VECTOR_PUSH(&request->entries, entry);
		if (goes_alone(pass, entry))
			capacity = 1;
	}
	return 0;
}

static int send_next(struct pass *pass)
{
	CLEANUP(request_release) struct request request = {};
	int r = gather(pass, &request);

	if (r == 0 && request.entries.count > 1)
		r = delivery_send_group(pass->delivery, &request.uploads);

	bool accepted = r > 0;

	for (size_t i = 0; i < request.entries.count && r >= 0 && pass->refusals < MAX_REFUSALS;
	     i++) {
		struct spooled *entry = request.entries.items[i];

		if (accepted)
			r = spool_remove(pass->spool, entry);
		else if (is_due(pass, entry))
			r = send_alone(pass, entry, &request.uploads.items[i]);
	}
	return MIN(r, 0);
}

int retry_due(struct delivery *delivery, struct spool *spool)
{
	struct pass pass = { delivery, spool, 0, 0 };
	int r = 0, groups = 0;

	spool_compact(spool);
	while (r == 0 && pass.next < spool->entries.count && pass.refusals < MAX_REFUSALS)
		r = groups++ < MAX_GROUPS ? send_next(&pass) : 1;
	spool_compact(spool);
	return r;
}
