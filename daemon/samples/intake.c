#include "daemon/samples/intake.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "daemon/samples/copies.h"
#include "daemon/samples/stack_store.h"
#include "daemon/samples/waiting.h"
#include "lib/base/io.h"

#define SWEEP_INTERVAL_NS (2 * NS_PER_SEC)

/* Then the clients get their turn. */
#define EVENTS_PER_TURN 20000

struct intake {
	struct modules *modules;
	struct sessions *sessions;
	struct ring_buffer *ring;
	sd_event_source *reader, *next_turn, *sweeper;
	struct stack_store *stacks;
	struct copies copies;
	struct waiting_room *room;
	int events_left;
};

static void handle_sample(struct intake *intake, const struct sample_event *event, size_t size,
			  struct stack_copy *copy)
{
	struct session *session = sessions_find(intake->sessions, event->session);
	struct raw_sample sample = {};

	memcpy(&sample.event, event, MIN(size, sizeof(*event)));
	if (sample.event.wall.weight_ns && event->wall.state == SAMPLE_BLOCKED &&
	    event->wall.waker_stack)
		sample.waker = stack_store_find(intake->stacks, event->wall.waker_stack, now_ns());

	if (event->user_stack)
		sample.user = stack_store_find(intake->stacks, event->user_stack, event->time_ns);
	if (event->kernel_stack)
		sample.kernel =
			stack_store_find(intake->stacks, event->kernel_stack, event->time_ns);

	bool complete =
		!event->user_stack == !sample.user && !event->kernel_stack == !sample.kernel;

	if (!session || !complete) {
		stack_copy_free(copy);
		if (session)
			session_lose(session, &sample.event, LOSS_STACK_MAP);
	} else if (copy || !session_deliver_known(session, &sample)) {
		waiting_room_admit(intake->room, &sample, copy);
	}
}

static void handle_event(struct intake *intake, const void *event, size_t size)
{
	const struct copy_sample_event *copied = event;

	switch (*(const u32 *)event) {
	case EVENT_SAMPLE:
		handle_sample(intake, event, size, NULL);
		break;
	case EVENT_STACK:
		stack_store_add(intake->stacks, event, size);
		break;
	case EVENT_FILE:
		modules_announce(intake->modules, event, size);
		break;
	case EVENT_COPY_MAPPING:
		copies_add_mapping(&intake->copies, event);
		break;
	case EVENT_COPY_PAGE:
		copies_add_page(&intake->copies, event);
		break;
	case EVENT_COPY_SAMPLE:
		handle_sample(intake, &copied->sample, sizeof(copied->sample),
			      copies_finish(&intake->copies, copied));
		break;
	case EVENT_THREAD_EXIT:
	case EVENT_THREAD_FREED:
	case EVENT_THREAD_EXEC:
	case EVENT_THREAD_USAGE:
		sessions_handle_thread(intake->sessions, event);
		break;
	case EVENT_BLOB:
	case EVENT_JIT:
		runtimes_handle(modules_runtimes(intake->modules), event, size);
		break;
	case EVENT_CGROUP:
		sessions_handle_cgroup(intake->sessions, event);
		break;
	case EVENT_HOTPLUG:
		sessions_handle_hotplug(intake->sessions);
		break;
	default:
		break;
	}
}

static int on_event(void *context, void *event, size_t size)
{
	struct intake *intake = context;

	handle_event(intake, event, size);
	return --intake->events_left > 0 ? 0 : -EAGAIN;
}

static bool drain(void *context)
{
	struct intake *intake = context;

	intake->events_left = EVENTS_PER_TURN;
	if (ring_buffer__consume(intake->ring) == -EAGAIN)
		timer_set(intake->next_turn, 0);
	if (intake->events_left < EVENTS_PER_TURN)
		timer_set_by(intake->sweeper, now_ns() + SWEEP_INTERVAL_NS);
	return intake->events_left > 0;
}

static int on_readable(UNUSED sd_event_source *source, UNUSED int fd, UNUSED u32 events,
		       void *context)
{
	drain(context);
	return 0;
}

static int on_next_turn(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	drain(context);
	return 0;
}

static int on_sweep(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct intake *intake = context;
	u64 now = now_ns();

	/* What is still in the ring may refer to what looks unused. */
	if (!drain(intake))
		return 0;
	waiting_room_sweep(intake->room, now);

	bool stacks_left = stack_store_sweep(intake->stacks, intake->modules, now);

	if (modules_sweep(intake->modules, now) || stacks_left)
		timer_set(intake->sweeper, now + SWEEP_INTERVAL_NS);
	return 0;
}

struct intake *intake_new(sd_event *loop, const struct kernel *kernel, struct modules *modules,
			  struct sessions *sessions)
{
	struct intake *intake = xcalloc(1, sizeof(*intake));

	intake->ring = ring_buffer__new(kernel->ring, on_event, intake, NULL);
	if (!intake->ring) {
		log_info("cannot map the ring buffer: %s", strerror(errno));
		free(intake);
		return NULL;
	}
	intake->modules = modules;
	intake->sessions = sessions;
	intake->stacks = stack_store_new(kernel->stack_map);
	intake->room = waiting_room_new(modules, sessions);
	intake->next_turn = timer_new(loop, on_next_turn, intake);
	intake->sweeper = timer_new(loop, on_sweep, intake);
	intake->reader = reader_new(loop, kernel->ring, on_readable, intake);
	/* Only on BPF's wake-ups: with events always arriving, the level would never fall. */
	sd_event_source_set_io_events(intake->reader, EPOLLIN | EPOLLET);
	sessions_on_snapshot(sessions, drain, intake);
	return intake;
}

void intake_free(struct intake *intake)
{
	if (!intake)
		return;
	sessions_on_snapshot(intake->sessions, NULL, NULL);
	sd_event_source_disable_unref(intake->reader);
	sd_event_source_disable_unref(intake->next_turn);
	sd_event_source_disable_unref(intake->sweeper);
	ring_buffer__free(intake->ring);
	waiting_room_free(intake->room);
	copies_release(&intake->copies);
	stack_store_free(intake->stacks);
	free(intake);
}
