#include "cli/top/feed.h"

#include <string.h>

#include "lib/base/io.h"

#define RETRY_NS NS_PER_SEC

static json_t *new_request(const struct record_options *options)
{
	json_t *request = record_request(options);

	json_object_set_new(request, "watched", json_true());
	return request;
}

int feed_start(struct feed *feed, const struct record_options *options)
{
	AUTO_JSON json_t *request = new_request(options);
	char **command = options->target.command;

	feed->options = options;
	if (!request || connection_open(&feed->connection, options->socket, true) < 0)
		return -1;

	AUTO_JSON json_t *reply = connection_ask(&feed->connection, json_incref(request));

	if (!reply || target_check_granted(request, reply) < 0 ||
	    (command && (child_hold(&feed->child, command) < 0 || child_start(&feed->child) < 0)))
		return -1;
	if (options->target.ids.count && message_number(reply, "client_pid") != (u64)getpid())
		log_info("thprofd is in another PID namespace, and takes ids as they are there");
	feed->state = FEED_RUNNING;
	feed->received_ns = now_ns();
	return 0;
}

static void end(struct feed *feed, bool failed)
{
	/* A private daemon is waited for last, when nothing that it writes can hold it up. */
	if (feed->connection.private_daemon)
		closep(&feed->connection.fd);
	else
		connection_close(&feed->connection);
	feed->state = FEED_ENDED;
	feed->failed = failed;
}

/* A new daemon would not know a command's descendants, nor how much of a duration is left. */
static void lose_daemon(struct feed *feed, const char *how)
{
	bool waits = feed->reconnects && !feed->connection.private_daemon && !feed->stop_sent &&
		     !feed->options->target.command && !feed->options->duration_ns;

	log_info("thprofd %s; %s", how,
		 waits ? "waiting for it to come back" : "sampling has ended");
	end(feed, !waits);
	feed->state = waits ? FEED_BROKEN : FEED_ENDED;
	feed->tried_ns = now_ns();
}

/* The answer is taken like any other message, so a daemon that hangs holds up no key. */
static void try_again(struct feed *feed)
{
	feed->tried_ns = now_ns();
	if (!connection_try(&feed->connection, feed->options->socket))
		return;

	json_t *request = new_request(feed->options);

	if (!request) {
		end(feed, true);
		return;
	}
	connection_send(&feed->connection, request);
	live_buffer_resume(&feed->live);
	feed->state = FEED_RUNNING;
	feed->received_ns = now_ns();
}

static void finish(struct feed *feed, const json_t *message)
{
	const char *reason = message_string(message, "reason");

	if (message_number(message, "untracked_processes"))
		log_warning("%llu processes were not followed, since too many ran at once",
			    message_number(message, "untracked_processes"));
	if (strcmp(reason, "targets_gone") == 0)
		log_info("the target has exited");
	if (strcmp(reason, "shutdown") == 0)
		lose_daemon(feed, "was stopped");
	else
		end(feed, false);
}

static void take_chunk(struct feed *feed, const struct chunk *chunk)
{
	struct error error;

	if (chunk->type == CHUNK_DATA) {
		if (live_buffer_add(&feed->live, chunk, &error) < 0)
			end(feed, log_error(true, "cannot read thprofd's samples: %s", error.text));
		return;
	}

	AUTO_JSON json_t *message = message_parse(chunk);
	const char *reply = message_string(message, "reply");

	if (strcmp(reply, "error") == 0)
		end(feed, log_error(true, "%s", message_string(message, "message")));
	else if (strcmp(reply, "warning") == 0)
		log_warning("%s", message_string(message, "message"));
	else if (strcmp(reply, "started") == 0)
		log_info("thprofd is back");
	else if (strcmp(reply, "finished") == 0)
		finish(feed, message);
}

static void take_chunks(struct feed *feed)
{
	struct chunk chunk;
	int r = 0;

	while (feed->state == FEED_RUNNING &&
	       (r = connection_next(&feed->connection, &chunk)) > 0) {
		feed->received_ns = now_ns();
		take_chunk(feed, &chunk);
	}
	if (r < 0)
		end(feed, true);
}

static void take_signal(struct feed *feed)
{
	pid_t command = feed->child.pid;

	if (!child_handle_signal(&feed->child))
		return;
	if (command && !feed->child.pid && feed->reconnects)
		log_info("%s has exited with status %d", feed->child.name, feed->child.status);
	if (feed->state == FEED_RUNNING && !feed->stop_sent)
		connection_send(&feed->connection, json_pack("{s:s}", "request", "stop"));
	feed->stop_sent = true;
}

void feed_sources(const struct feed *feed, struct pollfd *sources)
{
	sources[0] = (struct pollfd){ .fd = feed->connection.fd, .events = POLLIN };
	sources[1] = (struct pollfd){ .fd = feed->child.signals, .events = POLLIN };
}

void feed_work(struct feed *feed, const struct pollfd *sources)
{
	if (sources[1].revents)
		take_signal(feed);
	if (feed->state == FEED_BROKEN && now_ns() - feed->tried_ns >= RETRY_NS) {
		try_again(feed);
		return;
	}

	bool gone = sources[0].revents && !connection_fill(&feed->connection);

	take_chunks(feed);
	if (gone && feed->state == FEED_RUNNING)
		lose_daemon(feed, "went away");
}

void feed_abandon(struct feed *feed)
{
	/* A signal that ended this program has reached the command too. */
	if (feed->child.pid && !feed->child.interrupts)
		kill(feed->child.pid, SIGTERM);
	feed->reconnects = false;
	end(feed, feed->failed);
}

void feed_release(struct feed *feed)
{
	connection_close(&feed->connection);
	child_release(&feed->child);
	live_buffer_release(&feed->live);
}
