/* Who is at the other end of a connection, by the kernel's word. */
#pragma once

#include "lib/base/base.h"

struct peer {
	pid_t pid; /* 0 if it is outside the daemon's PID namespace */
	uid_t user;
	bool privileged;
};

/* Root, the daemon's own user and the members of `access_group` are privileged. */
struct peer peer_identify(int fd, uid_t own_user, gid_t access_group);

/* The owner of the tasks that it may see, or 0 if it may see all. */
u32 peer_viewer(const struct peer *peer);
