#include "daemon/runtimes/perf_map/perf_maps.h"

#include "daemon/runtimes/perf_map/reader.h"
#include "daemon/runtimes/perf_map/table.h"
#include "daemon/worker/errands.h"
#include "lib/base/io.h"

#define BUCKETS 256
#define POLL_NS (2 * NS_PER_MS)
#define KEEP_NS (60 * NS_PER_SEC)

/* Samples wait no longer than this for a map, and then go without names. */
#define PATIENCE_NS (5 * NS_PER_SEC)

/* Further processes go without names. Past the bytes, the largest map loses its entries so far. */
#define MAX_MAPS 512
#define MAX_BYTES (256 * MIB)

struct perf_map {
	struct errand errand;
	struct perf_reader reader; /* the errand's, while it is under way */
	LIST_ENTRY(perf_map) link;
	struct perf_table table;
	u64 used_ns;
	u64 read_ns;  /* the table has all that was written before */
	u64 asked_ns; /* when the read under way began, or 0 */
	bool exists;
};

struct perf_maps {
	int channel;
	struct errands *errands;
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

static void run_read(struct errand *errand)
{
	perf_reader_read(&((struct perf_map *)errand)->reader);
}

static void dispose(struct errand *errand)
{
	struct perf_map *map = (struct perf_map *)errand;

	perf_reader_release(&map->reader);
	perf_table_release(&map->table);
	free(map);
}

static void drop_map(struct perf_maps *maps, struct perf_map *map)
{
	LIST_REMOVE(map, link);
	maps->count--;
	errands_drop(maps->errands, &map->errand);
}

static void start_reading(struct perf_maps *maps, struct perf_map *map)
{
	map->asked_ns = map->asked_ns ?: now_ns();
	map->errand.done = false;
	errands_submit(maps->errands, &map->errand);
	timer_set_by(maps->timer, now_ns() + POLL_NS);
}

static bool is_overdue(const struct perf_map *map)
{
	return map->asked_ns && now_ns() > map->asked_ns + PATIENCE_NS;
}

static void take_bytes(struct perf_maps *maps, struct perf_map *map)
{
	struct perf_reader *reader = &map->reader;
	bool has_more = reader->bytes.size == PERF_READ_SIZE;

	if (reader->starts_over)
		perf_table_release(&map->table);
	perf_table_feed(&map->table, reader->bytes.data, reader->bytes.size);
	buffer_release(&reader->bytes);
	map->exists = reader->fd >= 0;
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
	size_t bytes = 0;

	for (int i = 0; i < BUCKETS; i++) {
		LIST_FOREACH (map, &maps->buckets[i], link) {
			bytes += perf_table_memory(&map->table);
			if (!largest || perf_table_memory(&map->table) > perf_table_memory(largest))
				largest = &map->table;
		}
	}
	if (bytes <= MAX_BYTES)
		return;

	struct buffer line = largest->line;

	largest->line = (struct buffer){};
	perf_table_release(largest);
	largest->line = line;
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct perf_maps *maps = context;
	u64 now = now_ns();
	bool has_news = false;

	for (int i = 0; i < BUCKETS; i++) {
		for (struct perf_map *map = LIST_FIRST(&maps->buckets[i]), *next; map; map = next) {
			next = LIST_NEXT(map, link);
			if (now > map->used_ns + KEEP_NS) {
				drop_map(maps, map);
				continue;
			}
			if (map->asked_ns && errand_is_done(&map->errand))
				take_bytes(maps, map);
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
	maps->errands = errands_new("thprofd-maps");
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
	errands_free(maps->errands);
	sd_event_source_disable_unref(maps->timer);
	free(maps);
}

void perf_maps_on_read(struct perf_maps *maps, void (*read)(void *context), void *context)
{
	maps->read = read;
	maps->context = context;
}

bool perf_maps_catch_up(struct perf_maps *maps, u32 pid, u64 start_ns, u64 time_ns)
{
	struct perf_map *map = find_map(maps, pid, start_ns);

	if (!map && maps->count == MAX_MAPS)
		return true;
	if (!map) {
		map = xcalloc(1, sizeof(*map));
		map->errand = (struct errand){ .run = run_read, .dispose = dispose };
		map->reader = (struct perf_reader){
			.channel = maps->channel, .pid = pid, .start_ns = start_ns, .fd = -1
		};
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

	return map && !map->asked_ns ? perf_table_find(&map->table, address) : NULL;
}

bool perf_maps_exist(const struct perf_maps *maps, const struct runtime_part *process)
{
	const struct perf_map *map = find_map(maps, process->jit_pid, process->jit_start_ns);

	return map && map->exists;
}
