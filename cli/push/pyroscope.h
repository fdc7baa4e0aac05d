/* Pyroscope's POST /ingest: its parameters and headers, and what each reply means for a profile. */
#pragma once

#include "cli/push/credentials.h"
#include "cli/push/http.h"
#include "cli/push/options.h"

/* The most samples that it takes in a profile, by default. */
#define PYROSCOPE_MAX_SAMPLES 16000

struct pyroscope {
	const struct push_options *options;
	struct http *http;
	char *endpoint, *tenant_header;
	struct credentials credentials;

	/* Of the last request, unless it was accepted: */
	struct error cause;
	u64 retry_after_ns;
};

struct upload {
	const char *service, *host;
	u64 from_ns, until_ns, period_ns;
	struct buffer pprof; /* gzipped */
};

enum verdict {
	VERDICT_ACCEPTED,
	VERDICT_LATER, /* nothing is wrong with this profile */
	VERDICT_TOO_LARGE,
	VERDICT_OUT_OF_WINDOW,
	VERDICT_REFUSED,
};

/* Checks the settings; 0, or the exit status after logging. To be closed either way. */
int pyroscope_open(struct pyroscope *server, const struct push_options *options);

/* Frees what it holds. */
void pyroscope_close(struct pyroscope *server);

/* Sends one profile. */
enum verdict pyroscope_send(struct pyroscope *server, const struct upload *upload);
