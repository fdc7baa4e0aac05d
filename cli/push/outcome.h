/* What a reply of Pyroscope, or of a proxy before it, says about the profiles of a request. */
#pragma once

#include "cli/push/http.h"

enum outcome {
	OUTCOME_ACCEPTED,
	OUTCOME_UNAVAILABLE, /* an outage, or settings that would fail any profile */
	OUTCOME_THROTTLED,   /* a rate limit or a quota, which may be one service's */
	OUTCOME_TOO_LARGE,
	OUTCOME_OUT_OF_WINDOW,
	OUTCOME_INVALID,  /* the server's validation, of the profile or of its labels */
	OUTCOME_REJECTED, /* for a reason that is not known */
};

/* `text` is the reply's error message, behind its code if it has one. */
enum outcome outcome_of(const struct http_reply *reply, const char *text);

/* Whether a server, or a proxy, would answer so if it did not serve the request's path. */
bool outcome_may_be_about_path(const struct http_reply *reply);

/* The way out, as the end of a message, or the empty string. */
const char *outcome_advice(const struct http_reply *reply, const char *text);
