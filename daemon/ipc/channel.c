#include "daemon/ipc/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

union descriptor_message {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

int channel_send(int channel, const void *message, size_t size, int fd)
{
	union descriptor_message control = { .space = {} };
	struct iovec part = { (void *)message, size };
	struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int channel_receive(int channel, void *message, size_t size, int *fd, int flags)
{
	union descriptor_message control;
	struct iovec part = { message, size };
	struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };

	if (fd) {
		*fd = -1;
		header.msg_control = &control;
		/* With the padding there would be room for a second descriptor. */
		header.msg_controllen = CMSG_LEN(sizeof(*fd));
	}

	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(channel, &header, flags | MSG_CMSG_CLOEXEC));

	if (got < 0)
		return -errno;
	memset((char *)message + got, 0, size - got);
	if (fd && CMSG_FIRSTHDR(&header) && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	if (!got && fd)
		closep(fd);
	return got ? 0 : -EPIPE;
}

/* The channel on which this thread has given up a reply that may still come. */
static _Thread_local int overdue_channel = -1;

int channel_limit_waits(int channel)
{
	struct timeval limit = { .tv_sec = CHANNEL_TIMEOUT_SECONDS };

	return setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) < 0 ? -errno : 0;
}

int channel_drop_late_reply(int channel)
{
	struct monitor_reply reply;
	AUTO_CLOSE int fd = -1;
	int r = channel_receive(channel, &reply, sizeof(reply), &fd, MSG_DONTWAIT);

	if (r == 0)
		overdue_channel = -1;
	return r;
}

int channel_ask(int channel, const struct monitor_request *request, struct monitor_reply *reply,
		int *fd)
{
	return channel_ask_about(channel, request, -1, reply, fd);
}

int channel_ask_about(int channel, const struct monitor_request *request, int file,
		      struct monitor_reply *reply, int *fd)
{
	*fd = -1;

	int r = channel == overdue_channel ? channel_drop_late_reply(channel) : 0;

	r = r ?: channel_send(channel, request, sizeof(*request), file);
	r = r ?: channel_receive(channel, reply, sizeof(*reply), fd, 0);
	if (r == -EAGAIN) {
		overdue_channel = channel;
		return error_set(
			&reply->error, -ETIMEDOUT,
			"thprofd's monitor process has not answered for %d s; if it is stopped, continue it, or else restart thprofd",
			CHANNEL_TIMEOUT_SECONDS);
	}
	if (r < 0)
		return error_set(&reply->error, r, "thprofd's monitor does not answer: %s",
				 strerror(-r));
	return reply->result;
}

int channel_ask_for_foreign(int channel, const struct monitor_request *request,
			    struct monitor_reply *reply, int *fd)
{
	struct monitor_reply ignored = {};
	int none, r = channel_ask(channel, request, reply, fd);

	if (r == 0)
		channel_ask(channel, &(struct monitor_request){ .type = REQUEST_NOTHING }, &ignored,
			    &none);
	return r;
}

int file_version_of(int fd, struct file_version *version)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;
	version->size = status.st_size;
	version->mtime_ns = status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec;
	return 0;
}

int channel_load_programs(int channel, enum program_set set, struct error *error)
{
	struct monitor_request request = { .type = REQUEST_PROGRAMS, .number = set };
	struct monitor_reply reply = {};
	int fd, r = channel_ask(channel, &request, &reply, &fd) ?: fd < 0 ? -EMFILE : fd;

	*error = reply.error;
	if (r < 0 && !error->text[0])
		error_format(error, "cannot load the BPF programs for waits: %s", strerror(-r));
	return r;
}
