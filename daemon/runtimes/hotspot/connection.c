#include "daemon/runtimes/hotspot/connection.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "daemon/ipc/channel.h"

/* The iterator writes nothing. It stays on its thread with EAGAIN, unless it is to visit them all.
 */
static int ask(struct jvm_reader *reader)
{
	struct jvm_connection *connection = (struct jvm_connection *)reader;
	struct hotspot_request *request = reader->request;
	char byte;

	if (connection->is_gone)
		return -ESRCH;
	request->result = -ESRCH;
	request->start_ns = connection->process.start_ns;
	request->pid = connection->process.pid;
	/* On a second attempt, the thread that it was on has exited. */
	for (int attempt = 0; attempt < 2 && request->result == -ESRCH; attempt++) {
		if (connection->iterator < 0 || request->question == HOTSPOT_ASK_NAMES) {
			closep(&connection->iterator);
			connection->iterator = bpf_iter_create(connection->link);
		}
		if (read(connection->iterator, &byte, 1) == 0)
			close(take_fd(&connection->iterator));
	}
	request->pid = 0;
	connection->is_gone = request->result == -ESRCH;
	return request->result;
}

void jvm_connect(struct jvm_connection *connection, struct jvm_access *access, int lane,
		 const struct jvm_event *process)
{
	struct monitor_request request = { .type = REQUEST_JVM_READER, .number = process->pid };
	struct monitor_reply reply;

	*connection = (struct jvm_connection){
		.reader = { &access->requests[lane], ask },
		.process = *process,
		.link = -EBADF,
		.iterator = -EBADF,
	};
	pthread_mutex_lock(&access->channel_lock);
	connection->is_gone = channel_ask(access->channel, &request, &reply, &connection->link) < 0;
	pthread_mutex_unlock(&access->channel_lock);
}

void jvm_disconnect(struct jvm_connection *connection)
{
	closep(&connection->iterator);
	closep(&connection->link);
}
