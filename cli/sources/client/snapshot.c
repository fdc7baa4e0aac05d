#include "cli/sources/client/snapshot.h"

#include <string.h>

#include "cli/sources/client/connection.h"
#include "lib/encoding/decoder.h"

/* A running thread is sampled many times in this, and a waiting one is looked at as it ends. */
#define SNAPSHOT_NS (20 * NS_PER_MS)
#define SNAPSHOT_RATE 1999

/* Samples have script frames once the daemon has read the interpreter. */
#define LONGER_SNAPSHOT_NS (500 * NS_PER_MS)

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

static int record(const struct target_options *target, const char *socket, bool titles,
		  u64 duration_ns, struct profile *profile, bool *has_our_ids)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	CLEANUP(decoder_freep) struct decoder *decoder = decoder_new(profile);
	AUTO_FREE char *description = target_describe(target);
	AUTO_JSON json_t *wanted = target_to_json(target);
	struct chunk chunk;
	int r = 0;

	if (!wanted || connection_open(&connection, socket, true) < 0)
		return -1;

	AUTO_JSON json_t *request = json_pack(
		"{s:s, s:O, s:o, s:i, s:I, s:b, s:b, s:b}", "request", "record", "target", wanted,
		"description", message_text(description), "rate", SNAPSHOT_RATE, "duration_ns",
		(json_int_t)duration_ns, "wall", true, "holders", true, "titles", titles);
	AUTO_JSON json_t *reply = connection_ask(&connection, json_incref(request));

	if (!reply || target_check_granted(request, reply) < 0)
		return -1;
	*has_our_ids = message_number(reply, "client_pid") == (u64)getpid();
	while (r == 0)
		r = connection_await(&connection, &chunk) < 0 ? -1 : take_chunk(decoder, &chunk);
	if (r > 0 && !profile_is_wall(profile))
		return log_error(-1,
				 "this thprofd cannot see waiting threads; upgrade and restart it");
	return MIN(r, 0);
}

#define HAS_OWN_THREADS (MODULE_JVM | MODULE_OWN_THREADS)

/* A JVM and Node.js have threads of their own, so there it is unnamed generated code that tells. */
static bool lacks_script_frames(const struct profile *profile)
{
	enum {
		INTERPRETER = 1,
		SCRIPT = 2
	};
	AUTO_FREE u8 *marks = xcalloc(profile->stacks.count, 1);
	u32 all_flags = 0;

	for (u32 id = 1; id < profile->modules.count; id++)
		all_flags |= profile_module(profile, id)->flags;
	for (u32 id = 1; id < profile->stacks.count; id++) {
		const struct profile_function *function =
			profile_function(profile, stack_function(profile, id));
		u32 flags = profile_module(profile, function->module)->flags;

		marks[id] = marks[profile_stack(profile, id)->parent];
		if (kind_is_script(function->kind))
			marks[id] |= SCRIPT;
		else if ((flags & MODULE_INTERPRETER && !(flags & HAS_OWN_THREADS)) ||
			 (flags & MODULE_NO_PERF_MAP && all_flags & HAS_OWN_THREADS))
			marks[id] |= INTERPRETER;
	}
	for (size_t i = 0; i < profile->samples.count; i++)
		if (marks[profile->samples.items[i].stack] == INTERPRETER)
			return true;
	return false;
}

struct profile *snapshot_take(const struct target_options *target, const char *socket, bool titles,
			      bool *has_our_ids)
{
	CLEANUP(profile_freep) struct profile *first = profile_new(), *second = profile_new();

	if (record(target, socket, titles, SNAPSHOT_NS, first, has_our_ids) < 0)
		return NULL;
	if (!lacks_script_frames(first))
		return TAKE_PTR(first);
	return record(target, socket, titles, LONGER_SNAPSHOT_NS, second, has_our_ids) < 0
		       ? NULL
		       : TAKE_PTR(second);
}
