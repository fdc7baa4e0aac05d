#include "cli/push/pyroscope.h"

#include <string.h>

#include "cli/push/batch.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/options/options.h"
#include "lib/protocol/message.h"

#define INGEST_PATH "/ingest"
#define PUSH_PATH "/push.v1.PusherService/Push"
#define SPY_NAME "thprof"

/* As many as the server works on at once, by default. */
#define MAX_SERIES 256

/* The tenant's rate limit comes without Retry-After, and its bucket is full again by then. */
#define REFILL_NS NS_PER_SEC

/* The numbers of push.proto and types.proto. */
enum field {
	REQUEST_SERIES = 1,
	SERIES_LABEL = 1,
	SERIES_SAMPLE = 2,
	LABEL_NAME = 1,
	LABEL_VALUE = 2,
	SAMPLE_PROFILE = 1,
};

/* Cuts `path` off the end of a URL, unless it is the name of the host. */
static bool cut_path(char *url, const char *path)
{
	if (!text_ends_with(url, path) || url[strlen(url) - strlen(path) - 1] == '/')
		return false;
	url[strlen(url) - strlen(path)] = '\0';
	return true;
}

static void choose_api(struct pyroscope *server)
{
	char *url = server->base_url = xstrdup(server->options->url);

	while (text_ends_with(url, "/"))
		url[strlen(url) - 1] = '\0';
	if (cut_path(url, INGEST_PATH))
		server->api = API_INGEST;
	else if (cut_path(url, PUSH_PATH))
		server->api = API_PUSH;
	if (server->options->api != API_AUTO)
		server->api = server->options->api;
}

int pyroscope_open(struct pyroscope *server, const struct push_options *options)
{
	struct error error;
	bool is_private;

	*server = (struct pyroscope){ .options = options, .http = http_new() };
	if (!server->http)
		return EXIT_FAILURE;
	if (http_aim(server->http, options->url, options->ca_file, &is_private, &error) < 0)
		return usage_error("push", "%s", error.text);
	if (credentials_read(&server->credentials, options->credentials) < 0)
		return EXIT_USAGE;
	if ((server->credentials.header || server->credentials.login) && !is_private)
		return usage_error(
			"push", "credentials would cross the network in the clear; use https://");
	if (server->credentials.is_public && options->credentials)
		log_warning("every user may read the credentials in %s; run \"chmod 600\" on it",
			    options->credentials);
	choose_api(server);
	if (options->tenant)
		server->tenant_header = xasprintf("X-Scope-OrgID: %s", options->tenant);
	return 0;
}

void pyroscope_close(struct pyroscope *server)
{
	http_free(server->http);
	credentials_release(&server->credentials);
	free(server->base_url);
	free(server->tenant_header);
}

size_t pyroscope_capacity(const struct pyroscope *server)
{
	return server->api == API_INGEST ? 1 : MAX_SERIES;
}

/* Both APIs give an error as {"code": CODE, "message": TEXT}; a proxy gives any text. To be freed.
 */
static char *error_text(const char *body)
{
	AUTO_JSON json_t *object = json_loads(body, 0, NULL);
	const char *code = message_string(object, "code");
	const char *message = message_string(object, "message");

	if (!message[0])
		return xstrdup(body);
	return code[0] && strcmp(code, "unknown") != 0 ? xasprintf("%s: %s", code, message)
						       : xstrdup(message);
}

struct answer {
	enum outcome outcome;
	bool may_be_about_path;
};

static struct answer post(struct pyroscope *server, const char *url, const struct buffer *body,
			  enum push_api api)
{
	const char *const headers[] = {
		api == API_PUSH ? "Content-Type: application/proto"
				: "Content-Type: application/octet-stream",
		api == API_PUSH ? "Connect-Protocol-Version: 1" : NULL,
		server->tenant_header,
		server->credentials.header,
	};
	struct http_request request = { url, headers, ARRAY_SIZE(headers), body,
					server->credentials.login };
	struct http_reply reply;

	server->retry_after_ns = 0;
	if (http_post(server->http, &request, &reply, &server->cause) < 0)
		return (struct answer){ .outcome = OUTCOME_UNAVAILABLE };

	AUTO_FREE char *text = error_text(reply.text);
	struct answer answer = { outcome_of(&reply, text), outcome_may_be_about_path(&reply) };
	const char *advice = outcome_advice(&reply, text);

	server->retry_after_ns = reply.retry_after_ns;
	if (!reply.retry_after_ns && answer.outcome == OUTCOME_THROTTLED &&
	    strstr(text, "push rate limit"))
		server->retry_after_ns = REFILL_NS;
	credentials_hide(&server->credentials, text);
	text[strcspn(text, "\r\n")] = '\0';
	error_format(&server->cause, "HTTP %ld%s%.400s%s", reply.status, *text ? " " : "", text,
		     advice);
	return answer;
}

