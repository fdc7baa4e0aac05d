/* The part of the page's data that grows with the recording. Like values stand together, to deflate
 * well. */
#include "cli/formats/html/contents.h"
#include "lib/base/buffer.h"

enum node_column {
	NODE_PARENT,
	NODE_FRAME,
	NODE_OWNER,
	NODE_COLUMNS
};

enum sample_column {
	SAMPLE_TIME, /* microseconds since the lane's previous one */
	SAMPLE_NODE,
	SAMPLE_NS,
	SAMPLE_COUNT,
	SAMPLE_ACTIVITY, /* the state, and above it the reason */
	SAMPLE_WAKER,
	SAMPLE_TITLE,
	SAMPLE_COLUMNS,
};

void flush_columns(FILE *out, struct buffer *columns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (columns[i].size)
			fwrite(columns[i].data, 1, columns[i].size, out);
		buffer_release(&columns[i]);
	}
}

static void put_nodes(FILE *out, const struct paths *paths)
{
	struct buffer columns[NODE_COLUMNS] = {};

	for (u32 id = 0; id < paths->nodes.count; id++) {
		const struct path_node *node = pool_at(&paths->nodes, id);

		buffer_add_varint(&columns[NODE_PARENT], id - node->parent);
		buffer_add_varint(&columns[NODE_FRAME], node->frame);
		buffer_add_varint(&columns[NODE_OWNER], id - node->owner);
	}
	flush_columns(out, columns, NODE_COLUMNS);
}

static void add_lane(struct buffer *columns, struct contents *contents, const struct lane *lane)
{
	const struct view *view = contents->view;
	u64 start_ns = contents->lanes.start_ns, previous_us = 0;

	for (u32 i = 0; i < lane->count; i++) {
		const struct profile_sample *sample =
			&view->profile->samples.items[lane->samples[i]];
		u64 time_us = (MAX(sample->time_ns, start_ns) - start_ns) / NS_PER_US;
		u32 waker = view->threads[sample_get(view->profile, sample, ATTR_WAKER)].latest;
		u32 title = profile_thread(view->profile, sample->thread)->title;

		buffer_add_varint(&columns[SAMPLE_TIME], time_us - previous_us);
		buffer_add_varint(&columns[SAMPLE_NODE], contents->paths.of_stacks[sample->stack]);
		buffer_add_varint(&columns[SAMPLE_NS], sample->ns);
		buffer_add_varint(&columns[SAMPLE_COUNT],
				  pool_intern(&contents->counts, &sample->count));
		buffer_add_varint(&columns[SAMPLE_ACTIVITY],
				  sample_state(view->profile, sample) +
					  THREAD_STATES *
						  sample_get(view->profile, sample, ATTR_REASON));
		buffer_add_varint(&columns[SAMPLE_WAKER],
				  waker ? pool_intern(&contents->wakers, &waker) : 0);
		buffer_add_varint(&columns[SAMPLE_TITLE],
				  title ? pool_intern(&contents->titles, &title) : 0);
		previous_us = time_us;
	}
}

void contents_put_columns(FILE *out, struct contents *contents)
{
	struct buffer columns[SAMPLE_COLUMNS] = {};

	put_nodes(out, &contents->paths);
	pool_intern(&contents->wakers, &(u32){ 0 });
	pool_intern(&contents->titles, &(u32){ 0 });
	for (size_t i = 0; i < contents->lanes.list.count; i++)
		add_lane(columns, contents, &contents->lanes.list.items[i]);
	flush_columns(out, columns, SAMPLE_COLUMNS);
}
