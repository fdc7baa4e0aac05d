#include "daemon/pipeline/copies.h"

#include <string.h>

void copies_release(struct copies *copies)
{
	for (size_t i = 0; i < copies->sources.count; i++) {
		stack_copy_free(copies->sources.items[i].copy);
		free(copies->sources.items[i].last_mappings.items);
	}
	free(copies->sources.items);
	*copies = (struct copies){};
}

/* A source's unfinished copy is dropped when its next begins: the ring had no room for its end. */
static struct copy_assembly *assembly_for(struct copies *copies, const struct copy_id *id)
{
	while (copies->sources.count <= id->source)
		VECTOR_PUSH(&copies->sources, (struct copy_assembly){});

	struct copy_assembly *assembly = &copies->sources.items[id->source];

	if (!assembly->copy || assembly->serial != id->serial) {
		stack_copy_free(assembly->copy);
		assembly->serial = id->serial;
		assembly->copy = xcalloc(1, sizeof(*assembly->copy));
	}
	return assembly;
}

void copies_add_mapping(struct copies *copies, const struct copy_mapping_event *event)
{
	VECTOR_PUSH(&assembly_for(copies, &event->copy)->copy->mappings, event->mapping);
}

void copies_add_page(struct copies *copies, const struct copy_page_event *event)
{
	struct copied_page *page = xreallocarray(NULL, 1, sizeof(*page));

	page->address = event->address;
	memcpy(page->bytes, event->bytes, sizeof(page->bytes));
	VECTOR_PUSH(&assembly_for(copies, &event->copy)->copy->pages, page);
}

struct stack_copy *copies_finish(struct copies *copies, const struct copy_sample_event *event)
{
	struct copy_assembly *assembly = assembly_for(copies, &event->copy);

	if (!event->same_mappings)
		assembly->last_mappings.count = 0;
	for (size_t i = 0; !event->same_mappings && i < assembly->copy->mappings.count; i++)
		VECTOR_PUSH(&assembly->last_mappings, assembly->copy->mappings.items[i]);
	for (size_t i = 0; event->same_mappings && i < assembly->last_mappings.count; i++)
		VECTOR_PUSH(&assembly->copy->mappings, assembly->last_mappings.items[i]);
	assembly->copy->state = event->state;
	return TAKE_PTR(assembly->copy);
}
