#include "cli/stack/glimpse.h"

#include <string.h>

#include "cli/client/connection.h"
#include "lib/encoding/decoder.h"

/* A running thread is sampled many times in this, and a waiting one is looked at as it ends. */
#define GLIMPSE_NS (20 * NS_PER_MS)
#define GLIMPSE_RATE 1999

/* Returns 1 if the recording is complete, 0 to go on and -1 on a failure. */
static int take_chunk(struct decoder *decoder, const struct chunk *chunk)
{
	struct error error;

	if (chunk->type == CHUNK_DATA)
		return decoder_add(decoder, chunk, &error) < 0
			       ? log_error(-1, "cannot read the stacks: %s", error.text)
			       : 0;

	AUTO_JSON json_t *message = message_parse(chunk);

	if (strcmp(message_string(message, "reply"), "error") == 0)
		return log_error(-1, "%s", message_string(message, "message"));
	return strcmp(message_string(message, "reply"), "finished") == 0;
}

int glimpse_take(const struct target_options *target, const char *socket, struct profile *profile,
		 bool *has_our_ids)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	CLEANUP(decoder_freep) struct decoder *decoder = decoder_new(profile);
	AUTO_FREE char *description = target_describe(target);
	AUTO_JSON json_t *wanted = target_to_json(target);
	struct chunk chunk;
	int r = 0;

	if (!wanted || connection_open(&connection, socket, true) < 0)
		return -1;

	AUTO_JSON json_t *reply = connection_ask(
		&connection,
		json_pack("{s:s, s:O, s:o, s:i, s:I, s:b}", "request", "record", "target", wanted,
			  "description", message_text(description), "rate", GLIMPSE_RATE,
			  "duration_ns", (json_int_t)GLIMPSE_NS, "wall", true));

	if (!reply)
		return -1;
	*has_our_ids = message_number(reply, "client_pid") == (u64)getpid();
	while (r == 0)
		r = connection_await(&connection, &chunk) < 0 ? -1 : take_chunk(decoder, &chunk);
	if (r > 0 && !profile->wall)
		return log_error(-1,
				 "this thprofd cannot see waiting threads; upgrade and restart it");
	return MIN(r, 0);
}
