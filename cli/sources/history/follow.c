#include "cli/sources/history/follow.h"

#include <errno.h>
#include <string.h>

#include "cli/sources/client/connection.h"

static int take_end(const struct chunk *chunk, struct history_file *file)
{
	AUTO_JSON json_t *message = message_parse(chunk);
	const char *reply = message_string(message, "reply");

	if (strcmp(reply, "error") == 0)
		return log_error(-EIO, "%s", message_string(message, "message"));
	error_format(&file->damage, "%s", message_string(message, "damage"));
	return strcmp(reply, "finished") == 0;
}

int history_follow(const char *socket, const char *name, u64 offset, u64 since_ns,
		   struct history_file *file)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	struct chunk chunk;
	int r = connection_open(&connection, socket, false);

	if (r < 0)
		return r;

	AUTO_JSON json_t *reply = connection_ask(
		&connection, json_pack("{s:s, s:o, s:I, s:I}", "request", "segment", "segment",
				       message_text(name), "offset", (json_int_t)offset, "since_ns",
				       (json_int_t)since_ns));

	if (!reply)
		return -EIO;
	snprintf(file->name, sizeof(file->name), "%s", message_string(reply, "segment"));
	file->size = message_number(reply, "size");
	file->shift_ns = json_integer_value(json_object_get(reply, "shift_ns"));
	file->is_last = json_is_true(json_object_get(reply, "last"));
	file->previous_is_gone = json_is_true(json_object_get(reply, "gone"));
	stream_add_header(&file->chunks.input);
	while ((r = connection_await(&connection, &chunk)) > 0) {
		if (chunk.type != CHUNK_MESSAGE)
			buffer_add(&file->chunks.input, chunk.framed, chunk.framed_size);
		else if ((r = take_end(&chunk, file)))
			break;
	}
	return MIN(r, 0);
}

void history_file_release(struct history_file *file)
{
	chunk_reader_release(&file->chunks);
}
