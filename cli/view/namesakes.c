#include "cli/view/namesakes.h"

#include <string.h>

#include "lib/base/text.h"

/* Functions that begin at one line, in paths that end in so many like folders, are copies of one.
 */
#define FOLDERS_OF_A_COPY 2

/* Node.js has its own modules under such names, which are no paths. */
#define BUILT_IN_PREFIX "node:"

struct script {
	const char *name, *file;
	const struct profile_function *function;
};

typedef VECTOR(struct script) script_list;

/* The folders that are needed, by the plain label. */
struct needs {
	struct string_pool labels;
	id_list folders;
};

const char *plain_file(const struct profile *profile, const struct profile_function *function)
{
	const char *path = profile_string(profile, function->file);

	return text_starts_with(path, BUILT_IN_PREFIX) ? path : text_basename(path);
}

const char *shown_file(const struct profile *profile, const struct profile_function *function)
{
	const char *path = profile_string(profile, function->file),
		   *at = plain_file(profile, function);
	u32 id = profile->namesakes.count
			 ? pool_find(&profile->namesakes, (u32[]){ function->name, function->file })
			 : POOL_NONE;
	u32 folders =
		id == POOL_NONE
			? 0
			: ((const struct namesake *)pool_at(&profile->namesakes, id))->folders;

	for (; folders && at > path; folders--)
		for (at--; at > path && at[-1] != '/';)
			at--;
	return at;
}

/* Steps back from the ends of two paths to where they differ; returns the slashes that it passes.
 */
static u32 pass_common_end(const char *a, size_t *a_left, const char *b, size_t *b_left)
{
	u32 slashes = 0;

	*a_left = strlen(a);
	*b_left = strlen(b);
	for (; *a_left && *b_left && a[*a_left - 1] == b[*b_left - 1]; --*a_left, --*b_left)
		slashes += a[*a_left - 1] == '/';
	return slashes;
}

/* By name, and then by the path read backwards, so that the most alike are neighbours. */
static int compare_scripts(const void *left, const void *right)
{
	const struct script *a = left, *b = right;
	size_t a_left, b_left;

	if (a->function->name != b->function->name)
		return COMPARE(a->function->name, b->function->name);
	pass_common_end(a->file, &a_left, b->file, &b_left);
	return COMPARE(a_left ? a->file[a_left - 1] : 0, b_left ? b->file[b_left - 1] : 0);
}

static u32 folders_to_tell_apart(const struct script *a, const struct script *b)
{
	size_t a_left, b_left;
	u32 folders = pass_common_end(a->file, &a_left, b->file, &b_left);
	bool is_copy = folders > FOLDERS_OF_A_COPY && a->function->line &&
		       a->function->line == b->function->line;

	return a->function->name != b->function->name || (!a_left && !b_left) || is_copy ? 0
											 : folders;
}

static script_list list_scripts(const struct profile *profile)
{
	script_list scripts = {};

	for (u32 id = 1; id < profile->functions.count; id++) {
		const struct profile_function *function = profile_function(profile, id);

		if (kind_is_script(function->kind) && function->file)
			VECTOR_PUSH(&scripts,
				    (struct script){ profile_string(profile, function->name),
						     profile_string(profile, function->file),
						     function });
	}
	return scripts;
}

static u32 *need_of(struct needs *needs, const struct script *script)
{
	AUTO_FREE char *label = xasprintf("%s/%s", script->name, text_basename(script->file));
	u32 id = string_pool_intern(&needs->labels, label, strlen(label));

	while (needs->folders.count <= id)
		VECTOR_PUSH(&needs->folders, 0);
	return &needs->folders.items[id];
}

static void note_needs(struct needs *needs, const struct profile *profile)
{
	script_list scripts = list_scripts(profile);

	VECTOR_SORT(&scripts, compare_scripts);
	for (size_t i = 1; i < scripts.count; i++) {
		u32 folders = folders_to_tell_apart(&scripts.items[i - 1], &scripts.items[i]);

		if (folders) {
			u32 *need = need_of(needs, &scripts.items[i]);

			*need = MAX(*need, folders);
		}
	}
	free(scripts.items);
}

static void meet_needs(struct needs *needs, struct profile *profile)
{
	script_list scripts = list_scripts(profile);

	pool_release(&profile->namesakes);
	profile->namesakes = POOL_KEYED(struct namesake, folders);
	for (size_t i = 0; i < scripts.count; i++) {
		const struct profile_function *function = scripts.items[i].function;
		u32 folders = *need_of(needs, &scripts.items[i]);

		if (folders)
			((struct namesake *)pool_get(&profile->namesakes,
						     (u32[]){ function->name, function->file }))
				->folders = folders;
	}
	free(scripts.items);
}

void find_namesakes(struct profile *const *profiles, size_t count)
{
	struct needs needs = {};

	for (size_t i = 0; i < count; i++)
		note_needs(&needs, profiles[i]);
	for (size_t i = 0; i < count && needs.folders.count; i++)
		meet_needs(&needs, profiles[i]);
	string_pool_release(&needs.labels);
	free(needs.folders.items);
}
