#include "cli/sources/code/source_finder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/sources/history/when.h"
#include "cli/sources/lines/debuginfod.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

#define MAX_MEMORY (512 * MIB)
#define WAY_OUT "--source-dir names a folder that has the recorded version"

struct search {
	const u8 *md5; /* or NULL */
	u32 last_line;
	u64 built_ns, recorded_ns; /* or 0 */
	struct source_file best;
};

const char *source_state_name(enum source_state state)
{
	static const char *const names[] = { "missing", "unreadable", "changed",
					     "newer",	"found",      "verified" };

	return names[state];
}

static void source_file_release(struct source_file *file)
{
	source_text_free(file->text);
	free(file->path);
	free(file->problem);
}

struct source_finder *source_finder_new(const struct profile *profile, u32 module,
					const text_list *folders)
{
	struct source_finder *finder = xcalloc(1, sizeof(*finder));

	finder->profile = profile;
	finder->module = profile_module(profile, module);
	finder->folders = folders;
	finder->files = POOL_KEYED(struct source_file, state);
	if (module)
		finder->debug = dwarf_file_find(profile, finder->module, &finder->no_debug);
	if (finder->debug)
		finder->map = source_map_new(finder->debug->own->dwarf);
	return finder;
}

void source_finder_free(struct source_finder *finder)
{
	if (!finder)
		return;
	for (u32 i = 0; i < finder->files.count; i++)
		source_file_release(pool_at(&finder->files, i));
	pool_release(&finder->files);
	source_map_free(finder->map);
	debug_file_free(finder->debug);
	free(finder);
}

static enum source_state judge(const struct search *search, const struct source_text *text,
			       const char *path, char **problem)
{
	if (search->md5 && memcmp(search->md5, text->md5, MD5_SIZE) == 0)
		return SOURCE_VERIFIED;
	if (search->md5) {
		*problem = xasprintf(
			"%s has changed since it was compiled: its MD5 differs; " WAY_OUT, path);
		return SOURCE_CHANGED;
	}
	if (text->starts.count < search->last_line) {
		*problem = xasprintf(
			"%s has changed: it has %zu lines, but line %u was sampled; " WAY_OUT, path,
			text->starts.count, search->last_line);
		return SOURCE_CHANGED;
	}

	bool after_build = search->built_ns && text->modified_ns > search->built_ns;

	if (!after_build && (!search->recorded_ns || text->modified_ns <= search->recorded_ns))
		return SOURCE_FOUND;
	*problem = xasprintf(
		"%s is newer than the %s, so it may have changed and its lines may be the wrong ones",
		path, after_build ? "binary" : "recording");
	return SOURCE_NEWER;
}

/* Takes over `fd`, which may be a negative errno. */
static void try_descriptor(struct search *search, int fd, const char *path)
{
	UNUSED AUTO_CLOSE int own = fd;
	struct source_file file = { .state = SOURCE_UNREADABLE };
	struct error cause;

	if (fd == -ENOENT || fd == -ENOTDIR)
		return;
	if (fd < 0)
		error_format(&cause, "%s", open_regular_error(fd));
	else
		file.text = source_text_read(fd, &cause);
	file.path = xstrdup(path);
	if (file.text)
		file.state = judge(search, file.text, path, &file.problem);
	else
		file.problem = xasprintf("cannot read %s: %s; " WAY_OUT, path, cause.text);
	if (file.state < SOURCE_NEWER)
		source_text_free(TAKE_PTR(file.text));
	if (file.state <= search->best.state) {
		source_file_release(&file);
		return;
	}
	source_file_release(&search->best);
	search->best = file;
}

/* A file that is merely new ends the search too: every fresh checkout is. */
static bool is_done(const struct search *search)
{
	return search->best.state >= SOURCE_NEWER;
}

/* Frees `path`. */
static void try_path(struct search *search, char *path)
{
	if (!is_done(search))
		try_descriptor(search, open_regular(path), path);
	free(path);
}

