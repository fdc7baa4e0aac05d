#include "cli/push/pyroscope.h"

#include <string.h>

#include "cli/options.h"
#include "lib/base/text.h"

#define PATH "/ingest"

static char *make_endpoint(const char *url)
{
	AUTO_FREE char *base = xstrdup(url);

	while (text_ends_with(base, "/"))
		base[strlen(base) - 1] = '\0';

	bool has_path = text_ends_with(base, PATH) && !text_ends_with(base, "/" PATH);

	return xasprintf("%s%s", base, has_path ? "" : PATH);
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
	if (server->credentials.header && !is_private)
		return usage_error(
			"push", "credentials would cross the network in the clear; use https://");
	if (server->credentials.is_public && options->credentials)
		log_warning("every user may read the credentials in %s; run \"chmod 600\" on it",
			    options->credentials);
	server->endpoint = make_endpoint(options->url);
	if (options->tenant)
		server->tenant_header = xasprintf("X-Scope-OrgID: %s", options->tenant);
	return 0;
}

void pyroscope_close(struct pyroscope *server)
{
	http_free(server->http);
	credentials_release(&server->credentials);
	free(server->endpoint);
	free(server->tenant_header);
}

/* Many versions answer 422 whatever went wrong behind the handler, and name it only in the text. */
static bool names_passing_fault(const char *text)
{
	static const char *const codes[] = {
		"resource_exhausted", "ResourceExhausted", "unavailable", "Unavailable",
		"deadline",	      "Deadline",	   "canceled",	  "internal",
	};
	/* From there on it quotes names, which any user of the machine can choose. */
	const char *quoted = strstr(text, "labels '") ?: strchr(text, '\0');

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (memmem(text, quoted - text, codes[i], strlen(codes[i])))
			return true;
	return false;
}

/* These are about the credentials, the URL or the moment, and would hit any profile. */
static bool may_be_about_body(long status)
{
	static const long others[] = { 401, 404, 405, 407, 408, 421, 425, 429 };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (status == others[i])
			return false;
	return status / 100 == 4;
}

static enum verdict judge(const struct http_reply *reply)
{
	if (reply->status / 100 == 2)
		return reply->is_html ? VERDICT_LATER : VERDICT_ACCEPTED;
	if (reply->status == 413)
		return VERDICT_TOO_LARGE;
	if (!may_be_about_body(reply->status))
		return VERDICT_LATER;
	if (strstr(reply->text, "' is outside of ingestion window"))
		return VERDICT_OUT_OF_WINDOW;
	if (strstr(reply->text, "' exceeds the s") || strstr(reply->text, "size exceeds"))
		return VERDICT_TOO_LARGE;
	return names_passing_fault(reply->text) ? VERDICT_LATER : VERDICT_REFUSED;
}

static const char *advise(const struct http_reply *reply)
{
	if (reply->status == 401 || reply->status == 403)
		return "; check the credentials and the tenant";
	if (reply->status / 100 == 2)
		return "; that is a web page, so check the URL";
	if (reply->status / 100 == 3)
		return "; redirections are not followed, so check the URL";
	return reply->status == 404 || reply->status == 405 ? "; check the URL" : "";
}

static char *make_url(const struct pyroscope *server, const struct upload *upload)
{
	AUTO_FREE char *name = labels_join(&server->options->labels, upload->service, upload->host);
	AUTO_FREE char *escaped = http_escape(name);
	u64 period_ns = upload->period_ns ?: NS_PER_SEC;

	return xasprintf(
		"%s?name=%s&from=%llu&until=%llu&format=pprof&spyName=thprof&sampleRate=%llu",
		server->endpoint, escaped, upload->from_ns / NS_PER_SEC,
		howmany(upload->until_ns, NS_PER_SEC), (NS_PER_SEC + period_ns / 2) / period_ns);
}

enum verdict pyroscope_send(struct pyroscope *server, const struct upload *upload)
{
	const char *const headers[] = {
		"Content-Type: application/octet-stream",
		server->tenant_header,
		server->credentials.header,
	};
	AUTO_FREE char *url = make_url(server, upload);
	struct http_request request = { url, headers, ARRAY_SIZE(headers), &upload->pprof };
	struct http_reply reply;

	server->retry_after_ns = 0;
	if (http_post(server->http, &request, &reply, &server->cause) < 0)
		return VERDICT_LATER;

	enum verdict verdict = judge(&reply);

	credentials_hide(&server->credentials, reply.text);
	reply.text[strcspn(reply.text, "\r\n")] = '\0';
	error_format(&server->cause, "HTTP %ld%s%.400s%s", reply.status, *reply.text ? " " : "",
		     reply.text, advise(&reply));
	server->retry_after_ns = reply.retry_after_ns;
	return verdict;
}
