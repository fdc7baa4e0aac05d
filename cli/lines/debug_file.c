#include "cli/lines/debug_file.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID_SIZE 64

struct search {
	const char *build_id;
	char *link;	  /* the debug link of the first right file that has one */
	char *mismatched; /* the first file of another build */
};

void debug_file_free(struct debug_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	closep(&file->fd);
	free(file);
}

/* The path comes from the recording, and merely opening a device or a FIFO can act or block. */
static int open_regular(const char *path)
{
	struct stat status;

	if (path[0] != '/' || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool has_build_id(Elf *elf, const char *wanted)
{
	char hex[2 * MAX_BUILD_ID_SIZE + 1] = "";
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	for (ssize_t i = 0; i < size && size <= MAX_BUILD_ID_SIZE; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const u8 *)id)[i]);
	return strcmp(hex, wanted) == 0;
}

/* Takes over `fd`, which may be negative. */
static struct debug_file *try_descriptor(struct search *search, int fd, const char *path)
{
	if (fd < 0)
		return NULL;

	CLEANUP(debug_file_freep) struct debug_file *file = xcalloc(1, sizeof(*file));
	Dwarf_CU *unit;
	GElf_Word checksum;

	file->fd = fd;
	/* Not mapped: a file that shrinks meanwhile would end the program. */
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !has_build_id(file->elf, search->build_id)) {
		search->mismatched = search->mismatched ?: xstrdup(path);
		return NULL;
	}

	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);

	if (link && !search->link)
		search->link = xstrdup(text_basename(link));
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!file->dwarf || dwarf_get_units(file->dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0)
		return NULL;
	return TAKE_PTR(file);
}

/* Frees `path`. */
static struct debug_file *try_path(struct search *search, char *path)
{
	struct debug_file *file = try_descriptor(search, open_regular(path), path);

	free(path);
	return file;
}

static struct debug_file *try_link(struct search *search, const char *path)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	int folder_length = (int)(text_basename(path) - path);
	struct debug_file *file = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(places) && search->link && !file; i++)
		file = try_path(search, xasprintf("%s%.*s%s%s", places[i].before, folder_length,
						  path, places[i].after, search->link));
	return file;
}

#define LOOK_UP(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* Loaded only when asked for, since it brings in curl and dozens of other libraries. */
static struct debug_file *try_debuginfod(struct search *search)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!urls || !*urls)
		return NULL;

	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);

	if (!library) {
		log_warning("cannot ask DEBUGINFOD_URLS: %s; install libdebuginfod", dlerror());
		return NULL;
	}

	debuginfod_client *client = LOOK_UP(library, debuginfod_begin)();

	if (!client)
		return NULL;

	int fd = LOOK_UP(library, debuginfod_find_debuginfo)(client, (const u8 *)search->build_id,
							     0, NULL);

	LOOK_UP(library, debuginfod_end)(client);
	return try_descriptor(search, fd, "the file from debuginfod");
}

struct debug_file *debug_file_find(const char *path, const char *build_id, struct error *error)
{
	struct search search = { .build_id = build_id };
	size_t length = strlen(build_id);

	if (length < 4 || length > 2 * MAX_BUILD_ID_SIZE ||
	    strspn(build_id, "0123456789abcdef") != length) {
		error_format(
			error,
			"it has no build id to check a file against; link it with -Wl,--build-id");
		return NULL;
	}
	elf_version(EV_CURRENT);

	struct debug_file *file = try_path(&search, xstrdup(path));

	if (!file)
		file = try_path(&search, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id,
						   build_id + 2));
	if (!file)
		file = try_link(&search, path);
	if (!file)
		file = try_debuginfod(&search);
	if (search.mismatched)
		error_format(
			error,
			"%s is not of the recorded build %s; restore that build or its debug file",
			search.mismatched, build_id);
	else
		error_format(
			error,
			"no debug information found; build it with -g, install its debug package, or set DEBUGINFOD_URLS");
	free(search.link);
	free(search.mismatched);
	return file;
}
