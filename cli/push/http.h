/*
 * POST requests to one server. libcurl is loaded here, at run time: linked, it and its thirty
 * libraries would slow the start of every other command.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/log.h"

struct http;

struct http_request {
	const char *url;
	const char *const *headers; /* whole lines; any may be NULL */
	size_t header_count;
	const struct buffer *body;
	const char *login; /* USER:PASSWORD for basic authentication, or NULL */
};

/* Its text is the connection's, until the next request. */
struct http_reply {
	long status;
	char *text; /* the start of the body, untrusted */
	bool is_html;
	u64 retry_after_ns; /* or 0 */
};

/* Loads libcurl; NULL, with the cause logged, if it cannot. */
struct http *http_new(void);

/* Frees it, or NULL. */
void http_free(struct http *http);

/*
 * Prepares for the server at `url`, trusting `ca_file`, or for NULL the system. Sets *is_private
 * if others cannot listen in. Returns 0, or -EINVAL and why, in words that do not quote the URL.
 */
int http_aim(struct http *http, const char *url, const char *ca_file, bool *is_private,
	     struct error *error);

/* Returns 0 if there is a reply, whatever its status; otherwise -EIO and why. */
int http_post(struct http *http, const struct http_request *request, struct http_reply *reply,
	      struct error *error);

/* Text as a value in a URL's query, to be freed. */
char *http_escape(struct http *http, const char *text);
