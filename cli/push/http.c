#include "cli/push/http.h"

#include <arpa/inet.h>
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "cli/push/pause.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

#define CONNECT_TIMEOUT_SECONDS 10L
#define TIMEOUT_SECONDS 60L
#define GRACE_NS (10 * NS_PER_SEC)
#define MAX_REPLY_SIZE (256 * KIB)
#define MAX_RETRY_AFTER_SECONDS 600

#define CURL_FUNCTIONS(X)                                                                          \
	X(easy_init)                                                                               \
	X(easy_cleanup)                                                                            \
	X(easy_setopt)                                                                             \
	X(easy_perform)                                                                            \
	X(easy_getinfo)                                                                            \
	X(easy_escape)                                                                             \
	X(easy_strerror)                                                                           \
	X(slist_append)                                                                            \
	X(slist_free_all)                                                                          \
	X(url)                                                                                     \
	X(url_set)                                                                                 \
	X(url_get)                                                                                 \
	X(url_cleanup)                                                                             \
	X(free)

#define DECLARE(name) __typeof__(curl_##name) *(name);
#define LOOK_UP(name) found &= (http->name = dlsym(library, "curl_" #name)) != NULL;

struct http {
	CURL_FUNCTIONS(DECLARE)
	CURL *handle;
	struct buffer reply;
	u64 give_up_ns; /* or 0 until a signal has come */
	char error[CURL_ERROR_SIZE];
};

static int load(struct http *http)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);
	bool found = true;

	if (!library)
		return log_error(-ENOENT, "push needs libcurl: %s; install the package libcurl4",
				 dlerror());
	CURL_FUNCTIONS(LOOK_UP)
	return found ? 0 : log_error(-ENOENT, "this libcurl is too old; push needs 7.66 or later");
}

/* Taking less than is offered ends the transfer. */
static size_t keep_reply(char *data, UNUSED size_t one, size_t size, void *context)
{
	struct buffer *reply = context;

	size = MIN(size, MAX_REPLY_SIZE - reply->size);
	buffer_add(reply, data, size);
	return size;
}

/* After a signal the reply is still worth a wait, but not the whole timeout. */
static int is_given_up(void *context, UNUSED curl_off_t to_get, UNUSED curl_off_t got,
		       UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	struct http *http = context;

	if (!http->give_up_ns && pause_has_signal())
		http->give_up_ns = now_ns() + GRACE_NS;
	return http->give_up_ns && now_ns() > http->give_up_ns;
}

struct http *http_new(void)
{
	AUTO_FREE struct http *http = xcalloc(1, sizeof(*http));

