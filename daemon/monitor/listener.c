#include "daemon/monitor/listener.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/protocol/message.h"

#define SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

/* The worker of a monitor that was killed holds on to the socket for a moment longer. */
static bool has_lost_its_monitor(int connection)
{
	struct ucred monitor;
	socklen_t size = sizeof(monitor);

	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &monitor, &size) == 0 &&
	       monitor.pid > 0 && kill(monitor.pid, 0) < 0 && errno == ESRCH;
}

static int remove_if_stale(const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat status;

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return log_error(
			-1,
			"cannot listen at %s: it exists and is no socket; choose another with --socket",
			path);

	AUTO_CLOSE int probe = socket(AF_UNIX, SOCKET_TYPE, 0);
	int error = connect(probe, (const struct sockaddr *)address, sizeof(*address)) ? errno : 0;

	if (!error && has_lost_its_monitor(probe))
		error = ECONNREFUSED;
	if (!error || error == EAGAIN)
		return log_error(
			-1,
			"cannot listen at %s: another daemon is running there; stop it, or choose another with --socket",
			path);
	if (error == ECONNREFUSED)
		unlink(path);
	return 0;
}

/* Anyone may connect: the worker judges each client by its credentials, and tells it why not. */
static int bind_for_all(int fd, const struct sockaddr_un *address)
{
	AUTO_FREE char *path = xstrdup(address->sun_path);
	mode_t mask = umask(0);

	mkdir(dirname(path), 0755);
	umask(0111);

	int r = bind(fd, (const struct sockaddr *)address, sizeof(*address));

	umask(mask);
	return r;
}

int listener_open(const char *path, struct stat *file)
{
	struct sockaddr_un address;

	if (socket_address(path, &address) < 0)
		return log_error(-1, "cannot listen at \"%s\": a socket's path has 1 to %zu bytes",
				 path, sizeof(address.sun_path) - 1);
	if (remove_if_stale(&address) < 0)
		return -1;

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

	if (fd < 0 || bind_for_all(fd, &address) < 0 || lstat(path, file) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return log_error(-1, "cannot listen at %s: %s; choose another place with --socket",
				 path, strerror(errno));
	return take_fd(&fd);
}

/* While the socket is open it holds its inode, so no other file can have that number. */
void listener_close(int *fd, const char *path, const struct stat *file)
{
	struct stat now;

	if (*fd >= 0 && lstat(path, &now) == 0 && now.st_dev == file->st_dev &&
	    now.st_ino == file->st_ino)
		unlink(path);
	closep(fd);
}
