#include "cli/sources/target/container.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/sources/target/cgroup.h"
#include "cli/sources/target/pods.h"
#include "lib/base/log.h"

/* BPF goes by this controller where a container has no cgroup of version 2. */
#define VERSION_1_ROOT "/sys/fs/cgroup/pids"

#define BLANKS " \t\r\n"
#define WHERE_IDS_ARE "\"docker ps\", \"podman ps\" or \"crictl ps\""

static bool is_id(const char *text)
{
	size_t length = strspn(text, CONTAINER_ID_DIGITS "ABCDEF");

	return length && length <= CONTAINER_ID_LENGTH && !text[length];
}

/* kubectl prints an id as "containerd://ID", and a unit is "ENGINE-ID" or "NAMESPACE/POD/NAME". */
int option_container(UNUSED const struct option_spec *option, void *field, const char *value,
		     struct error *error)
{
	struct container_prefix *prefix = field;
	AUTO_FREE char *name = xstrdup(value + strspn(value, BLANKS));
	size_t length = strlen(name);

	while (length && strchr(BLANKS, name[length - 1]))
		name[--length] = '\0';

	const char *scheme_end = strstr(name, "://"), *slash = strrchr(name, '/');
	const char *id = scheme_end ? scheme_end + strlen("://") : container_skip_engine(name);
	AUTO_FREE char *found = NULL;

	if (!scheme_end && slash) {
		bool is_by_id = is_id(slash + 1) && strlen(slash + 1) >= CONTAINER_SHORT_ID_LENGTH;

		id = is_by_id ? slash + 1 : (found = pod_container_id(name, error));
		if (!id)
			return -EINVAL;
	}
	if (!is_id(id))
		return error_set(
			error, -EINVAL,
			"takes one container's hexadecimal id or its start, as " WHERE_IDS_ARE
			" lists it, or its unit, not \"%.80s\"",
			value);
	length = strlen(id);
	*prefix = (struct container_prefix){};
	for (size_t i = 0; i < length; i++)
		prefix->text[i] = (char)tolower(id[i]);
	return 0;
}

/* The first two different containers that a prefix has matched. */
struct matches {
	const char *prefix;
	struct container first, second;
};

static bool note_cgroup(struct matches *matches, const char *path)
{
	struct container found;

	if (!container_of_cgroup(path, matches->prefix, &found))
		return false;
	if (!matches->first.id[0])
		matches->first = found;
	else if (strcmp(found.id, matches->first.id) != 0)
		matches->second = found;
	return true;
}

static int check_unique(const struct matches *matches)
{
	const char *first = matches->first.id, *second = matches->second.id;
	int shown = 0;

	if (!second[0])
		return 0;
	while (shown < CONTAINER_SHORT_ID_LENGTH || strncmp(first, second, shown) == 0)
		shown++;
	return log_error(
		-EINVAL,
		"--container %s is ambiguous: the ids %.*s and %.*s both begin so; give more digits",
		matches->prefix, shown, first, shown, second);
}

/* The inode number of the first match's folder, which is its cgroup's id; or 0. */
static u64 search(const char *root, struct matches *matches)
{
	char *roots[] = { (char *)root, NULL };
	FTS *tree = allocated(fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));
	struct stat status;
	u64 id = 0;

	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D && note_cgroup(matches, entry->fts_path) && !id &&
		    stat(entry->fts_path, &status) == 0)
			id = status.st_ino;
	fts_close(tree);
	return id;
}

u64 container_find_cgroup(const struct container_prefix *prefix, bool *is_version_1)
{
	struct matches matches = { .prefix = prefix->text };
	u64 id = cgroup_root() ? search(cgroup_root(), &matches) : 0;
	u64 older_id = search(VERSION_1_ROOT, &matches);

	if (check_unique(&matches) < 0)
		return 0;
	if (!id && !older_id)
		log_info("no running container has an id that begins with %s; " WHERE_IDS_ARE
			 " lists them, and --since looks at the past",
			 prefix->text);
	*is_version_1 = !id;
	return id ?: older_id;
}

bool container_has_thread(const struct container_prefix *prefix, const struct profile *profile,
			  const struct profile_thread *thread)
{
	struct container found;

	return !prefix->text[0] ||
	       container_of_cgroup(profile_string(profile, thread->cgroup), prefix->text, &found);
}

int container_check_profile(const struct container_prefix *prefix, const struct profile *profile,
			    const char *source)
{
	struct matches matches = { .prefix = prefix->text };

	if (!prefix->text[0])
		return 0;
	for (u32 id = 1; id < profile->threads.count; id++)
		note_cgroup(&matches, profile_string(profile, profile_thread(profile, id)->cgroup));
	if (source && !matches.first.id[0])
		return log_error(
			-ESRCH,
			"%s has no container whose id begins with %s; \"thprofctl threads --by unit\" lists those that it has",
			source, prefix->text);
	return check_unique(&matches);
}
