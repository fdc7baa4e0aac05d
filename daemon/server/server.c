#include "daemon/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "daemon/server/memory_limit.h"
#include "daemon/server/client.h"
#include "lib/base/io.h"

#define STOP_TIMEOUT_NS (5 * NS_PER_SEC)
#define ACCEPT_PAUSE_NS (100 * NS_PER_MS)

struct server {
	struct service service;
	sd_event_source *listener, *timer;
	struct memory_limit *memory_limit;
	size_t client_count;
	bool stopping; /* with the last client, the daemon ends */
};

static void on_client_gone(struct service *service)
{
	struct server *server = (struct server *)service;

	if (!--server->client_count && server->stopping)
		sd_event_exit(service->loop, 0);
}

static void add_client(struct server *server, int fd)
{
	server->client_count += client_start(&server->service, fd);
	memory_limit_watch(server->memory_limit);
}

static int on_connection(sd_event_source *source, int listener, UNUSED u32 events, void *context)
{
	struct server *server = context;
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0) {
		add_client(server, fd);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		/* Out of descriptors: the connection stays in the queue, and the socket readable.
		 */
		sd_event_source_set_enabled(source, SD_EVENT_OFF);
		timer_set(server->timer, now_ns() + ACCEPT_PAUSE_NS);
	}
	return 0;
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct server *server = context;

	if (server->stopping)
		return sd_event_exit(server->service.loop, 0);
	return sd_event_source_set_enabled(server->listener, SD_EVENT_ON);
}

struct server *server_new(sd_event *loop, const struct worker_setup *setup,
			  const struct sessions *sessions, struct recordings *recordings,
			  struct history *history)
{
	struct server *server = xcalloc(1, sizeof(*server));
	int connection = setup->config->connection;

	server->service = (struct service){
		.loop = loop,
		.setup = setup,
		.sessions = sessions,
		.recordings = recordings,
		.modules = sessions->modules,
		.history = history,
		.own_user = geteuid(),
		.started_ns = now_ns(),
		.client_gone = on_client_gone,
	};
	LIST_INIT(&server->service.clients);
	server->timer = timer_new(loop, on_timer, server);
	server->memory_limit = memory_limit_new(&server->service);
	if (connection < 0) {
		server->listener = reader_new(loop, setup->listener, on_connection, server);
		return server;
	}
	fcntl(connection, F_SETFL, O_NONBLOCK);
	server->stopping = true;
	add_client(server, connection);
	return server;
}

void server_stop(struct server *server)
{
	server->stopping = true;
	server->listener = sd_event_source_disable_unref(server->listener);
	timer_set_by(server->timer, server->client_count ? now_ns() + STOP_TIMEOUT_NS : 0);
	clients_shut_down(&server->service);
}

void server_free(struct server *server)
{
	if (!server)
		return;
	server->stopping = false;
	clients_free(&server->service);
	memory_limit_free(server->memory_limit);
	sd_event_source_disable_unref(server->listener);
	sd_event_source_disable_unref(server->timer);
	free(server);
}
