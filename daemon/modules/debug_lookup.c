#include "daemon/modules/debug_lookup.h"

#include <errno.h>
#include <string.h>

#include "daemon/ipc/channel.h"

int debug_lookup_open(void *lookup, const char *path, bool own_root)
{
	struct debug_lookup *self = lookup;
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
