#include "daemon/runtimes/perf_map/perf_maps.h"

#include "daemon/runtimes/perf_map/reader.h"
#include "daemon/runtimes/perf_map/table.h"
#include "daemon/base/thread_pool.h"
#include "lib/base/io.h"

#define BUCKETS 256
#define POLL_NS (2 * NS_PER_MS)
#define KEEP_NS (60 * NS_PER_SEC)

/* Samples wait no longer than this for a map, and then go without names. */
#define TIMEOUT_NS (5 * NS_PER_SEC)

/* At the limit, a new process takes the place of one that is gone, or has been idle this long. */
#define MAX_MAPS 2048
#define EVICT_AFTER_NS NS_PER_SEC

/* Past this, the largest map loses its entries so far. */
#define MAX_BYTES (256 * MIB)

struct perf_map {
	struct job job;
	struct perf_reader reader; /* the job's, while it is under way */
	LIST_ENTRY(perf_map) link;
	struct perf_table tables[PERF_MAP_SOURCES];
	u32 settled[PERF_MAP_SOURCES]; /* of an inherited table's entries, those before the fork */
	u64 used_ns;
	u64 read_ns;  /* the tables have all that was written before */
	u64 asked_ns; /* when the read under way began, or 0 */
	bool exists, is_gone;
};

struct perf_maps {
	int channel;
	struct thread_pool *thread_pool;
	sd_event_source *timer;
	void (*read)(void *context);
	void *context;
	size_t count;
	LIST_HEAD(, perf_map) buckets[BUCKETS];
};

static struct perf_map *find_map(const struct perf_maps *maps, u32 pid, u64 start_ns)
{
	struct perf_map *map;

	LIST_FOREACH (map, &maps->buckets[pid % BUCKETS], link)
		if (map->reader.pid == pid && map->reader.start_ns == start_ns)
			return map;
	return NULL;
}

static void run_read(struct job *job)
{
	perf_reader_read(&((struct perf_map *)job)->reader);
}

static void dispose(struct job *job)
{
	struct perf_map *map = (struct perf_map *)job;

	perf_reader_release(&map->reader);
	for (int i = 0; i < PERF_MAP_SOURCES; i++)
		perf_table_release(&map->tables[i]);
	free(map);
}

static void drop_map(struct perf_maps *maps, struct perf_map *map)
{
	LIST_REMOVE(map, link);
	maps->count--;
	thread_pool_drop(maps->thread_pool, &map->job);
}

static void start_reading(struct perf_maps *maps, struct perf_map *map)
{
	map->asked_ns = map->asked_ns ?: now_ns();
	map->job.done = false;
	thread_pool_submit(maps->thread_pool, &map->job);
	timer_set_by(maps->timer, now_ns() + POLL_NS);
}

static bool is_overdue(const struct perf_map *map)
{
	return map->asked_ns && now_ns() > map->asked_ns + TIMEOUT_NS;
}

static void feed(struct perf_table *table, u32 *settled, struct perf_file *file)
{
	u64 start = file->offset - file->bytes.size;
	size_t early = MIN(file->bytes.size, file->size_at_fork - MIN(start, file->size_at_fork));

	if (file->starts_over)
		perf_table_release(table);
	if (early) {
		perf_table_feed(table, file->bytes.data, early);
		*settled = table->entries.count;
	}
	if (file->bytes.size > early)
		perf_table_feed(table, file->bytes.data + early, file->bytes.size - early);
	buffer_release(&file->bytes);
}

static void take_bytes(struct perf_maps *maps, struct perf_map *map)
{
	bool has_more = false;

	map->exists = false;
	map->is_gone = map->reader.is_gone;
	for (int i = 0; i < PERF_MAP_SOURCES; i++) {
		struct perf_file *file = &map->reader.files[i];

		has_more |= file->bytes.size == PERF_READ_SIZE;
		map->exists |= file->is_found;
		feed(&map->tables[i], &map->settled[i], file);
	}
	if (has_more) {
		start_reading(maps, map);
		return;
	}
	map->read_ns = map->asked_ns;
	map->asked_ns = 0;
}

static void keep_within_memory(const struct perf_maps *maps)
{
	struct perf_table *largest = NULL;
	struct perf_map *map;
	size_t bytes = 0, most = 0;
	u32 *settled = NULL;

	for (int i = 0; i < BUCKETS; i++) {
		LIST_FOREACH (map, &maps->buckets[i], link) {
			for (int j = 0; j < PERF_MAP_SOURCES; j++) {
				size_t size = perf_table_memory(&map->tables[j]);

				bytes += size;
				if (size <= most)
					continue;
				most = size;
				largest = &map->tables[j];
				settled = &map->settled[j];
			}
		}
	}
	if (bytes <= MAX_BYTES)
		return;

	struct buffer line = largest->line;

	largest->line = (struct buffer){};
	perf_table_release(largest);
	largest->line = line;
	*settled = 0;
}

