#include "cli/sources/lines/debug_file.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID_SIZE 64

/* How much a failure says, from least to most. */
enum failure {
	NOT_FOUND,
	MISMATCHED,
	UNREADABLE,
};

struct search {
	const char *id; /* the GNU build id in hex, or with `is_go` Go's own */
	bool is_go;
	bool is_shared; /* it is for the file that dwz has made */
	u64 recorded_ns;
	char *link;  /* the debug link of the first right file that has one */
	char *found; /* the path of the result */
	enum failure failure;
	struct error error; /* of the first failure of that kind */
};

static void search_release(struct search *search)
{
	free(search->link);
	free(search->found);
}

void debug_file_free(struct debug_file *file)
{
	if (!file)
		return;
	debug_elf_free(file->own);
	debug_elf_free(file->shared);
	free(file);
}

static void *fail_to_read(struct search *search, const char *path, const char *cause,
			  const char *way_out)
{
	if (search->failure < UNREADABLE)
		error_format(&search->error, "cannot read %s: %s; %s", path, cause, way_out);
	search->failure = UNREADABLE;
	return NULL;
}

static bool is_wanted(const struct search *search, struct debug_elf *file)
{
	AUTO_FREE char *id = search->is_go ? debug_elf_go_id(file) : debug_elf_id(file);
	struct stat status;

	/* Before Go 1.10 gave it parts, the id did not change with the source code. */
	if (search->is_go && !strchr(id, '/') &&
	    (fstat(file->fd, &status) < 0 ||
	     status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec > search->recorded_ns))
		return false;
	return strcmp(id, search->id) == 0;
}

/* Takes over `fd`. */
static struct debug_elf *try_descriptor(struct search *search, int fd, const char *path)
{
	struct error cause;
	CLEANUP(debug_elf_freep) struct debug_elf *file = debug_elf_open(fd, &cause);
	GElf_Word checksum;

	if (!file)
		return fail_to_read(search, path, cause.text, "restore it");
	if (!is_wanted(search, file)) {
		if (search->failure < MISMATCHED)
			error_format(
				&search->error,
				"%s is not of the recorded build %s; restore that build or its debug file",
				path, search->id);
		search->failure = MAX(search->failure, MISMATCHED);
		return NULL;
	}

	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
	int r = debug_elf_read(file, search->is_shared, &cause);

	if (link && !search->link)
		search->link = xstrdup(text_basename(link));
	if (r < 0)
		return r == -ENODATA ? NULL : fail_to_read(search, path, cause.text, "restore it");
	search->found = xstrdup(path);
	return TAKE_PTR(file);
}

/* Frees `path`. It comes from the recording, and merely opening a device or a FIFO can act. */
static struct debug_elf *try_path(struct search *search, char *path)
{
	AUTO_FREE char *own = path;
	struct stat status;

	if (path[0] != '/')
		return NULL;

	int r = stat(path, &status);

	if (r < 0 ? errno == ENOENT || errno == ENOTDIR : !S_ISREG(status.st_mode))
		return NULL;

	int fd = r < 0 ? r : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return fail_to_read(search, path, strerror(errno),
				    errno == EACCES ? "run this as a user who may" : "restore it");
	return try_descriptor(search, fd, path);
}

static struct debug_elf *try_build_id(struct search *search)
{
	return search->is_go ? NULL
			     : try_path(search, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug",
							  search->id, search->id + 2));
}

static struct debug_elf *try_link(struct search *search, const char *path)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	int folder_length = (int)(text_basename(path) - path);
	struct debug_elf *file = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(places) && search->link && !file; i++)
		file = try_path(search, xasprintf("%s%.*s%s%s", places[i].before, folder_length,
						  path, places[i].after, search->link));
	return file;
}

#define LOOK_UP(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* Loaded only when asked for, since it brings in curl and dozens of other libraries. */
static struct debug_elf *try_debuginfod(struct search *search)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!urls || !*urls || search->is_go)
		return NULL;

	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);

	if (!library) {
		log_warning("cannot ask DEBUGINFOD_URLS: %s; install libdebuginfod", dlerror());
		return NULL;
	}

	debuginfod_client *client = LOOK_UP(library, debuginfod_begin)();

	if (!client)
		return NULL;

	int fd = LOOK_UP(library, debuginfod_find_debuginfo)(client, (const u8 *)search->id, 0,
							     NULL);

	LOOK_UP(library, debuginfod_end)(client);
	return fd < 0 ? NULL : try_descriptor(search, fd, "the file from debuginfod");
}

static bool is_build_id(const char *text)
{
	size_t length = strlen(text);

	return length >= 4 && length <= 2 * MAX_BUILD_ID_SIZE &&
	       strspn(text, "0123456789abcdef") == length;
}

/* A relative path starts from the folder that the debug file is really in. */
static char *resolve_link(const char *from, const char *path)
{
	AUTO_FREE char *real = path[0] == '/' ? NULL : realpath(from, NULL);

	return real ? xasprintf("%.*s%s", (int)(text_basename(real) - real), real, path)
		    : xstrdup(path);
}

/* libdw would look for it too, but takes any file at that path, and is silent if there is none. */
static bool add_shared(struct debug_file *file, const char *path, struct error *error)
{
	struct shared_link link;

	if (!debug_elf_shared_link(file->own, &link))
		return true;

	AUTO_FREE char *id = link.id;
	CLEANUP(search_release) struct search search = { .id = id, .is_shared = true };

	error_format(
		&search.error,
		"%s needs the shared debug file %s, which is not found; install the package that has it, or set DEBUGINFOD_URLS",
		path, link.path);
	if (is_build_id(id))
		file->shared = try_path(&search, resolve_link(path, link.path))
				       ?: try_build_id(&search) ?: try_debuginfod(&search);
	if (file->shared)
		dwarf_setalt(file->own->dwarf, file->shared->dwarf);
	else
		*error = search.error;
	return file->shared;
}

struct debug_file *dwarf_file_find(const struct profile *profile,
				   const struct profile_module *module, struct error *error)
{
	const char *path = profile_string(profile, module->path);
	CLEANUP(debug_file_freep) struct debug_file *file = xcalloc(1, sizeof(*file));
	CLEANUP(search_release)
	struct search search = {
		.id = profile_string(profile, module->build_id ?: module->go_build_id),
		.is_go = !module->build_id && module->go_build_id,
		.recorded_ns = profile->end_ns,
	};

	if (!search.is_go && !is_build_id(search.id)) {
		error_format(error, "it has no build id to check a file against; %s",
			     way_to_build_id(profile));
		return NULL;
	}
	error_format(
		&search.error, "no debug information found; %s",
		module->go_build_id
			? "build it without -s and -w in -ldflags"
			: "build it with -g, install its debug package, or set DEBUGINFOD_URLS");
	file->own = try_path(&search, xstrdup(path))
			    ?: try_build_id(&search) ?: try_link(&search, path) ?: try_debuginfod(&search);
	if (!file->own)
		*error = search.error;
	return file->own && add_shared(file, search.found, error) ? TAKE_PTR(file) : NULL;
}
