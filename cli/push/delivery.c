#include "cli/push/delivery.h"

#include <errno.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cli/push/pause.h"
#include "cli/sources/history/when.h"
#include "lib/base/io.h"

/* A longer Retry-After may be meant for one service, so the others do not wait for it unasked. */
#define MAX_SHARED_WAIT_NS (10 * NS_PER_SEC)

/* A service that was too large once will be again. */
#define LARGE_FOR_NS (600 * NS_PER_SEC)

#define MAX_SERVICES 8192

struct service {
	u64 name_hash;
	u64 throttled_until_ns, large_until_ns;
	unsigned int failures; /* in a row */
};

static u64 hash_of(const char *service)
{
	return XXH3_64bits(service, strlen(service));
}

static struct service *find_service(const struct delivery *delivery, const char *name)
{
	u32 at = pool_find(&delivery->services, &(u64){ hash_of(name) });

	return at == POOL_NONE ? NULL : pool_at(&delivery->services, at);
}

int delivery_open(struct delivery *delivery, const struct push_options *options)
{
	*delivery = (struct delivery){
		.services = POOL_KEYED(struct service, throttled_until_ns),
		.max_request_size = options->max_size,
	};
	return pyroscope_open(&delivery->server, options);
}

void delivery_close(struct delivery *delivery)
{
	pyroscope_close(&delivery->server);
	pool_release(&delivery->services);
}

enum service_state delivery_state(const struct delivery *delivery, const char *name)
{
	const struct service *service = find_service(delivery, name);
	u64 now = now_ns();

	if (!service)
		return SERVICE_CLEAR;
	if (now < service->throttled_until_ns)
		return SERVICE_THROTTLED;
	return service->failures || now < service->large_until_ns ? SERVICE_SUSPECT : SERVICE_CLEAR;
}

static void note_accepted(struct delivery *delivery, const struct upload *upload)
{
	struct service *service = find_service(delivery, upload->service);

	if (service)
		service->failures = 0;
	delivery->profiles++;
	delivery->samples += upload->samples;
}

static void note_refused(struct delivery *delivery, const char *name, enum outcome outcome)
{
	if (delivery->services.count == MAX_SERVICES)
		pool_release(&delivery->services);

	struct service *service = pool_get(&delivery->services, &(u64){ hash_of(name) });

	service->failures++;
	if (outcome == OUTCOME_TOO_LARGE)
		service->large_until_ns = now_ns() + LARGE_FOR_NS;
	if (outcome == OUTCOME_THROTTLED)
		service->throttled_until_ns =
			now_ns() +
			pause_after_failures(service->failures, delivery->server.retry_after_ns);
}

static int pause_because(const struct delivery *delivery, enum outcome outcome)
{
	return log_error(-EAGAIN, "cannot push to %s: %s%s", delivery->server.base_url,
			 delivery->server.cause.text,
			 outcome == OUTCOME_OUT_OF_WINDOW ? "; check this machine's clock" : "");
}

int delivery_pause(const struct delivery *delivery)
{
	return pause_because(delivery, OUTCOME_REJECTED);
}

/* What also hits an empty profile of this moment is about the tenant, the settings or the clock. */
static int check_others_may_pass(struct delivery *delivery, const char *host, enum outcome refusal)
{
	u64 wanted_ns = delivery->server.retry_after_ns;

	if (pause_for(wanted_ns <= MAX_SHARED_WAIT_NS ? wanted_ns : 0) < 0)
		return -EINTR;

	enum outcome outcome = pyroscope_probe(&delivery->server, host);

	return outcome == refusal || outcome == OUTCOME_UNAVAILABLE
		       ? pause_because(delivery, outcome)
		       : 0;
}

int delivery_send_group(struct delivery *delivery, const struct upload_group *group)
{
	if (pause_for(0) < 0)
		return -EINTR;

	enum outcome outcome = pyroscope_send(&delivery->server, group->items, group->count);

	if (outcome == OUTCOME_UNAVAILABLE)
		return delivery_pause(delivery);
	if (outcome == OUTCOME_TOO_LARGE) {
		if (group->count > 1)
			delivery->max_request_size = group->plain_size * 3 / 4;
		return 0;
	}
	if (outcome == OUTCOME_OUT_OF_WINDOW)
		return 0;
	if (outcome != OUTCOME_ACCEPTED)
		return check_others_may_pass(delivery, group->items->host, outcome);
	for (size_t i = 0; i < group->count; i++)
		note_accepted(delivery, &group->items[i]);
	/* What was too large may have been one profile, not the request. */
	delivery->max_request_size =
		MIN(delivery->max_request_size * 257 / 256 + 1, delivery->server.options->max_size);
	return 1;
}

/* If this moment is within the server's window, the profile's time never will be. */
static int confirm_out_of_window(struct delivery *delivery, const char *host)
{
	struct error cause = delivery->server.cause;

	if (pause_for(0) < 0)
		return -EINTR;

	enum outcome outcome = pyroscope_probe(&delivery->server, host);

	if (outcome != OUTCOME_ACCEPTED)
		return pause_because(delivery, outcome);
	delivery->server.cause = cause;
	return OUTCOME_OUT_OF_WINDOW;
}

int delivery_send_alone(struct delivery *delivery, const struct upload *upload)
{
	if (pause_for(0) < 0)
		return -EINTR;

	enum outcome outcome = pyroscope_send(&delivery->server, upload, 1);

	if (outcome == OUTCOME_UNAVAILABLE)
		return delivery_pause(delivery);
	if (outcome == OUTCOME_OUT_OF_WINDOW)
		return confirm_out_of_window(delivery, upload->host);
	if (outcome == OUTCOME_ACCEPTED)
		note_accepted(delivery, upload);
	else
		note_refused(delivery, upload->service, outcome);
	return (int)outcome;
}

void delivery_give_up(struct delivery *delivery, const char *service, u64 samples, u64 from_ns,
		      enum outcome outcome)
{
	delivery->refused_samples += samples;
	log_warning("%llu samples of %s from %s were refused, and are left out: %s%s", samples,
		    service, when_format(from_ns).text, delivery->server.cause.text,
		    outcome == OUTCOME_OUT_OF_WINDOW
			    ? "; to keep such, raise the server's reject_older_than"
			    : "");
}
