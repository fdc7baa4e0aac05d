#include "daemon/server/client.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "daemon/history/query.h"
#include "daemon/server/limits.h"
#include "daemon/server/peer.h"
#include "daemon/server/record_request.h"
#include "daemon/server/status.h"
#include "lib/base/io.h"

/* For the request to arrive, and for a short answer to be read. */
#define REQUEST_TIMEOUT_NS (10 * NS_PER_SEC)
#define REPLY_TIMEOUT_NS (60 * NS_PER_SEC)

/* While BPF programs are loaded for a request. */
#define PREPARE_POLL_NS (5 * NS_PER_MS)
#define PREPARE_TIMEOUT_NS (60 * NS_PER_SEC)
#define BEGIN_POLL_NS NS_PER_MS

/* A client that is done, and has less than this left to read, is not worth dropping. */
#define SMALL_BACKLOG (256 * KIB)

struct client {
	LIST_ENTRY(client) link;
	struct service *service;
	int fd;
	struct peer peer;
	sd_event_source *io, *timeout;
	struct chunk_reader in;
	struct buffer out;
	struct recording *recording;
	struct query *query;
	/*
	 * A request that is being prepared or, with a recording that is about to begin, what it
	 * grants. Nothing after it is read meanwhile.
	 */
	json_t *deferred;
	u64 accepted_ns;
	bool has_recorded; /* what it has yet to read still counts as a recording */
	bool input_ended;
	bool done; /* it goes once `out` is sent */
};

static void client_free(struct client *client)
{
	struct service *service = client->service;
	bool has_recorded = client->has_recorded;

	LIST_REMOVE(client, link);
	recording_free(client->recording);
	query_free(client->query);
	json_decref(client->deferred);
	sd_event_source_disable_unref(client->io);
	sd_event_source_disable_unref(client->timeout);
	chunk_reader_release(&client->in);
	buffer_release(&client->out);
	close(client->fd);
	free(client);
	/* A recording's many small blocks lie among lasting ones, where malloc keeps their pages.
	 */
	if (has_recorded)
		malloc_trim(0);
	service->client_gone(service);
}

static void update_interest(void *context)
{
	struct client *client = context;
	bool reads = !client->done && !client->input_ended && !client->deferred;

	sd_event_source_set_io_events(client->io,
				      (reads ? EPOLLIN : 0) |
					      (client->out.size || client->done ? EPOLLOUT : 0));
}

/* The rest of a recording or a query waits for as long as its client is suspended. */
static void finish_client(struct client *client)
{
	if (!client->recording && !client->query && !client->done)
		timer_set(client->timeout, now_ns() + REPLY_TIMEOUT_NS);
	query_free(TAKE_PTR(client->query));
	recording_free(TAKE_PTR(client->recording));
	client->done = true;
	update_interest(client);
}

static void send_last(struct client *client, json_t *message)
{
	message_add(&client->out, message);
	finish_client(client);
}

static json_t *refusal(const char *text)
{
	return json_pack("{s:s, s:o}", "reply", "error", "message", message_text(text));
}

static void refuse(struct client *client, const char *text)
{
	send_last(client, refusal(text));
}

/* The scarcest thing that such a recording takes. */
static enum resource resource_of(enum value_type type)
{
	if (type == VALUE_CPU)
		return RESOURCE_RECORDINGS;
	return type == VALUE_WALL ? RESOURCE_WALL_RECORDINGS : RESOURCE_MEMORY_RECORDINGS;
}

static bool holds(const struct client *client, enum resource resource)
{
	switch (resource) {
	case RESOURCE_RECORDINGS:
		return client->has_recorded;
	case RESOURCE_WALL_RECORDINGS:
	case RESOURCE_MEMORY_RECORDINGS:
		return client->recording &&
		       resource_of(recording_summary(client->recording).value_type) == resource;
	case RESOURCE_QUERIES:
		return client->query;
	default:
		return true;
	}
}

static int check_room(const struct service *service, const struct peer *peer,
		      enum resource resource, struct error *error)
{
	struct occupancy taken = {};
	const struct client *other;

	LIST_FOREACH (other, &service->clients, link) {
		if (!holds(other, resource))
			continue;
		taken.by_user += other->peer.user == peer->user;
		taken.by_ordinary_users += !other->peer.privileged;
		taken.by_all++;
	}
	return limits_check(resource, taken, peer->privileged, error);
}

static int check_recording(const struct client *client, struct recording_request *request,
			   struct error *error)
{
	request->target.viewer = peer_viewer(&client->peer);
	if (client->peer.privileged)
		return check_room(client->service, &client->peer, RESOURCE_RECORDINGS, error);
	if (limits_check_request(request, error) < 0 ||
	    check_room(client->service, &client->peer, RESOURCE_RECORDINGS, error) < 0)
		return -EPERM;
	return check_room(client->service, &client->peer, resource_of(request->value_type), error);
}