/* The longest end of the path that the folder has decides: a shorter one is another file's. */
static void try_folder(struct search *search, const char *folder, const char *path)
{
	for (const char *end = path; end; end = strchr(end, '/')) {
		end += strspn(end, "/");

		AUTO_FREE char *moved =
			xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", end);

		if (access(moved, F_OK) == 0)
			return try_path(search, TAKE_PTR(moved));
	}
}

/* A class file names no folder, but sources lie in that of their package. */
static char *java_path(const char *method, const char *file)
{
	const char *dot = memrchr(method, '.', strcspn(method, " "));

	dot = dot ? memrchr(method, '.', dot - method) : NULL;

	char *path = xasprintf("%.*s%s", dot ? (int)(dot + 1 - method) : 0, method, file);

	for (size_t i = 0; dot && method + i <= dot; i++)
		if (path[i] == '.')
			path[i] = '/';
	return path;
}

static void try_java_roots(struct search *search, const char *folder, const char *path)
{
	static const char *const roots[] = { "src", "src/main/java", "src/main/kotlin",
					     "src/main/scala", "src/main/groovy" };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		try_path(search, xasprintf("%s/%s/%s", folder, roots[i], path));
}

/* It has the file of that very build, so its date says nothing, and it beats a newer one here. */
static void try_server(struct search *search, const char *build_id, const char *path)
{
	int fd = search->best.state <= SOURCE_NEWER ? debuginfod_download_source(build_id, path)
						    : -ENOENT;
	AUTO_FREE char *name = xasprintf("%s from debuginfod", path);

	search->built_ns = search->recorded_ns = 0;
	if (fd >= 0)
		try_descriptor(search, fd, name);
}

static struct source_file find(const struct source_finder *finder,
			       const struct profile_function *function, u64 address, u32 last_line)
{
	const char *file = profile_string(finder->profile, function->file);
	bool is_java = function->kind == FUNCTION_JAVA;
	AUTO_FREE char *path =
		is_java ? java_path(profile_string(finder->profile, function->name), file)
			: xstrdup(file);
	u64 start_ns = finder->profile->start_ns;
	struct search search = { .last_line = last_line,
				 .recorded_ns = when_is_time_of_day(start_ns) ? start_ns : 0 };
	struct stat status;

	if (finder->debug) {
		search.md5 = source_map_md5(finder->map, address, file);
		if (fstat(finder->debug->own->fd, &status) == 0)
			search.built_ns =
				status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec;
	}
	for (size_t i = 0; i < finder->folders->count; i++) {
		if (is_java)
			try_java_roots(&search, finder->folders->items[i], path);
		try_folder(&search, finder->folders->items[i], path);
	}

	bool has_moved = is_done(&search);

	try_path(&search, xstrdup(path));
	if (is_java)
		try_java_roots(&search, ".", path);
	if (!has_moved && finder->debug && finder->module->build_id)
		try_server(&search, profile_string(finder->profile, finder->module->build_id),
			   path);
	if (search.best.state == SOURCE_MISSING)
		search.best.problem =
			xasprintf("%s is not found; --source-dir names a folder that has it", path);
	search.best.file = function->file;
	return search.best;
}

struct source_file source_finder_get(struct source_finder *finder,
				     const struct profile_function *function, u64 address,
				     u32 last_line)
{
	struct source_file *file = pool_get(&finder->files, &function->file);

	if (file->text || file->problem)
		return *file;
	if (finder->memory > MAX_MEMORY) {
		file->state = SOURCE_UNREADABLE;
		file->problem = xasprintf(
			"%s is not read: the function's other sources take more than %llu MiB",
			profile_string(finder->profile, file->file), MAX_MEMORY / MIB);
		return *file;
	}
	*file = find(finder, function, address, last_line);
	if (file->text)
		finder->memory +=
			file->text->input.text.size + file->text->starts.count * sizeof(u32);
	return *file;
}
