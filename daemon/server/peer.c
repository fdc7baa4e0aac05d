#include "daemon/server/peer.h"

#include <errno.h>
#include <sys/socket.h>

#include "bpf/shared/events.h"
#include "lib/base/alloc.h"

static bool has_supplementary_group(int fd, gid_t wanted)
{
	socklen_t size = 0;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
		return false;

	AUTO_FREE gid_t *groups = xcalloc(size, 1);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;
	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == wanted)
			return true;
	return false;
}

struct peer peer_identify(int fd, uid_t own_user, gid_t access_group)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
		return (struct peer){ .user = (uid_t)-1 };

	bool in_group = access_group != (gid_t)-1 && (credentials.gid == access_group ||
						      has_supplementary_group(fd, access_group));

	return (struct peer){
		.pid = credentials.pid,
		.user = credentials.uid,
		.privileged = credentials.uid == 0 || credentials.uid == own_user || in_group,
	};
}

u32 peer_viewer(const struct peer *peer)
{
	return peer->privileged ? 0 : OWNER(peer->user);
}
