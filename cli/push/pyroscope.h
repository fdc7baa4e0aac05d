/* Requests to Pyroscope's two APIs: push.v1.PusherService over Connect, and the older /ingest. */
#pragma once

#include "cli/push/credentials.h"
#include "cli/push/options.h"
#include "cli/push/outcome.h"
#include "cli/push/upload.h"

/* The most samples that it takes in a profile, by default. */
#define PYROSCOPE_MAX_SAMPLES 16000

struct pyroscope {
	const struct push_options *options;
	struct http *http;
	char *base_url, *tenant_header;
	struct credentials credentials;
	enum push_api api; /* API_AUTO until one of the two has accepted something */

	/* Of the last request, unless it was accepted: */
	struct error cause;
	u64 retry_after_ns;
};

/* Checks the settings; 0, or the exit status after logging. To be closed either way. */
int pyroscope_open(struct pyroscope *server, const struct push_options *options);

/* Frees what it holds. */
void pyroscope_close(struct pyroscope *server);

/* The most profiles that a request can have. */
size_t pyroscope_capacity(const struct pyroscope *server);

/*
 * Sends profiles in one request. A refusal of several says neither which one it is about, nor which
 * of the others were stored. More than the capacity, which this call may find out, are too large.
 */
enum outcome pyroscope_send(struct pyroscope *server, const struct upload *uploads, size_t count);

/*
 * Sends an empty profile of this moment. Pyroscope checks its tenant, rate and time, but accepts it
 * without a look at its labels or at the ingesters: that says nothing in favour of other profiles.
 */
enum outcome pyroscope_probe(struct pyroscope *server, const char *host);