static void on_finished(void *context, enum stop_reason reason)
{
	static const char *const reasons[] = {
		[STOP_DURATION] = "duration",
		[STOP_REQUESTED] = "stopped",
		[STOP_TARGETS_GONE] = "targets_gone",
		[STOP_SHUTDOWN] = "shutdown",
	};
	struct client *client = context;
	struct recording_summary summary = recording_summary(client->recording);

	send_last(client,
		  json_pack("{s:s, s:s, s:I}", "reply", "finished", "reason", reasons[reason],
			    "untracked_processes", (json_int_t)summary.untracked_processes));
}

static void begin_recording(struct client *client)
{
	if (!recording_begin(client->recording)) {
		timer_set(client->timeout, now_ns() + BEGIN_POLL_NS);
		return;
	}
	sd_event_source_set_enabled(client->timeout, SD_EVENT_OFF);

	struct recording_summary summary = recording_summary(client->recording);

	message_add(&client->out,
		    json_pack("{s:s, s:I, s:I, s:i, s:o}", "reply", "started", "threads",
			      (json_int_t)summary.living_threads, "children_left_out",
			      (json_int_t)summary.children_left_out, "client_pid", client->peer.pid,
			      "granted", TAKE_PTR(client->deferred)));
}

static void grant_if(json_t *granted, const char *member, bool was_asked)
{
	if (was_asked)
		json_object_set_new(granted, member, json_true());
}

static void start_recording(struct client *client, json_t *message)
{
	struct snapshot_sink sink = { &client->out, update_interest, on_finished, client };
	struct recordings *recordings = client->service->recordings;
	struct recording_request request;
	struct error error;

	if (record_request_parse(message, client->peer.pid, &request, &error) == 0 &&
	    check_recording(client, &request, &error) == 0) {
		if (recording_prepare(recordings, &request))
			client->recording = recording_start(recordings, &request, &sink, &error);
		else if (now_ns() < client->accepted_ns + PREPARE_TIMEOUT_NS)
			client->deferred = json_incref(message);
		else
			error_format(
				&error,
				"thprofd's monitor process has not loaded the BPF programs in a minute; if it is stopped, continue it, or else restart thprofd");
	}
	record_request_release(&request);
	if (client->deferred) {
		timer_set(client->timeout, now_ns() + PREPARE_POLL_NS);
		return;
	}
	if (!client->recording) {
		refuse(client, error.text);
		return;
	}
	client->has_recorded = true;
	client->deferred =
		json_pack("{s:s, s:I, s:b}", "value", value_table[request.value_type].name, "rate",
			  (json_int_t)request.rate, "count", request.count.globs.count > 0);
	grant_if(client->deferred, "children", request.target.children);
	grant_if(client->deferred, "version_1", request.target.cgroup & CGROUP_V1_BIT);
	grant_if(client->deferred, "titles", request.titles);
	begin_recording(client);
}

static void on_answered(void *context, UNUSED enum stop_reason reason)
{
	finish_client(context);
}

static void start_query(struct client *client, const json_t *message)
{
	struct snapshot_sink sink = { &client->out, update_interest, on_answered, client };
	struct error error = { "thprofd keeps no history; start it with a --history-rate above 0" };
	struct service *service = client->service;

	if (service->history && check_room(service, &client->peer, RESOURCE_QUERIES, &error) == 0)
		client->query = query_start(service->history, message, peer_viewer(&client->peer),
					    &sink, &error);
	if (client->query)
		sd_event_source_set_enabled(client->timeout, SD_EVENT_OFF);
	else
		refuse(client, error.text);
}

static void handle_message(struct client *client, const struct chunk *chunk)
{
	AUTO_JSON json_t *message = message_parse(chunk);
	const char *request = message_string(message, "request");

	if (client->recording && strcmp(request, "stop") == 0)
		recording_stop(client->recording, STOP_REQUESTED);
	else if (client->recording)
		refuse(client, "a recording takes no request but \"stop\"");
	else if (client->query)
		refuse(client, "a query of the history takes no further request");
	else if (strcmp(request, "status") == 0)
		send_last(client, status_describe(client->service, peer_viewer(&client->peer)));
	else if (strcmp(request, "history") == 0 || strcmp(request, "segment") == 0)
		start_query(client, message);
	else if (strcmp(request, "record") == 0)
		start_recording(client, message);
	else
		refuse(client, "thprofd " THPROF_VERSION
			       " does not know this request; is it older than the client?");
}