	if (load(http) < 0)
		return NULL;
	http->handle = allocated(http->easy_init());
	http->easy_setopt(http->handle, CURLOPT_SSL_VERIFYPEER, 1L);
	http->easy_setopt(http->handle, CURLOPT_SSL_VERIFYHOST, 2L);
	http->easy_setopt(http->handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	http->easy_setopt(http->handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
	http->easy_setopt(http->handle, CURLOPT_TIMEOUT, TIMEOUT_SECONDS);
	http->easy_setopt(http->handle, CURLOPT_USERAGENT, "thprof/" THPROF_VERSION);
	http->easy_setopt(http->handle, CURLOPT_ERRORBUFFER, http->error);
	http->easy_setopt(http->handle, CURLOPT_WRITEFUNCTION, keep_reply);
	http->easy_setopt(http->handle, CURLOPT_WRITEDATA, &http->reply);
	http->easy_setopt(http->handle, CURLOPT_XFERINFOFUNCTION, is_given_up);
	http->easy_setopt(http->handle, CURLOPT_XFERINFODATA, http);
	http->easy_setopt(http->handle, CURLOPT_NOPROGRESS, 0L);
	return TAKE_PTR(http);
}

void http_free(struct http *http)
{
	if (!http)
		return;
	http->easy_cleanup(http->handle);
	buffer_release(&http->reply);
	free(http);
}

/* The host as libcurl will read it, to be freed; NULL if the URL is none. */
static char *find_host(const struct http *http, const char *url)
{
	CURLU *parts = allocated(http->url());
	char *host = NULL, *copy = NULL;

	if (!http->url_set(parts, CURLUPART_URL, url, 0) &&
	    !http->url_get(parts, CURLUPART_HOST, &host, 0))
		copy = xstrdup(host);
	http->free(host);
	http->url_cleanup(parts);
	return copy;
}

static bool is_loopback(const char *host)
{
	struct in_addr address;

	if (inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
	return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

int http_aim(struct http *http, const char *url, const char *ca_file, bool *is_private,
	     struct error *error)
{
	bool is_tls = strncasecmp(url, "https://", strlen("https://")) == 0;

	if (strchr(url, '@'))
		return error_set(
			error, -EINVAL,
			"the URL has credentials, which every user could see; put them into a file for --credentials");
	if (!is_tls && strncasecmp(url, "http://", strlen("http://")) != 0)
		return error_set(error, -EINVAL, "the URL must begin with https:// or http://");
	if (strpbrk(url, "?#"))
		return error_set(error, -EINVAL, "the URL must end before any ? or #");

	AUTO_FREE char *host = find_host(http, url);

	if (!host)
		return error_set(error, -EINVAL,
				 "the URL is not of the form https://HOST:PORT/PATH");
	if (ca_file && !is_tls)
		return error_set(error, -EINVAL, "--ca-file needs a URL that begins with https://");
	if (ca_file && access(ca_file, R_OK) < 0)
		return error_set(error, -EINVAL, "cannot read the --ca-file %s: %s", ca_file,
				 strerror(errno));
	if (ca_file) {
		http->easy_setopt(http->handle, CURLOPT_CAINFO, ca_file);
		http->easy_setopt(http->handle, CURLOPT_CAPATH, NULL);
	}
	/* Through a proxy, what was meant to stay on this machine would leave it. */
	if (is_loopback(host))
		http->easy_setopt(http->handle, CURLOPT_NOPROXY, "*");
	*is_private = is_tls || is_loopback(host);
	return 0;
}

static CURLcode perform(struct http *http, const struct http_request *request)
{
	/* An empty one keeps libcurl from waiting for leave to send a large body. */
	struct curl_slist *headers = allocated(http->slist_append(NULL, "Expect:"));

	for (size_t i = 0; i < request->header_count; i++)
		if (request->headers[i])
			headers = allocated(http->slist_append(headers, request->headers[i]));
	http->easy_setopt(http->handle, CURLOPT_URL, request->url);
	http->easy_setopt(http->handle, CURLOPT_USERPWD, request->login);
	http->easy_setopt(http->handle, CURLOPT_HTTPHEADER, headers);
	http->easy_setopt(http->handle, CURLOPT_POSTFIELDS, request->body->data);
	http->easy_setopt(http->handle, CURLOPT_POSTFIELDSIZE_LARGE,
			  (curl_off_t)request->body->size);
	http->reply.size = 0;

	CURLcode code = http->easy_perform(http->handle);

	http->easy_setopt(http->handle, CURLOPT_HTTPHEADER, NULL);
	http->slist_free_all(headers);
	return code;
}

int http_post(struct http *http, const struct http_request *request, struct http_reply *reply,
	      struct error *error)
{
	CURLcode code = perform(http, request);
	curl_off_t retry_after = 0;
	const char *type = NULL;

	*reply = (struct http_reply){};
	http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &reply->status);
	if (code == CURLE_ABORTED_BY_CALLBACK && reply->status < 200)
		return error_set(error, -EIO, "told to stop before the reply came");
	/* Once the status is there the server has decided, even if its body is cut off. */
	if (code != CURLE_OK && reply->status < 200)
		return error_set(error, -EIO, "%s%s",
				 http->error[0] ? http->error : http->easy_strerror(code),
				 code == CURLE_PEER_FAILED_VERIFICATION
					 ? "; check the URL's host, and --ca-file"
					 : "");
	http->easy_getinfo(http->handle, CURLINFO_CONTENT_TYPE, &type);
	http->easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &retry_after);
	reply->is_html = type && http->reply.size && text_starts_with(type, "text/html");
	reply->retry_after_ns = MIN(MAX(retry_after, 0), MAX_RETRY_AFTER_SECONDS) * NS_PER_SEC;
	buffer_add_byte(&http->reply, 0);
	reply->text = (char *)http->reply.data;
	return 0;
}

char *http_escape(struct http *http, const char *text)
{
	char *escaped = allocated(http->easy_escape(http->handle, text, 0)),
	     *copy = xstrdup(escaped);

	http->free(escaped);
	return copy;
}
