#include "daemon/pipeline/ring_reader.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "daemon/pipeline/copies.h"
#include "daemon/pipeline/pending_samples.h"
#include "daemon/pipeline/stack_store.h"
#include "lib/base/io.h"

#define SWEEP_INTERVAL_NS (2 * NS_PER_SEC)

/* Then the clients get their turn. */
#define EVENTS_PER_TURN 20000

struct ring_reader {
	struct modules *modules;
	struct titles *titles;
	const struct sample_sink *sink;
	struct ring_buffer *ring;
	sd_event_source *reader, *next_turn, *sweeper;
	struct stack_store *stacks;
	struct copies copies;
	struct pending_samples *pending;
	int events_left;
	u64 turn_began_ns;
};

static void handle_sample(struct ring_reader *ring_reader, const struct sample_event *event,
			  size_t size, struct stack_copy *copy)
{
	const struct sample_sink *sink = ring_reader->sink;
	bool is_wanted = sink->has_session(sink->context, event->session);
	struct raw_sample sample = {};

	memcpy(&sample.event, event, MIN(size, sizeof(*event)));
	/* The sample may have to wait for its binaries, while the title changes. */
	sample.event.task.title = titles_latest(ring_reader->titles, &event->task);
	if (sample.event.wall.weight_ns && event->wall.state == SAMPLE_BLOCKED) {
		if (event->wall.kind != WALL_SWEPT)
			sample.event.wall.waker.title =
				titles_latest(ring_reader->titles, &event->wall.waker);
		if (event->wall.waker_stack)
			sample.waker = stack_store_find(ring_reader->stacks,
							event->wall.waker_stack, now_ns());
		if (event->wall.waker_user_stack)
			sample.waker_user = stack_store_find(
				ring_reader->stacks, event->wall.waker_user_stack, now_ns());
	}
	if (event->user_stack)
		sample.user =
			stack_store_find(ring_reader->stacks, event->user_stack, event->time_ns);
	if (event->kernel_stack)
		sample.kernel =
			stack_store_find(ring_reader->stacks, event->kernel_stack, event->time_ns);

	bool complete =
		!event->user_stack == !sample.user && !event->kernel_stack == !sample.kernel;

	if (!is_wanted || !complete) {
		stack_copy_free(copy);
		if (is_wanted)
			sink->lose(sink->context, &sample.event, LOSS_STACK_MAP);
	} else if (copy || !sink->add_known(sink->context, &sample)) {
		pending_samples_admit(ring_reader->pending, &sample, copy);
	}
}

static void handle_event(struct ring_reader *ring_reader, const void *event, size_t size)
{
	const struct copy_sample_event *copied = event;

	switch (*(const u32 *)event) {
	case EVENT_SAMPLE:
		handle_sample(ring_reader, event, size, NULL);
		break;
	case EVENT_STACK:
		stack_store_add(ring_reader->stacks, event, size);
		break;
	case EVENT_FILE:
		modules_announce(ring_reader->modules, event, size);
		break;
	case EVENT_COPY_MAPPING:
		copies_add_mapping(&ring_reader->copies, event);
		break;
	case EVENT_COPY_PAGE:
		copies_add_page(&ring_reader->copies, event);
		break;
	case EVENT_COPY_SAMPLE:
		handle_sample(ring_reader, &copied->sample, sizeof(copied->sample),
			      copies_finish(&ring_reader->copies, copied));
		break;
	case EVENT_TITLE:
		titles_add(ring_reader->titles, event, size);
		break;
	case EVENT_BLOB:
	case EVENT_JIT:
	case EVENT_JVM:
	case EVENT_THREAD_NAME:
		runtimes_handle(modules_runtimes(ring_reader->modules), event, size);
		break;
	default:
		ring_reader->sink->handle_event(ring_reader->sink->context, event);
		break;
	}
}

/*
 * Copies can come as fast as they are handled, and stop only once the loop has had the turns that
 * it needs to get a table read. So a turn ends at a copy that was not in the ring when it began.
 */
static bool is_late_copy(const struct ring_reader *ring_reader,
			 const struct copy_sample_event *event)
{
	return event->copy.type == EVENT_COPY_SAMPLE &&
	       event->sample.time_ns > ring_reader->turn_began_ns;
}

static int on_event(void *context, void *event, size_t size)
{
	struct ring_reader *ring_reader = context;

	handle_event(ring_reader, event, size);
	return --ring_reader->events_left > 0 && !is_late_copy(ring_reader, event) ? 0 : -EAGAIN;
}

bool ring_reader_drain(struct ring_reader *ring_reader)
{
	ring_reader->events_left = EVENTS_PER_TURN;
	ring_reader->turn_began_ns = now_ns();
	if (ring_buffer__consume(ring_reader->ring) == -EAGAIN)
		timer_set(ring_reader->next_turn, 0);
	if (ring_reader->events_left < EVENTS_PER_TURN)
		timer_set_by(ring_reader->sweeper, now_ns() + SWEEP_INTERVAL_NS);
	return ring_reader->events_left > 0;
}

static int on_readable(UNUSED sd_event_source *source, UNUSED int fd, UNUSED u32 events,
		       void *context)
{
	ring_reader_drain(context);
	return 0;
}

static int on_next_turn(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	ring_reader_drain(context);
	return 0;
}

static int on_sweep(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct ring_reader *ring_reader = context;
	u64 now = now_ns();

	/* What is still in the ring may refer to what looks unused. */
	if (!ring_reader_drain(ring_reader))
		return 0;
	pending_samples_sweep(ring_reader->pending, now);

	bool stacks_left = stack_store_sweep(ring_reader->stacks, ring_reader->modules, now);

	if (modules_sweep(ring_reader->modules, now) || stacks_left)
		timer_set(ring_reader->sweeper, now + SWEEP_INTERVAL_NS);
	return 0;
}

struct ring_reader *ring_reader_new(sd_event *loop, const struct ring_handles *bpf,
				    struct modules *modules, struct titles *titles,
				    const struct sample_sink *sink)
{
	struct ring_reader *ring_reader = xcalloc(1, sizeof(*ring_reader));

	ring_reader->ring = ring_buffer__new(bpf->map, on_event, ring_reader, NULL);
	if (!ring_reader->ring) {
		log_info("cannot map the ring buffer: %s", strerror(errno));
		free(ring_reader);
		return NULL;
	}
	ring_reader->modules = modules;
	ring_reader->titles = titles;
	ring_reader->sink = sink;
	ring_reader->stacks = stack_store_new(bpf->stack_map);
	ring_reader->pending = pending_samples_new(modules, sink);
	ring_reader->next_turn = timer_new(loop, on_next_turn, ring_reader);
	ring_reader->sweeper = timer_new(loop, on_sweep, ring_reader);
	ring_reader->reader = reader_new(loop, bpf->map, on_readable, ring_reader);
	/* Only on BPF's wake-ups: with events always arriving, the level would never fall. */
	sd_event_source_set_io_events(ring_reader->reader, EPOLLIN | EPOLLET);
	return ring_reader;
}

void ring_reader_free(struct ring_reader *ring_reader)
{
	if (!ring_reader)
		return;
	sd_event_source_disable_unref(ring_reader->reader);
	sd_event_source_disable_unref(ring_reader->next_turn);
	sd_event_source_disable_unref(ring_reader->sweeper);
	ring_buffer__free(ring_reader->ring);
	pending_samples_free(ring_reader->pending);
	copies_release(&ring_reader->copies);
	stack_store_free(ring_reader->stacks);
	free(ring_reader);
}
