#include "daemon/modules/debug_lookup.h"

#include <errno.h>
#include <string.h>

#include "lib/base/io.h"

/* Those of one ELF image: by build id and three by debug link, each under two roots. */
#define MAX_PLACES 8

void debug_lookup_release(struct debug_lookup *lookup)
{
	for (size_t i = 0; i < lookup->places.count; i++)
		free(lookup->places.items[i].path);
	free(lookup->places.items);
}

void debug_lookup_free(struct debug_lookup *lookup)
{
	if (lookup)
		debug_lookup_release(lookup);
	free(lookup);
}

static int ask_monitor(struct debug_lookup *self, const char *path, bool own_root)
{
	struct monitor_request request = { .type = REQUEST_DEBUG_FILE };
	struct monitor_reply reply;
	int fd;

	if (strlen(path) >= sizeof(request.debug_file.path))
		return -ENAMETOOLONG;
	memcpy(request.debug_file.path, path, strlen(path));
	request.debug_file.tid = own_root ? 0 : self->tid;
	request.debug_file.parent_pid = own_root ? 0 : self->parent_pid;
	request.debug_file.owner = self->owner;

	int r = channel_ask_for_foreign(self->channel, &request, &reply, &fd);

	self->found_private |= r == 0 && reply.file.is_private;
	return r ?: fd;
}

int debug_lookup_open(void *lookup, const char *path, bool own_root)
{
	struct debug_lookup *self = lookup;
	struct debug_place place = { .own_root = own_root };
	int fd = ask_monitor(self, path, own_root);

	if (self->places.count < MAX_PLACES) {
		place.path = xstrdup(path);
		if (fd >= 0)
			file_version_of(fd, &place.version);
		VECTOR_PUSH(&self->places, place);
	}
	return fd;
}

bool debug_lookup_has_news(struct debug_lookup *lookup)
{
	for (size_t i = 0; i < lookup->places.count; i++) {
		const struct debug_place *place = &lookup->places.items[i];
		AUTO_CLOSE int fd = ask_monitor(lookup, place->path, place->own_root);
		struct file_version now;

		if (fd >= 0 && file_version_of(fd, &now) == 0 &&
		    memcmp(&now, &place->version, sizeof(now)) != 0)
			return true;
	}
	return false;
}
