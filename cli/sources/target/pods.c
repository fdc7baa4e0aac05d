#include "cli/sources/target/pods.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

/* A command that keeps running meets new pods. */
#define LISTING_AGE_NS NS_PER_SEC

/* Kubernetes allows no underscore in a name. */
#define NAME "%255[^_]"

struct listing {
	const char *path;
	VECTOR(char *) names;
	u64 read_ns;
};

static struct listing containers = {
	.path = "/var/log/containers"
};							  /* POD_NAMESPACE_NAME-ID.log */
static struct listing pods = { .path = "/var/log/pods" }; /* NAMESPACE_POD_UID */

static void read_listing(struct listing *listing)
{
	DIR *folder = opendir(listing->path);

	while (listing->names.count)
		free(listing->names.items[--listing->names.count]);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		VECTOR_PUSH(&listing->names, xstrdup(entry->d_name));
	if (folder)
		closedir(folder);
	listing->read_ns = now_ns();
}

static const char *find_listed(const struct listing *listing, const char *ending)
{
	for (size_t i = 0; i < listing->names.count; i++)
		if (text_ends_with(listing->names.items[i], ending))
			return listing->names.items[i];
	return NULL;
}

/* The name with this ending, without it, to be freed; or NULL. */
static char *find_stem(struct listing *listing, const char *ending)
{
	if (!find_listed(listing, ending) && now_ns() >= listing->read_ns + LISTING_AGE_NS)
		read_listing(listing);

	const char *name = find_listed(listing, ending);

	return name ? allocated(strndup(name, strlen(name) - strlen(ending))) : NULL;
}

/* "_UID" of the innermost "podUID" above the container, to be freed; or NULL. */
static char *uid_ending(const char *cgroup, const struct container *container)
{
	AUTO_FREE char *path = allocated(strndup(cgroup, container->path_length));
	const char *uid = NULL;

	for (const char *at = path; (at = strstr(at, "pod")); at++)
		if (at > path && strchr("/-", at[-1]))
			uid = at + strlen("pod");
	if (!uid)
		return NULL;

	char *ending = xasprintf("_%.*s", (int)strspn(uid, CONTAINER_ID_DIGITS "-_"), uid);

	/* In the name of a slice, a dash would stand for a level. */
	for (char *at = ending + 1; (at = strchr(at, '_'));)
		*at = '-';
	return ending;
}

char *pod_container_name(const char *cgroup, const struct container *container)
{
	char namespace[256], pod[256], name[256];
	AUTO_FREE char *log_ending = xasprintf("-%s.log", container->id);
	AUTO_FREE char *log = find_stem(&containers, log_ending);

	if (log && sscanf(log, NAME "_" NAME "_" NAME, pod, namespace, name) == 3)
		return xasprintf("%s/%s/%s", namespace, pod, name);

	AUTO_FREE char *ending = uid_ending(cgroup, container);
	AUTO_FREE char *folder = ending ? find_stem(&pods, ending) : NULL;

	if (folder && sscanf(folder, NAME "_" NAME, namespace, pod) == 2)
		return xasprintf("%s/%s/%.*s", namespace, pod, CONTAINER_SHORT_ID_LENGTH,
				 container->id);
	return NULL;
}

char *pod_container_id(const char *unit, struct error *error)
{
	AUTO_FREE char *id = NULL;

	read_listing(&containers);
	for (size_t i = 0; i < containers.names.count; i++) {
		char namespace[256], pod[256], name[256];
		const char *log = containers.names.items[i], *dash = strrchr(log, '-');
		AUTO_FREE char *stem = dash ? allocated(strndup(log, dash - log)) : NULL;

		if (!stem || !text_ends_with(log, ".log") ||
		    sscanf(stem, NAME "_" NAME "_" NAME, pod, namespace, name) != 3)
			continue;

		AUTO_FREE char *own = xasprintf("%s/%s/%s", namespace, pod, name);

		if (strcmp(own, unit) != 0)
			continue;
		if (id) {
			error_set(
				error, -EINVAL,
				"takes one container, but \"%.80s\" has been restarted; give one of its ids, such as %.*s or %.*s",
				unit, CONTAINER_SHORT_ID_LENGTH, id, CONTAINER_SHORT_ID_LENGTH,
				dash + 1);
			return NULL;
		}
		id = allocated(strndup(dash + 1, strlen(dash + 1) - strlen(".log")));
	}
	if (!id)
		error_set(
			error, -EINVAL,
			"finds no NAMESPACE/POD/CONTAINER \"%.80s\" in %s; give its hexadecimal id, as \"crictl ps\" lists it",
			unit, containers.path);
	return TAKE_PTR(id);
}
