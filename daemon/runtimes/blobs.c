#include "daemon/runtimes/blobs.h"

/* Then BPF sends anew the blobs that are still in use, and the others go with their generation. */
#define GENERATION_BYTES (16 * MIB)

struct entry {
	u64 key;
	u32 start;
	u16 size, form;
};

void blobs_init(struct blobs *blobs, u64 *blob_map)
{
	*blobs = (struct blobs){ .blob_map = blob_map };
	blobs->current.index = blobs->former.index = POOL_KEYED(struct entry, start);
}

static void release_generation(struct blob_generation *generation)
{
	pool_release(&generation->index);
	buffer_release(&generation->bytes);
}

void blobs_release(struct blobs *blobs)
{
	release_generation(&blobs->current);
	release_generation(&blobs->former);
}

static void start_generation(struct blobs *blobs)
{
	release_generation(&blobs->former);
	blobs->former = blobs->current;
	blobs->current = (struct blob_generation){ .index = POOL_KEYED(struct entry, start) };
	for (size_t i = 0; i <= BLOB_EPOCH; i++)
		blobs->blob_map[i] = 0;
}

void blobs_add(struct blobs *blobs, const struct blob_event *event, size_t size)
{
	struct blob_generation *current = &blobs->current;

	if (size != offsetof(struct blob_event, bytes) + event->size ||
	    pool_find(&current->index, &event->key) != POOL_NONE)
		return;
	if (current->bytes.size + pool_memory(&current->index) > GENERATION_BYTES)
		start_generation(blobs);
	*(struct entry *)pool_get(&current->index, &event->key) =
		(struct entry){ event->key, current->bytes.size, event->size, event->form };
	buffer_add(&current->bytes, event->bytes, event->size);
}

struct cursor blobs_find(const struct blobs *blobs, u64 key, u32 *form)
{
	const struct blob_generation *generations[] = { &blobs->current, &blobs->former };

	*form = 0;
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
		u32 id = pool_find(&generations[i]->index, &key);

		if (id == POOL_NONE)
			continue;

		const struct entry *entry = pool_at(&generations[i]->index, id);

		*form = entry->form;
		return cursor_on(entry->size ? generations[i]->bytes.data + entry->start : NULL,
				 entry->size);
	}
	return (struct cursor){ .failed = true };
}
