#include "daemon/modules/arenas.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/ipc/channel.h"

#define CELL_SIZE sizeof(union unwind_cell)
#define ARENA_CELLS (2 * MIB / CELL_SIZE)

struct extent {
	u32 first, cells;
};

struct arena {
	union unwind_cell *memory;  /* NULL while the monitor is making or ending it */
	u32 cells;		    /* 0 if the number is free */
	VECTOR(struct extent) used; /* in order */
};

struct arenas {
	pthread_mutex_t lock;
	size_t total_cells;
	struct arena all[MAX_ARENAS];
};

struct arenas *arenas_new(void)
{
	struct arenas *arenas = xcalloc(1, sizeof(*arenas));

	pthread_mutex_init(&arenas->lock, NULL);
	return arenas;
}

void arenas_free(struct arenas *arenas)
{
	if (!arenas)
		return;
	for (struct arena *arena = arenas->all; arena < arenas->all + MAX_ARENAS; arena++) {
		if (arena->memory)
			munmap(arena->memory, arena->cells * CELL_SIZE);
		free(arena->used.items);
	}
	free(arenas);
}

/* Takes the first gap that is large enough. */
static bool take_cells(struct arena *arena, u32 cells, u32 *first)
{
	size_t at = 0;

	for (*first = 0; at < arena->used.count && arena->used.items[at].first - *first < cells;
	     at++)
		*first = arena->used.items[at].first + arena->used.items[at].cells;
	if (!arena->memory || arena->cells - *first < cells)
		return false;
	VECTOR_PUSH(&arena->used, (struct extent){});
	memmove(arena->used.items + at + 1, arena->used.items + at,
		(arena->used.count - 1 - at) * sizeof(struct extent));
	arena->used.items[at] = (struct extent){ *first, cells };
	return true;
}

/* Has the monitor make or end an arena, and lets go of the lock meanwhile. */
static void *ask_monitor(struct arenas *arenas, int channel, u32 number, u32 cells)
{
	struct monitor_request request = { .type = REQUEST_ARENA, .arena = { number, cells } };
	struct monitor_reply reply;
	AUTO_CLOSE int map = -1;
	void *memory = MAP_FAILED;

	pthread_mutex_unlock(&arenas->lock);
	if (channel_ask(channel, &request, &reply, &map) == 0)
		memory = mmap(NULL, cells * CELL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	pthread_mutex_lock(&arenas->lock);
	return memory == MAP_FAILED ? NULL : memory;
}

static void set_size(struct arenas *arenas, struct arena *arena, u32 cells)
{
	arenas->total_cells += (size_t)cells - arena->cells;
	arena->cells = cells;
}

static struct arena *add_arena(struct arenas *arenas, int channel, u32 cells)
{
	struct arena *arena = arenas->all;

	while (arena < arenas->all + MAX_ARENAS && arena->cells)
		arena++;
	if (arena == arenas->all + MAX_ARENAS || arenas->total_cells + cells > MAX_ARENA_CELLS)
		return NULL;
	set_size(arenas, arena, cells);
	arena->memory = ask_monitor(arenas, channel, arena - arenas->all, cells);
	if (arena->memory)
		return arena;
	set_size(arenas, arena, 0);
	return NULL;
}

static struct arena *place(struct arenas *arenas, int channel, u32 cells, u32 *first)
{
	struct arena *arena;

	for (arena = arenas->all; arena < arenas->all + MAX_ARENAS; arena++)
		if (take_cells(arena, cells, first))
			return arena;
	arena = add_arena(arenas, channel, MAX(cells, ARENA_CELLS));
	return arena && take_cells(arena, cells, first) ? arena : NULL;
}

int arenas_store(struct arenas *arenas, int channel, const struct table_builder *builder,
		 struct stored_table *stored)
{
	u32 cells = table_builder_cells(builder), first;

	*stored = (struct stored_table){};
	if (!cells)
		return 0;
	pthread_mutex_lock(&arenas->lock);

	struct arena *arena = place(arenas, channel, cells, &first);

	pthread_mutex_unlock(&arenas->lock);
	if (!arena)
		return -ENOMEM;
	stored->table = table_builder_write(builder, arena->memory, first);
	stored->table.arena = arena - arenas->all;
	stored->arena = arena->memory;
	stored->cells = cells;
	return 0;
}

void arenas_remove(struct arenas *arenas, const struct stored_table *stored)
{
	struct arena *arena = &arenas->all[stored->table.arena];
	size_t kept = 0;

	if (!stored->cells)
		return;
	pthread_mutex_lock(&arenas->lock);
	for (size_t i = 0; i < arena->used.count; i++)
		if (arena->used.items[i].first != stored->table.index)
			arena->used.items[kept++] = arena->used.items[i];
	arena->used.count = kept;
	pthread_mutex_unlock(&arenas->lock);
}

void arenas_trim(struct arenas *arenas, int channel)
{
	pthread_mutex_lock(&arenas->lock);
	for (struct arena *arena = arenas->all; arena < arenas->all + MAX_ARENAS; arena++) {
		if (!arena->memory || arena->used.count)
			continue;
		munmap(TAKE_PTR(arena->memory), arena->cells * CELL_SIZE);
		ask_monitor(arenas, channel, arena - arenas->all, 0);
		set_size(arenas, arena, 0);
	}
	pthread_mutex_unlock(&arenas->lock);
}

size_t arenas_bytes(struct arenas *arenas)
{
	pthread_mutex_lock(&arenas->lock);

	size_t cells = arenas->total_cells;

	pthread_mutex_unlock(&arenas->lock);
	return cells * CELL_SIZE;
}
