#include "cli/sources/lines/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>

#include "cli/sources/lines/debug_search.h"
#include "lib/base/text.h"

/* How much a failure says, from least to most. */
enum failure {
	NOT_FOUND,
	MISMATCHED,
	UNREADABLE,
};

struct search {
	struct debug_search base;
	bool is_shared;		/* it is for the file that dwz has made */
	struct debug_elf *file; /* the result, which the caller takes over */
	char *found;		/* its path */
	enum failure failure;
	struct error error; /* of the first failure of that kind */
};

static void search_release(struct search *search)
{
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

static bool fail_to_read(struct search *search, const char *path, const char *cause,
			 const char *way_out)
{
	if (search->failure < UNREADABLE)
		error_format(&search->error, "cannot read %s: %s; %s", path, cause, way_out);
	search->failure = UNREADABLE;
	return false;
}

static bool take_dwarf(struct debug_search *base, int fd, const char *path)
{
	struct search *search = (struct search *)base;
	struct error cause;
	GElf_Word checksum;

	if (fd < 0)
		return fail_to_read(search, path, strerror(-fd),
				    fd == -EACCES ? "run this as a user who may" : "restore it");

	CLEANUP(debug_elf_freep) struct debug_elf *file = debug_elf_open(fd, &cause);

	if (!file)
		return fail_to_read(search, path, cause.text, "restore it");

	AUTO_FREE char *id = base->is_go ? debug_elf_go_id(file) : debug_elf_id(file);

	if (!debug_search_matches(base, fd, id)) {
		if (search->failure < MISMATCHED)
			error_format(
				&search->error,
				"%s is not of the recorded build %s; restore that build or its debug file",
				path, base->id);
		search->failure = MAX(search->failure, MISMATCHED);
		return false;
	}
	debug_search_note_link(base, dwelf_elf_gnu_debuglink(file->elf, &checksum));

	int r = debug_elf_read(file, search->is_shared, &cause);

	if (r < 0)
		return r != -ENODATA && fail_to_read(search, path, cause.text, "restore it");
	search->found = xstrdup(path);
	search->file = TAKE_PTR(file);
	return true;
}

static struct debug_elf *find_dwarf(struct search *search, const char *path)
{
	search->base.take = take_dwarf;
	debug_search_run(&search->base, path, true);
	return search->file;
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

	AUTO_FREE char *id = link.id, *shared_path = resolve_link(path, link.path);
	CLEANUP(search_release) struct search search = { .base.id = id, .is_shared = true };

	error_format(
		&search.error,
		"%s needs the shared debug file %s, which is not found; install the package that has it, or set DEBUGINFOD_URLS",
		path, link.path);
	file->shared = find_dwarf(&search, shared_path);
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
	struct search search = { .base = debug_search_for(profile, module) };

	if (!debug_search_has_id(&search.base)) {
		error_format(error, "it has no build id to check a file against; %s",
			     way_to_build_id(profile));
		return NULL;
	}
	error_format(
		&search.error, "no debug information found; %s",
		module->go_build_id
			? "build it without -s and -w in -ldflags"
			: "build it with -g, install its debug package, or set DEBUGINFOD_URLS");
	file->own = find_dwarf(&search, path);
	if (!file->own)
		*error = search.error;
	return file->own && add_shared(file, search.found, error) ? TAKE_PTR(file) : NULL;
}
