#include "cli/push/outcome.h"

#include <string.h>

#include "lib/base/alloc.h"

/* From there on, a message quotes names that any user of the machine can choose. */
#define QUOTED_LABELS " '{"

struct phrase {
	const char *text;
	enum outcome outcome;
};

/*
 * /ingest answers 422 whatever went wrong behind it, and names the cause only in its text: by a
 * code of Connect or of gRPC, or in the words of the ingesters' ring.
 */
static const struct phrase causes[] = {
	{ "invalid_argument: ", OUTCOME_INVALID },
	{ "code = InvalidArgument", OUTCOME_INVALID },
	{ "resource_exhausted: ", OUTCOME_THROTTLED },
	{ "code = ResourceExhausted", OUTCOME_THROTTLED },
	{ "unavailable", OUTCOME_UNAVAILABLE },
	{ "deadline", OUTCOME_UNAVAILABLE },
	{ "canceled", OUTCOME_UNAVAILABLE },
	{ "internal", OUTCOME_UNAVAILABLE },
	{ "live replicas required", OUTCOME_UNAVAILABLE },
	{ "empty ring", OUTCOME_UNAVAILABLE },
};

/* The server's own words, to be freed. */
static char *before_labels(const char *text)
{
	const char *quoted = strstr(text, QUOTED_LABELS) ?: strchr(text, '\0');

	return xasprintf("%.*s", (int)(quoted - text), text);
}

/* The cause that comes first is the outermost of a chain of errors. */
static enum outcome first_cause(const char *words)
{
	enum outcome outcome = OUTCOME_REJECTED;
	const char *first = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		const char *found = strcasestr(words, causes[i].text);

		if (found && (!first || found < first)) {
			first = found;
			outcome = causes[i].outcome;
		}
	}
	return outcome;
}

/* The others are about the credentials, the URL or the moment, and would hit any profile. */
static bool may_be_about_body(long status)
{
	static const long others[] = { 401, 404, 405, 407, 408, 415, 421, 425, 499 };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (status == others[i])
			return false;
	return status / 100 == 4;
}

enum outcome outcome_of(const struct http_reply *reply, const char *text)
{
	AUTO_FREE char *words = before_labels(text);

	if (reply->status / 100 == 2)
		return reply->is_html ? OUTCOME_UNAVAILABLE : OUTCOME_ACCEPTED;
	if (reply->status == 413 || strstr(words, "size exceeds") ||
	    strstr(words, "message larger than max") || strstr(words, "larger than configured max"))
		return OUTCOME_TOO_LARGE;
	if (!may_be_about_body(reply->status))
		return OUTCOME_UNAVAILABLE;
	if (reply->status == 429)
		return OUTCOME_THROTTLED;
	if (strstr(text, "' is outside of ingestion window"))
		return OUTCOME_OUT_OF_WINDOW;
	if (strstr(text, "' exceeds the size") || strstr(text, "' exceeds the samples count"))
		return OUTCOME_TOO_LARGE;
	return first_cause(words);
}

bool outcome_may_be_about_path(const struct http_reply *reply)
{
	long status = reply->status;

	return (status / 100 == 2 && reply->is_html) || status / 100 == 3 || status == 403 ||
	       status == 404 || status == 405 || status == 415 || status == 501;
}

const char *outcome_advice(const struct http_reply *reply, const char *text)
{
	if (reply->status == 401 || reply->status == 403)
		return "; check the credentials and the tenant";
	if (reply->status / 100 == 2)
		return "; that is a web page, so check the URL";
	if (reply->status / 100 == 3)
		return "; redirections are not followed, so check the URL";
	if (strstr(text, "label name") || strstr(text, "label value"))
		return "; check --label against the server's limits";
	return reply->status == 404 || reply->status == 405 ? "; check the URL" : "";
}
