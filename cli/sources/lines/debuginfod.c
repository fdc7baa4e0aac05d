#include "cli/sources/lines/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/print/number.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/log.h"

#define SILENCE_VARIABLE "DEBUGINFOD_TIMEOUT"
#define TOTAL_VARIABLE "DEBUGINFOD_MAXTIME"
#define DEFAULT_SILENCE_NS (10 * NS_PER_SEC)
#define DEFAULT_TOTAL_NS (60 * NS_PER_SEC)

/* A command that runs for longer, as "push" does, then gets its time anew. */
#define RENEWAL_NS (600 * NS_PER_SEC)
/* For asking again for files that no server had a moment ago. Most are still missing. */
#define RETRY_NS (2 * NS_PER_SEC)
#define PROGRESS_INTERVAL_NS (2 * NS_PER_SEC)

#define LOOK_UP(function) ((__typeof__(function) *)dlsym(library, #function))

static void *library;
static debuginfod_client *client;

static struct allowance {
	u64 began_ns, began_date_ns;
	u64 retried_ns;
	u64 spent_ns, failed_ns; /* in all, and on requests that no server answered */
	bool is_over, has_warned, has_told_of_misses;
} allowance;

static struct download {
	const char *name;
	u64 began_ns, heard_ns, told_ns;
	long bytes;
} download;

bool debuginfod_is_wanted(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " ")];
}

/* The library cannot be asked for its cache alone, so this follows debuginfod-client-config(7). */
static char *place_in_cache(const char *build_id)
{
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
	const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME") ?: "";

	if (chosen)
		return xasprintf("%s/%s/debuginfo", chosen, build_id);
	return xasprintf("%s%s/debuginfod_client/%s/debuginfo", caches ?: home,
			 caches ? "" : "/.cache", build_id);
}

/* An empty file there says that no server had it. */
static bool is_noted_as_missing(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !status.st_size;
}

char *debuginfod_cached_path(const char *build_id)
{
	AUTO_FREE char *path = debuginfod_is_wanted() ? place_in_cache(build_id) : NULL;

	return path && !is_noted_as_missing(path) ? realpath(path, NULL) : NULL;
}

/* elfutils 0.188 notes a cancelled request as a miss, and would not ask again for ten minutes. */
static void forget_miss(const char *build_id)
{
	AUTO_FREE char *path = place_in_cache(build_id);

	if (is_noted_as_missing(path))
		unlink(path);
}

/*
 * The library does not ask again for ten minutes after a miss, but whoever has just published a
 * file looks again at once. Returns whether it has forgotten the miss of an earlier command.
 */
static bool retry_miss(const char *build_id)
{
	AUTO_FREE char *path = place_in_cache(build_id);
	struct stat status;

	if (stat(path, &status) < 0 || status.st_size ||
	    status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec >= allowance.began_date_ns)
		return false;
	if (allowance.retried_ns < RETRY_NS && unlink(path) == 0)
		return true;
	if (!allowance.has_told_of_misses)
		log_info(
			"debuginfod lacked %s when last asked, and is asked again for such files only ten minutes later; to ask now, remove %s",
			download.name, path);
	allowance.has_told_of_misses = true;
	return false;
}

/* As for the library, these are seconds, and 0 or less is no limit. */
static u64 limit_ns(const char *variable, u64 default_ns)
{
	const char *text = getenv(variable);
	long seconds = text ? strtol(text, NULL, 10) : 0;

	if (!text || !*text)
		return default_ns;
	return seconds > 0 ? MIN((u64)seconds, UINT32_MAX) * NS_PER_SEC : UINT64_MAX;
}

static bool is_out_of_time(u64 silent_ns, u64 spent_ns)
{
	u64 silence_ns = limit_ns(SILENCE_VARIABLE, DEFAULT_SILENCE_NS);
	u64 total_ns = limit_ns(TOTAL_VARIABLE, DEFAULT_TOTAL_NS);

	if (allowance.is_over)
		return true;
	if (silent_ns >= silence_ns)
		log_warning(
			"debuginfod has sent nothing for %s, so it is not asked for %s or any further file; check DEBUGINFOD_URLS, or raise " SILENCE_VARIABLE,
			number_time((double)silence_ns).text, download.name);
	else if (spent_ns >= total_ns)
		log_warning(
			"debuginfod has taken %s, so it is not asked for %s or any further file; run this again for more, or raise " TOTAL_VARIABLE,
			number_time((double)total_ns).text, download.name);
	return allowance.is_over = silent_ns >= silence_ns || spent_ns >= total_ns;
}

