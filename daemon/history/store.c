#include "daemon/history/store.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "lib/base/io.h"
#include "lib/encoding/chunk.h"

/* Only a daemon that is restarted without end, or a huge --history-age, comes near it. */
#define MAX_SEGMENTS 200000

struct store {
	const struct config *config;
	int channel;
	u64 boot;
	segment_list segments;
	int fd; /* of the last segment, while it is being written */
	bool unsynced;
	struct store_status status;

	pthread_mutex_t lock;
	struct store_status published;
};

static int ask(const struct store *store, enum segment_action action, const struct segment_id *id)
{
	struct monitor_request request = { .type = REQUEST_SEGMENT, .segment = { action, *id } };
	struct monitor_reply reply;
	int fd, r = channel_ask(store->channel, &request, &reply, &fd);

	return r ?: fd < 0 ? -EMFILE : fd;
}

int store_open(const struct store *store, const struct segment_id *id)
{
	return ask(store, SEGMENT_READ, id);
}

const segment_list *store_segments(struct store *store)
{
	struct segment_id now = segment_now(store->boot);

	segments_place(&store->segments, &now);
	return &store->segments;
}

static struct segment *last_segment(const struct store *store)
{
	return &store->segments.items[store->segments.count - 1];
}

static void publish(struct store *store)
{
	store->status.segments = store->segments.count;
	store->status.from_ns = store->segments.count ? store->segments.items[0].from_ns : 0;
	store->status.until_ns = store->segments.count ? last_segment(store)->until_ns : 0;
	pthread_mutex_lock(&store->lock);
	store->published = store->status;
	pthread_mutex_unlock(&store->lock);
}

struct store_status store_status(struct store *store)
{
	pthread_mutex_lock(&store->lock);

	struct store_status status = store->published;

	pthread_mutex_unlock(&store->lock);
	return status;
}

struct store *store_new(const struct worker_setup *setup)
{
	struct store *store = xcalloc(1, sizeof(*store));

	store->config = setup->config;
	store->channel = setup->channels[CHANNEL_HISTORY];
	store->boot = setup->boot;
	store->fd = -1;
	pthread_mutex_init(&store->lock, NULL);
	for (size_t i = 0; i < setup->segments.count; i++) {
		VECTOR_PUSH(&store->segments, setup->segments.items[i]);
		store->status.bytes += setup->segments.items[i].size;
	}
	store_segments(store);
	publish(store);
	return store;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	closep(&store->fd);
	free(store->segments.items);
	free(store);
}

/* Makes room for `coming` bytes. The segment that is being written stays. */
static void evict(struct store *store, u64 coming)
{
	segment_list *segments = &store->segments;
	u64 now = clock_ns(CLOCK_REALTIME);
	size_t gone = 0;

	store_segments(store);
	for (; gone + (store->fd >= 0) < segments->count; gone++) {
		const struct segment *oldest = &segments->items[gone];

		if (store->status.bytes + coming <= store->config->history_size &&
		    oldest->until_ns + store->config->history_age_ns > now &&
		    segments->count - gone < MAX_SEGMENTS)
			break;
		if (ask(store, SEGMENT_REMOVE, &oldest->id) != -ENOENT)
			break;
		store->status.bytes -= oldest->size;
	}
	if (!gone)
		return;
	segments->count -= gone;
	memmove(segments->items, segments->items + gone, segments->count * sizeof(struct segment));
	store->status.evicted_segments += gone;
}

static int append(struct store *store, const struct buffer *bytes)
{
	int r = write_all(store->fd, bytes->data, bytes->size);

	if (r < 0)
		return r;
	last_segment(store)->size += bytes->size;
	store->status.bytes += bytes->size;
	store->unsynced = true;
	return 0;
}

static int write_chunks(struct store *store, const struct batch *batch)
{
	AUTO_BUFFER struct buffer bytes = {};

	if (store->fd >= 0 && last_segment(store)->id.number == batch->segment.number)
		return append(store, &batch->chunks);
	closep(&store->fd);
	store->fd = ask(store, SEGMENT_CREATE, &batch->segment);
	if (store->fd < 0)
		return store->fd;
	VECTOR_PUSH(&store->segments, (struct segment){ .id = batch->segment });
	stream_add_header(&bytes);
	buffer_add(&bytes, batch->chunks.data, batch->chunks.size);
	return append(store, &bytes);
}

/* Its later chunks would refer to the one that is missing, so the segment ends here. */
static void pause_writing(struct store *store, const struct batch *batch, int error)
{
	if (!store->status.error)
		log_warning("the history is paused: cannot write to %s: %s; it goes on once it can",
			    store->config->state_directory, strerror(error));
	store->status.error = error;
	store->status.broken_segment = batch->segment.number;
	if (store->fd >= 0 && !last_segment(store)->size) {
		ask(store, SEGMENT_REMOVE, &batch->segment);
		store->segments.count--;
	} else if (store->fd >= 0 && ftruncate(store->fd, (off_t)last_segment(store)->size) < 0) {
		log_warning("the history's last segment stays torn: %s", strerror(errno));
	}
	closep(&store->fd);
}

static int write_and_sync(struct store *store, const struct batch *batch)
{
	int r = batch->chunks.size ? write_chunks(store, batch) : 0;

	if (r < 0 || store->fd < 0 || !store->unsynced || !(batch->sync || batch->ends_segment))
		return r;
	store->unsynced = false;
	return fdatasync(store->fd) < 0 ? -errno : 0;
}

void store_write(struct store *store, const struct batch *batch)
{
	evict(store, batch->chunks.size + (store->fd < 0 ? STREAM_HEADER_SIZE : 0));
	if (batch->segment.number != store->status.broken_segment) {
		int r = write_and_sync(store, batch);

		if (r < 0) {
			pause_writing(store, batch, -r);
		} else if (store->status.error && batch->chunks.size) {
			log_info("the history goes on; %llu samples have not been written",
				 store->status.unwritten_samples);
			store->status.error = 0;
		}
	}
	if (batch->segment.number == store->status.broken_segment)
		store->status.unwritten_samples += batch->samples;
	if (batch->ends_segment)
		closep(&store->fd);
	store_segments(store);
	publish(store);
}