static struct answer post_ingest(struct pyroscope *server, const struct upload *upload)
{
	AUTO_FREE char *name = labels_join(&server->options->labels, upload->service, upload->host);
	AUTO_FREE char *escaped = http_escape(server->http, name);
	u64 period_ns = upload->period_ns ?: NS_PER_SEC;
	AUTO_FREE char *url = xasprintf(
		"%s%s?name=%s&from=%llu&until=%llu&format=pprof&spyName=%s&sampleRate=%llu",
		server->base_url, INGEST_PATH, escaped, upload->from_ns / NS_PER_SEC,
		howmany(upload->until_ns, NS_PER_SEC), SPY_NAME,
		(NS_PER_SEC + period_ns / 2) / period_ns);

	return post(server, url, &upload->pprof, API_INGEST);
}

static void add_field(struct buffer *message, enum field field, const void *data, size_t size)
{
	buffer_add_varint(message, field << 3 | 2);
	buffer_add_varint(message, size);
	buffer_add(message, data, size);
}

/* `label` is NAME=VALUE. */
static void add_label(struct buffer *series, const char *label)
{
	AUTO_BUFFER struct buffer pair = {};
	const char *value = strchr(label, '=') + 1;

	add_field(&pair, LABEL_NAME, label, value - label - 1);
	add_field(&pair, LABEL_VALUE, value, strlen(value));
	add_field(series, SERIES_LABEL, pair.data, pair.size);
}

/* With the labels that /ingest adds by itself, so that either API writes to the same series. */
static void add_series(struct buffer *request, const label_list *labels,
		       const struct upload *upload)
{
	AUTO_BUFFER struct buffer series = {}, sample = {};
	AUTO_FREE char *service = xasprintf("service_name=%s", upload->service);
	AUTO_FREE char *host = labels_host(labels, upload->host);

	add_label(&series, "__name__=process_cpu");
	add_label(&series, "__delta__=false");
	add_label(&series, "pyroscope_spy=" SPY_NAME);
	add_label(&series, service);
	if (host)
		add_label(&series, host);
	for (size_t i = 0; i < labels->count; i++)
		add_label(&series, labels->items[i]);
	add_field(&sample, SAMPLE_PROFILE, upload->pprof.data, upload->pprof.size);
	add_field(&series, SERIES_SAMPLE, sample.data, sample.size);
	add_field(request, REQUEST_SERIES, series.data, series.size);
}

static struct answer post_push(struct pyroscope *server, const struct upload *uploads, size_t count)
{
	AUTO_FREE char *url = xasprintf("%s" PUSH_PATH, server->base_url);
	AUTO_BUFFER struct buffer request = {};

	for (size_t i = 0; i < count; i++)
		add_series(&request, &server->options->labels, &uploads[i]);
	return post(server, url, &request, API_PUSH);
}

static struct upload make_probe(const char *host)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	u64 now = clock_ns(CLOCK_REALTIME);
	struct upload probe = { xstrdup(SPY_NAME), xstrdup(host), .from_ns = now,
				.until_ns = now + NS_PER_SEC };

	profile->period_ns = NS_PER_SEC;
	batch_write(&(struct push_batch){ .profile = profile }, 0, 0, &probe);
	return probe;
}

/* Takes /ingest from now on, if it accepts an empty profile. Otherwise leaves the cause. */
static bool fall_back(struct pyroscope *server, const char *host, enum outcome *outcome)
{
	CLEANUP(upload_release) struct upload probe = make_probe(host);
	struct error cause = server->cause;
	struct answer answer = post_ingest(server, &probe);

	if (answer.outcome != OUTCOME_ACCEPTED) {
		if (answer.may_be_about_path)
			server->cause = cause;
		else
			*outcome = OUTCOME_UNAVAILABLE;
		return false;
	}
	log_info("using " INGEST_PATH ", since " PUSH_PATH " gave %.8s", cause.text);
	server->api = API_INGEST;
	return true;
}

enum outcome pyroscope_send(struct pyroscope *server, const struct upload *uploads, size_t count)
{
	if (server->api != API_INGEST) {
		struct answer answer = post_push(server, uploads, count);

		if (answer.outcome == OUTCOME_ACCEPTED)
			server->api = API_PUSH;
		if (server->api == API_PUSH || !answer.may_be_about_path ||
		    !fall_back(server, uploads->host, &answer.outcome))
			return answer.outcome;
	}
	return count > 1 ? OUTCOME_TOO_LARGE : post_ingest(server, uploads).outcome;
}

enum outcome pyroscope_probe(struct pyroscope *server, const char *host)
{
	CLEANUP(upload_release) struct upload probe = make_probe(host);

	return pyroscope_send(server, &probe, 1);
}
