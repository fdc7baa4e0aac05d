#include "daemon/history/store.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/history/retention.h"
#include "daemon/history/thinning/thinned_file.h"
#include "lib/base/io.h"
#include "lib/encoding/chunk.h"

/* A write waits this long at most for the store to be within its size. */
#define ROOM_TIMEOUT_NS NS_PER_SEC

/* After a failure, thinning rests for this many times as long as it took. */
#define REST_AFTER_FAILURE 20

/* Two files that shrink to no less than this part have little but what must stay. */
#define FLOOR_SHARE 0.85

/* A pusher that has not asked for this long has no room kept for it. */
#define PUSHER_TIMEOUT_NS (86400 * NS_PER_SEC)

struct store {
	const struct config *config;
	int channel;
	u64 boot;
	segment_list segments;
	u64 newest_number; /* of all segments so far */
	int fd;		   /* of the last segment, while it is being written */
	bool unsynced;
	u64 own_number, unsent_number, fetched_ns, rest_until_ns;
	bool is_at_floor;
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
	store->status.thinned_until_ns = store->status.thinned_period_ns =
		store->status.thinned_bytes = 0;
	for (size_t i = 0; i < store->segments.count; i++) {
		const struct segment *file = &store->segments.items[i];

		store->status.segments -= segment_is_thinned(file);
		store->status.thinned_bytes += segment_is_thinned(file) ? file->size : 0;
		if (!retention_needs_thinned(&store->segments, i))
			continue;
		store->status.thinned_until_ns = file->until_ns;
		store->status.thinned_period_ns =
			MAX(store->status.thinned_period_ns, file->id.period_ns);
	}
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
	store->newest_number = segments_last_number(&setup->segments);
	store->own_number = store->newest_number + 1;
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

static bool remove_file(struct store *store, size_t at)
{
	struct segment *file = &store->segments.items[at];

	if (ask(store, SEGMENT_REMOVE, &file->id) != -ENOENT)
		return false;
	store->status.bytes -= file->size;
	store->status.evicted_segments += !segment_is_thinned(file);
	store->is_at_floor &= at || !segment_is_thinned(file);
	memmove(file, file + 1, (--store->segments.count - at) * sizeof(*file));
	return true;
}

/* It has its name only once it is on the disk, whole. Only then are its sources removed. */
static int write_thinned(struct store *store, const struct segment_id *id,
			 const struct buffer *bytes)
{
	AUTO_CLOSE int draft = ask(store, SEGMENT_CREATE_DRAFT, id);
	int r = draft < 0 ? draft : write_all(draft, bytes->data, bytes->size);

	r = r ?: fdatasync(draft) < 0 ? -errno : 0;

	AUTO_CLOSE int renamed = r ?: ask(store, SEGMENT_RENAME_DRAFT, id);

	if (renamed < 0)
		ask(store, SEGMENT_REMOVE_DRAFT, id);
	return MIN(renamed, 0);
}

static int open_source(const void *store, const struct segment_id *id)
{
	return store_open(store, id);
}

static bool thin(struct store *store, const struct retention_step *step)
{
	const struct segment *sources = &store->segments.items[step->first];
	AUTO_BUFFER struct buffer bytes = {};
	struct segment made = {};
	u64 began_ns = now_ns();

	/* This is not worth the daemon's high priority. */
	setpriority(PRIO_PROCESS, 0, 0);

	int r = thinned_file_make(sources, step->count, step->size, open_source, store, &made.id,
				  &bytes)
			?: write_thinned(store, &made.id, &bytes);

	if (r < 0) {
		if (!store->rest_until_ns)
			log_warning(
				"cannot thin the history in %s: %s; its old part stays as it is",
				store->config->state_directory, strerror(-r));
		store->rest_until_ns = now_ns() + REST_AFTER_FAILURE * (now_ns() - began_ns);
		return false;
	}
	store->rest_until_ns = 0;
	if (segment_is_thinned(sources))
		store->is_at_floor = (double)bytes.size >
				     FLOOR_SHARE * (double)(sources[0].size + sources[1].size);
	made.size = bytes.size;
	store->status.bytes += made.size;
	VECTOR_PUSH(&store->segments, made);
	VECTOR_SORT(&store->segments, segment_compare);
	return true;
}

/* Takes one step towards the limits, with room for `coming` bytes; false if there is none to take.
 */
static bool take_step(struct store *store, u64 coming, bool only_urgent)
{
	struct retention retention = {
		.size = store->config->history_size,
		.age_ns = store->config->history_age_ns,
		.now_ns = clock_ns(CLOCK_REALTIME),
		.coming = coming,
		.open_number = store->fd >= 0 ? last_segment(store)->id.number : 0,
		.own_number = store->own_number,
		.unsent_number =
			now_ns() < store->fetched_ns + PUSHER_TIMEOUT_NS ? store->unsent_number : 0,
		.is_at_floor = store->is_at_floor,
		.may_thin = now_ns() >= store->rest_until_ns,
	};
	struct retention_step step = retention_next(store_segments(store), &retention);

	if (step.action == RETAIN_ALL || (only_urgent && !step.is_urgent))
		return false;
	return step.action == RETAIN_REMOVE ? remove_file(store, step.first) : thin(store, &step);
}

bool store_tidy(struct store *store)
{
	if (!take_step(store, 0, false))
		return false;
	store_segments(store);
	publish(store);
	return true;
}

void store_note_fetch(struct store *store, u64 number)
{
	store->unsent_number = number;
	store->fetched_ns = now_ns();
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
	store->newest_number = batch->segment.number;
	stream_add_header(&bytes);
	buffer_add(&bytes, batch->chunks.data, batch->chunks.size);
	return append(store, &bytes);
}

static void note_error(struct store *store, int error)
{
	if (!store->status.error)
		log_warning("the history is paused: cannot write to %s: %s; it goes on once it can",
			    store->config->state_directory, strerror(error));
	store->status.error = error;
}

/* Its later chunks would refer to the one that is missing, so the segment ends here. */
static void pause_writing(struct store *store, const struct batch *batch, int error)
{
	note_error(store, error);
	store->status.lost_mount = ask(store, SEGMENT_CHECK_MOUNT, &batch->segment) == -EXDEV;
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

static bool is_being_written(const struct store *store, const struct stat *file)
{
	struct stat held;

	return fstat(store->fd, &held) == 0 && file->st_dev == held.st_dev &&
	       file->st_ino == held.st_ino;
}

/* Whether the file that is being written is still the one under its name. */
static bool is_in_place(const struct store *store, const struct segment_id *id)
{
	char name[SEGMENT_NAME_SIZE];
	struct stat named;

	segment_name(id, name);

	AUTO_FREE char *path = xasprintf("%s/%s", store->config->state_directory, name);

	/* The monitor is woken only if this fails, as it does where the path takes capabilities. */
	if (lstat(path, &named) == 0 && is_being_written(store, &named))
		return true;

	AUTO_CLOSE int fd = store_open(store, id);

	if (fd < 0)
		return fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM;
	return fstat(fd, &named) == 0 && is_being_written(store, &named);
}

/* Returns 0, also with no directory to list, or a negative errno if the list is not known. */
static int list_segments(struct store *store, segment_list *found)
{
	AUTO_CLOSE int fd = ask(store, SEGMENT_LIST, &(struct segment_id){});
	struct segment segment;

	if (fd == -ENOENT || fd == -ENOTDIR || fd == -EACCES || fd == -EBUSY) {
		if (store->config->history_rate)
			note_error(store, -fd);
		return 0;
	}
	/* A foreign file with a number yet to come would break the order. */
	for (off_t at = 0; fd >= 0 && pread(fd, &segment, sizeof(segment), at) == sizeof(segment);
	     at += sizeof(segment))
		if (segment_last_number(&segment) <= store->newest_number)
			VECTOR_PUSH(found, segment);
	return MIN(fd, 0);
}

static u64 count_missing(const segment_list *before, const segment_list *now)
{
	u64 missing = 0;

	for (size_t i = 0, at = 0; i < before->count; i++) {
		while (at < now->count && segment_compare(&now->items[at], &before->items[i]) < 0)
			at++;
		missing +=
			at == now->count || segment_compare(&now->items[at], &before->items[i]) > 0;
	}
	return missing;
}

void store_rescan(struct store *store)
{
	segment_list found = {};

	if (list_segments(store, &found) < 0)
		return;

	u64 missing = count_missing(&store->segments, &found);
	const struct segment_id *written = store->fd < 0 ? NULL : &last_segment(store)->id;

	if (written && (!found.count || !is_in_place(store, written) ||
			memcmp(written, &found.items[found.count - 1].id, sizeof(*written)) != 0)) {
		store->status.broken_segment = written->number;
		closep(&store->fd);
	}
	if (missing)
		log_warning("something else has removed %llu of the history's files from %s",
			    missing, store->config->state_directory);
	store->status.removed_segments += missing;
	free(store->segments.items);
	store->segments = found;
	store->status.bytes = 0;
	for (size_t i = 0; i < found.count; i++)
		store->status.bytes += found.items[i].size;
	store_segments(store);
	publish(store);
}

void store_write(struct store *store, const struct batch *batch)
{
	/* inotify tells nothing of a folder above that moves, nor of one that comes back. */
	if (store->fd >= 0 ? !is_in_place(store, &last_segment(store)->id)
			   : store->status.error || !store->segments.count)
		store_rescan(store);

	u64 coming = batch->chunks.size + (store->fd < 0 ? STREAM_HEADER_SIZE : 0);

	for (u64 end_ns = now_ns() + ROOM_TIMEOUT_NS;
	     take_step(store, coming, true) && now_ns() < end_ns;)
		continue;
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