static void handle_messages(struct client *client)
{
	struct chunk chunk;
	struct error error;
	int r = 0;

	while (!client->done && !client->deferred &&
	       (r = chunk_reader_next(&client->in, &chunk, &error)) > 0)
		handle_message(client, &chunk);
	if (r < 0) {
		AUTO_FREE char *text = xasprintf("thprofd cannot read the request: %s", error.text);

		refuse(client, text);
	}
}

/* Returns false if the connection is broken. */
static bool receive(struct client *client)
{
	ssize_t got = chunk_reader_fill(&client->in, client->fd);

	if (got < 0)
		return got == -EAGAIN;
	/* Half closed, as by a script that has said all: it may still be reading. */
	client->input_ended = got == 0;
	handle_messages(client);
	return !client->input_ended || client->recording || client->query || client->done;
}

/* Returns false if the connection is broken or has served its purpose. */
static bool transmit(struct client *client)
{
	ssize_t sent = client->out.size ? write(client->fd, client->out.data, client->out.size) : 0;

	if (sent < 0)
		return errno == EAGAIN || errno == EINTR;
	buffer_drop(&client->out, sent);
	if (!client->out.size)
		buffer_release(&client->out);
	if (client->query)
		query_resume(client->query);
	return client->out.size || !client->done;
}

static int on_io(UNUSED sd_event_source *source, UNUSED int fd, u32 events, void *context)
{
	struct client *client = context;

	if (events & (EPOLLHUP | EPOLLERR) || (events & EPOLLIN && !receive(client)) ||
	    !transmit(client))
		client_free(client);
	else
		update_interest(client);
	return 0;
}

static int on_timeout(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct client *client = context;

	if (client->done) {
		client_free(client);
	} else if (client->deferred) {
		AUTO_JSON json_t *message = client->recording ? NULL : TAKE_PTR(client->deferred);

		if (message)
			start_recording(client, message);
		else
			begin_recording(client);
		handle_messages(client);
		update_interest(client);
	} else {
		refuse(client, "thprofd gave up waiting for the request");
	}
	return 0;
}

/* It takes up nothing: the few bytes fit any new socket. */
static void reject(int fd, const char *text)
{
	AUTO_BUFFER struct buffer out = {};

	stream_add_header(&out);
	message_add(&out, refusal(text));
	write_all(fd, out.data, out.size);
	close(fd);
}

bool client_start(struct service *service, int fd)
{
	struct peer peer = peer_identify(fd, service->own_user, service->setup->access_group);
	struct error error = {
		"permission denied: this thprofd serves no ordinary users; " BECOME_PRIVILEGED
	};

	if (peer.user == (uid_t)-1 || (!peer.privileged && service->setup->config->group_only) ||
	    check_room(service, &peer, RESOURCE_CONNECTIONS, &error) < 0) {
		reject(fd, error.text);
		return false;
	}

	struct client *client = xcalloc(1, sizeof(*client));

	client->service = service;
	client->fd = fd;
	client->peer = peer;
	client->accepted_ns = now_ns();
	client->in.max_size = MAX_REQUEST_SIZE;
	client->io = reader_new(service->loop, fd, on_io, client);
	client->timeout = timer_new(service->loop, on_timeout, client);
	timer_set(client->timeout, now_ns() + REQUEST_TIMEOUT_NS);
	LIST_INSERT_HEAD(&service->clients, client, link);
	stream_add_header(&client->out);
	return true;
}

void clients_shut_down(struct service *service)
{
	struct client *client;

	LIST_FOREACH (client, &service->clients, link) {
		if (client->recording)
			recording_stop(client->recording, STOP_SHUTDOWN);
		else if (!client->done)
			refuse(client, "thprofd is shutting down");
	}
}

/* An ordinary user's work goes first, then that with the most unread, then the latest. */
static bool goes_before(const struct client *client, const struct client *other)
{
	if (client->peer.privileged != other->peer.privileged)
		return other->peer.privileged;
	return client->out.size > other->out.size;
}

bool clients_shed_one(struct service *service, const char *reason)
{
	struct client *client, *chosen = NULL;

	LIST_FOREACH (client, &service->clients, link)
		if ((client->recording || client->query || client->out.size > SMALL_BACKLOG) &&
		    (!chosen || goes_before(client, chosen)))
			chosen = client;
	if (chosen && chosen->done)
		client_free(chosen);
	else if (chosen)
		refuse(chosen, reason);
	return chosen;
}

void clients_free(struct service *service)
{
	for (struct client *client = LIST_FIRST(&service->clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		client_free(client);
	}
}