/* An idle process keeps its names for as long as it lives, since its map may have been removed. */
static bool is_finished(const struct perf_map *map, u64 now)
{
	return now > map->used_ns + KEEP_NS && (map->is_gone || !map->exists || is_overdue(map));
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct perf_maps *maps = context;
	u64 now = now_ns();
	bool has_news = false;

	for (int i = 0; i < BUCKETS; i++) {
		for (struct perf_map *map = LIST_FIRST(&maps->buckets[i]), *next; map; map = next) {
			next = LIST_NEXT(map, link);
			if (is_finished(map, now)) {
				drop_map(maps, map);
				continue;
			}
			if (map->asked_ns && job_is_done(&map->job))
				take_bytes(maps, map);
			if (!map->asked_ns && !map->is_gone && now > map->read_ns + KEEP_NS)
				start_reading(maps, map);
			has_news |= !map->asked_ns || is_overdue(map);
			timer_set_by(maps->timer, now + (map->asked_ns ? POLL_NS : KEEP_NS));
		}
	}
	keep_within_memory(maps);
	if (has_news && maps->read)
		maps->read(maps->context);
	return 0;
}

struct perf_maps *perf_maps_new(sd_event *loop, int channel)
{
	struct perf_maps *maps = xcalloc(1, sizeof(*maps));

	maps->channel = channel;
	maps->thread_pool = thread_pool_new("thprofd-maps");
	maps->timer = timer_new(loop, on_timer, maps);
	return maps;
}

void perf_maps_free(struct perf_maps *maps)
{
	if (!maps)
		return;
	for (int i = 0; i < BUCKETS; i++) {
		for (struct perf_map *map = LIST_FIRST(&maps->buckets[i]), *next; map; map = next) {
			next = LIST_NEXT(map, link);
			drop_map(maps, map);
		}
	}
	thread_pool_free(maps->thread_pool);
	sd_event_source_disable_unref(maps->timer);
	free(maps);
}

void perf_maps_on_read(struct perf_maps *maps, void (*read)(void *context), void *context)
{
	maps->read = read;
	maps->context = context;
}

static bool make_room(struct perf_maps *maps)
{
	struct perf_map *oldest = NULL, *map;
	u64 now = now_ns();

	for (int i = 0; i < BUCKETS; i++)
		LIST_FOREACH (map, &maps->buckets[i], link)
			if (!map->asked_ns &&
			    (map->is_gone || now > map->used_ns + EVICT_AFTER_NS) &&
			    (!oldest || (COMPARE(oldest->is_gone, map->is_gone)
						 ?: COMPARE(map->used_ns, oldest->used_ns)) < 0))
				oldest = map;
	if (oldest)
		drop_map(maps, oldest);
	return oldest;
}

bool perf_maps_catch_up(struct perf_maps *maps, u32 pid, u64 start_ns, u64 time_ns)
{
	struct perf_map *map = find_map(maps, pid, start_ns);

	if (!map && maps->count == MAX_MAPS && !make_room(maps))
		return true;
	if (!map) {
		map = xcalloc(1, sizeof(*map));
		map->job = (struct job){ .run = run_read, .dispose = dispose };
		perf_reader_init(&map->reader, maps->channel, pid, start_ns);
		LIST_INSERT_HEAD(&maps->buckets[pid % BUCKETS], map, link);
		maps->count++;
	}
	map->used_ns = now_ns();
	if (is_overdue(map) || (!map->asked_ns && map->read_ns >= time_ns))
		return true;
	if (!map->asked_ns)
		start_reading(maps, map);
	return false;
}

const char *perf_maps_find(const struct perf_maps *maps, const struct runtime_part *process,
			   u64 address)
{
	const struct perf_map *map = find_map(maps, process->jit_pid, process->jit_start_ns);

	if (!map || map->asked_ns)
		return NULL;

	const char *name = perf_table_find(&map->tables[PERF_MAP_OWN], address);

	for (int i = PERF_MAP_PARENTS; i < PERF_MAP_SOURCES && !name; i++)
		name = perf_table_find_inherited(&map->tables[i], address, map->settled[i]);
	return name;
}

bool perf_maps_exist(const struct perf_maps *maps, const struct runtime_part *process)
{
	const struct perf_map *map = find_map(maps, process->jit_pid, process->jit_start_ns);

	return map && map->exists;
}