/* Called at least once a second. Until a server answers, `done` counts the calls. */
static int on_progress(debuginfod_client *from, long done, long total)
{
	u64 now = now_ns();
	long bytes = LOOK_UP(debuginfod_get_url)(from) ? done : 0;

	if (bytes != download.bytes)
		download.heard_ns = now;
	download.bytes = bytes;
	if (is_out_of_time(now - download.heard_ns + (bytes ? 0 : allowance.failed_ns),
			   allowance.spent_ns + now - download.began_ns))
		return 1;
	if (now < download.told_ns + PROGRESS_INTERVAL_NS)
		return 0;
	download.told_ns = now;
	if (!bytes)
		log_info("waiting for debuginfod to send %s", download.name);
	else if (total < bytes)
		log_info("downloading %s: %.1f MiB", download.name, (double)bytes / MIB);
	else
		log_info("downloading %s: %.1f of %.1f MiB", download.name, (double)bytes / MIB,
			 (double)total / MIB);
	return 0;
}

/* Loaded only when needed, since it brings in curl and dozens of other libraries. */
static bool start_client(void)
{
	library = library ?: dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	if (!library) {
		log_warning("cannot ask DEBUGINFOD_URLS: %s; install libdebuginfod", dlerror());
		allowance.is_over = true;
		return false;
	}
	client = client ?: LOOK_UP(debuginfod_begin)();
	if (client)
		LOOK_UP(debuginfod_set_progressfn)(client, on_progress);
	return client;
}

/* The debug file, or else the `source` file. `name` says which, as in "the debug file of libc". */
static int fetch(const char *build_id, const char *source, const char *name)
{
	u64 now = now_ns();

	if (!allowance.began_ns || now > allowance.began_ns + allowance.spent_ns + RENEWAL_NS)
		allowance = (struct allowance){ .began_ns = now,
						.began_date_ns = clock_ns(CLOCK_REALTIME_COARSE) };
	download = (struct download){ name, now, now, now, 0 };
	if (!debuginfod_is_wanted() || is_out_of_time(allowance.failed_ns, allowance.spent_ns) ||
	    !start_client())
		return -ENOSYS;

	bool is_retry = !source && retry_miss(build_id);
	const u8 *id = (const u8 *)build_id;
	int fd = source ? LOOK_UP(debuginfod_find_source)(client, id, 0, source, NULL)
			: LOOK_UP(debuginfod_find_debuginfo)(client, id, 0, NULL);
	u64 took_ns = now_ns() - now;
	struct stat status;

	allowance.spent_ns += took_ns;
	if (is_retry && fd < 0)
		allowance.retried_ns += took_ns;
	if (fd >= 0 && !source && fstat(fd, &status) == 0)
		log_info("got %s from debuginfod (%.1f MiB)", name, (double)status.st_size / MIB);
	if (allowance.is_over && !source)
		forget_miss(build_id);
	if (fd >= 0 || fd == -ENOENT || allowance.is_over)
		return fd;
	allowance.failed_ns += took_ns;
	if (!is_out_of_time(allowance.failed_ns, allowance.spent_ns) && !allowance.has_warned)
		log_warning("cannot get %s from debuginfod: %s; check DEBUGINFOD_URLS", name,
			    strerror(-fd));
	allowance.has_warned = true;
	return fd;
}

int debuginfod_download(const char *build_id, const char *name)
{
	AUTO_FREE char *what = xasprintf("the debug file of %s", name);

	return fetch(build_id, NULL, what);
}

int debuginfod_download_source(const char *build_id, const char *path)
{
	return path[0] == '/' ? fetch(build_id, path, path) : -ENOENT;
}
