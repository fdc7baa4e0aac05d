#include "daemon/history/segment_fetch.h"

#include <errno.h>
#include <string.h>

#include "daemon/base/access.h"

/* Well above what the daemon writes into one. */
#define MAX_FILE_SIZE (64 * MIB)

int segment_fetch_parse(struct segment_fetch *fetch, const json_t *request, u32 viewer,
			struct error *error)
{
	const char *name = message_string(request, "segment");

	*fetch = (struct segment_fetch){
		.offset = message_number(request, "offset"),
		.since_ns = message_number(request, "since_ns"),
	};
	if (viewer)
		return error_set(
			error, -EPERM,
			"permission denied: the history's files hold every user's samples; " BECOME_PRIVILEGED);
	if (name[0] && !segment_parse_name(name, &fetch->read))
		return error_set(error, -EINVAL, "\"%.100s\" is no name of a file of the history",
				 name);
	return 0;
}

static bool is_same(const struct segment_id *a, const struct segment_id *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* Numbers cannot tell: they begin anew in a store that was emptied. */
static bool began_later(const struct segment_id *id, const struct segment_id *than, u64 boot)
{
	if (id->boot == than->boot)
		return id->uptime_ns > than->uptime_ns;
	return id->boot == boot || (than->boot != boot && id->start_ns > than->start_ns);
}

/* The index of the first segment with something that the client lacks, or their count. */
static size_t choose(const struct segment_fetch *fetch, const segment_list *segments, u64 boot,
		     bool *is_gone)
{
	size_t at = 0;

	if (!fetch->read.number) {
		while (at + 1 < segments->count &&
		       segments->items[at + 1].from_ns <= fetch->since_ns)
			at++;
		return at;
	}
	for (size_t i = segments->count; i--;)
		if (is_same(&segments->items[i].id, &fetch->read))
			return i + (fetch->offset >= segments->items[i].size);
	*is_gone = true;
	if (segments->count && segments->items[0].id.number > fetch->read.number)
		return 0;
	while (at < segments->count && !began_later(&segments->items[at].id, &fetch->read, boot))
		at++;
	return at;
}

/* Only whole chunks of data go on, so a damaged file cannot break the answer or speak in it. */
static int copy_chunks(int fd, struct buffer *out, struct error *error)
{
	CLEANUP(chunk_reader_release) struct chunk_reader reader = {};
	struct chunk chunk;
	ssize_t got;
	int r;

	while ((got = chunk_reader_fill(&reader, fd)) > 0) {
		while ((r = chunk_reader_next(&reader, &chunk, error)) > 0) {
			if (reader.offset > MAX_FILE_SIZE)
				return error_set(error, -EFBIG, "it is over the limit of %llu MiB",
						 MAX_FILE_SIZE / MIB);
			if (chunk.type == CHUNK_MESSAGE)
				return error_set(error, -EBADMSG, "it holds a message");
			buffer_add(out, chunk.framed, chunk.framed_size);
		}
		if (r < 0)
			return r;
	}
	if (got < 0)
		return error_set(error, (int)got, "%s", strerror((int)-got));
	if (reader.input.size || !reader.offset)
		return error_set(error, -EBADMSG, "it is torn at byte %llu", reader.offset);
	return 0;
}

static bool may_pass(int error)
{
	return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -EPIPE;
}

static void add_segment(struct store *store, const struct segment *segment, json_t *reply,
			struct buffer *out)
{
	AUTO_CLOSE int fd = store_open(store, &segment->id);
	char name[SEGMENT_NAME_SIZE];
	struct error error;

	segment_name(&segment->id, name);
	if (may_pass(fd)) {
		error_format(&error, "thprofd cannot open %s: %s", name, strerror(-fd));
		json_decref(reply);
		message_add(out, json_pack("{s:s, s:s}", "reply", "error", "message", error.text));
		return;
	}
	json_object_set_new(reply, "segment", json_string(name));
	json_object_set_new(reply, "size", json_integer((json_int_t)segment->size));
	json_object_set_new(reply, "shift_ns", json_integer((json_int_t)segment->shift_ns));
	message_add(out, reply);

	int r = fd < 0 ? error_set(&error, fd, "%s", strerror(-fd)) : copy_chunks(fd, out, &error);

	message_add(out, json_pack("{s:s, s:o*}", "reply", "finished", "damage",
				   r < 0 ? message_text(error.text) : NULL));
}

static void segment_list_release(segment_list *segments)
{
	free(segments->items);
}

void segment_fetch_answer(const struct segment_fetch *fetch, const struct history *history,
			  struct buffer *out)
{
	struct store *store = history->store;
	const segment_list *files = store_segments(store);
	CLEANUP(segment_list_release) segment_list whole = {};
	const segment_list *segments = &whole;

	for (size_t i = 0; i < files->count; i++)
		if (!segment_is_thinned(&files->items[i]))
			VECTOR_PUSH(&whole, files->items[i]);

	bool is_gone = false;
	size_t at = choose(fetch, segments, history->setup->boot, &is_gone);
	json_t *reply = json_pack("{s:s, s:b, s:b}", "reply", "segment", "gone", is_gone, "last",
				  at + 1 >= segments->count);

	if (at < segments->count) {
		store_note_fetch(store, segments->items[at].id.number);
		add_segment(store, &segments->items[at], reply, out);
		return;
	}
	message_add(out, reply);
	message_add(out, json_pack("{s:s}", "reply", "finished"));
}
