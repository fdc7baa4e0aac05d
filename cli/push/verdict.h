/* What a reply of Pyroscope, or of a proxy before it, says about the profiles of a request. */
#pragma once

#include "cli/push/http.h"

enum verdict {
	VERDICT_ACCEPTED,
	VERDICT_UNAVAILABLE, /* an outage, or settings that would fail any profile */
	VERDICT_THROTTLED,   /* a rate limit or a quota, which may be one service's */
	VERDICT_TOO_LARGE,
	VERDICT_OUT_OF_WINDOW,
	VERDICT_INVALID,  /* the server's validation, of the profile or of its labels */
	VERDICT_REJECTED, /* for a reason that is not known */
};

/* `text` is the reply's error message, behind its code if it has one. */
enum verdict verdict_of(const struct http_reply *reply, const char *text);

/* Whether a server, or a proxy, would answer so if it did not serve the request's path. */
bool verdict_may_be_about_path(const struct http_reply *reply);

/* The way out, as the end of a message, or the empty string. */
const char *verdict_advice(const struct http_reply *reply, const char *text);
