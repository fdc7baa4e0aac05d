#include "cli/sources/lines/debug_search.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/sources/lines/debuginfod.h"
#include "lib/base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID_SIZE 64

struct debug_search debug_search_for(const struct profile *profile,
				     const struct profile_module *module)
{
	return (struct debug_search){
		.id = profile_string(profile, module->build_id ?: module->go_build_id),
		.is_go = !module->build_id && module->go_build_id,
		.recorded_ns = profile->end_ns,
	};
}

bool debug_search_has_id(const struct debug_search *search)
{
	size_t length = strlen(search->id);

	return search->is_go || (length >= 4 && length <= 2 * MAX_BUILD_ID_SIZE &&
				 strspn(search->id, "0123456789abcdef") == length);
}

bool debug_search_matches(const struct debug_search *search, int fd, const char *id)
{
	struct stat status;

	/* Before Go 1.10 gave it parts, the id did not change with the source code. */
	if (search->is_go && !strchr(id, '/') &&
	    (fstat(fd, &status) < 0 ||
	     status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec > search->recorded_ns))
		return false;
	return strcmp(id, search->id) == 0;
}

void debug_search_note_link(struct debug_search *search, const char *link)
{
	if (link && !search->link)
		search->link = xstrdup(text_basename(link));
}

/* Frees `path`. It comes from the recording, and merely opening a device or a FIFO can act. */
static bool try_path(struct debug_search *search, char *path)
{
	UNUSED AUTO_FREE char *own = path;
	struct stat status;

	if (!path || path[0] != '/')
		return false;

	int r = stat(path, &status);

	if (r < 0 ? errno == ENOENT || errno == ENOTDIR : !S_ISREG(status.st_mode))
		return false;

	int fd = r < 0 ? r : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return search->take(search, fd < 0 ? -errno : fd, path);
}

static bool try_link(struct debug_search *search, const char *path)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	int folder_length = (int)(text_basename(path) - path);

	for (size_t i = 0; i < ARRAY_SIZE(places) && search->link; i++)
		if (try_path(search, xasprintf("%s%.*s%s%s", places[i].before, folder_length, path,
					       places[i].after, search->link)))
			return true;
	return false;
}

static bool try_places(struct debug_search *search, const char *path, bool may_download)
{
	if (try_path(search, xstrdup(path)))
		return true;
	if (search->is_go)
		return try_link(search, path);
	if (try_path(search, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", search->id,
				       search->id + 2)) ||
	    try_link(search, path) || try_path(search, debuginfod_cached_path(search->id)))
		return true;

	int fd = may_download ? debuginfod_download(search->id, text_basename(path)) : -1;

	return fd >= 0 && search->take(search, fd, "the file from debuginfod");
}

bool debug_search_run(struct debug_search *search, const char *path, bool may_download)
{
	bool is_found = debug_search_has_id(search) && try_places(search, path, may_download);

	free(TAKE_PTR(search->link));
	return is_found;
}
