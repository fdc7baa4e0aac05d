#include "lib/protocol/container.h"

#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define UNKNOWN_ENGINE "container"

/*
 * What stands before the id. systemd's driver adds ".scope" after it. The monitors of podman and
 * CRI-O, in "libpod-conmon-ID" and "crio-conmon-ID", match none of these.
 */
static const struct {
	const char *start, *engine;
} forms[] = {
	{ "docker-", "docker" }, { "cri-containerd-", "containerd" }, { "nerdctl-", "containerd" },
	{ "crio-", "crio" },	 { "libpod-payload-", "podman" },     { "libpod-", "podman" },
};

static bool is_id(const char *text, size_t shortest)
{
	size_t length = strspn(text, CONTAINER_ID_DIGITS);

	return length >= shortest && length <= CONTAINER_ID_LENGTH &&
	       (!text[length] || strcmp(text + length, ".scope") == 0);
}

/* Where the id begins in the name of a cgroup, or NULL. It may change the name. */
static const char *find_id(char *name, const char *parent, const char **engine)
{
	/* The runtime was told "SLICE:PREFIX:ID" for systemd, and made that one folder itself. */
	char *slice_end = strstr(name, ".slice:");

	if (slice_end) {
		name = slice_end + strlen(".slice:");
		if (strchr(name, ':'))
			*strchr(name, ':') = '-';
	}
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t length = strlen(forms[i].start);

		*engine = forms[i].engine;
		if (text_starts_with(name, forms[i].start) &&
		    is_id(name + length, CONTAINER_SHORT_ID_LENGTH))
			return name + length;
	}

	bool is_dockers = strcmp(parent, "docker") == 0;

	*engine = is_dockers ? "docker" : UNKNOWN_ENGINE;
	/* podman names the cgroup of a pod, which is no container, by its bare id. */
	if (strcmp(parent, "libpod_parent") == 0)
		return NULL;
	return is_id(name, is_dockers ? CONTAINER_SHORT_ID_LENGTH : CONTAINER_ID_LENGTH) ? name
											 : NULL;
}

const char *container_skip_engine(const char *name)
{
	for (size_t i = 0; i <= ARRAY_SIZE(forms); i++) {
		const char *engine = i < ARRAY_SIZE(forms) ? forms[i].engine : UNKNOWN_ENGINE;

		if (text_starts_with(name, engine) && name[strlen(engine)] == '-')
			return name + strlen(engine) + 1;
	}
	return name;
}

bool container_of_cgroup(const char *path, const char *prefix, struct container *container)
{
	AUTO_FREE char *copy = xstrdup(path);
	const char *parent = "", *engine;
	bool found = false;

	for (char *rest = copy, *name; (name = strsep(&rest, "/")); parent = name) {
		const char *id = find_id(name, parent, &engine);

		if (!id || !text_starts_with(id, prefix))
			continue;
		*container = (struct container){ .engine = engine,
						 .path_length = name - copy + strlen(name) };
		memcpy(container->id, id, strspn(id, CONTAINER_ID_DIGITS));
		found = true;
	}
	return found;
}
