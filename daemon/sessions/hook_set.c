#include "daemon/sessions/hook_set.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* A page of control data and one of events. */
#define SELF_IPI_BUFFER_SIZE (2 * (size_t)getpagesize())

/* Has the monitor load the programs, which may take seconds. */
struct loading {
	struct job job;
	enum program_set programs;
	int channel;
	int iterator; /* its link, or a negative errno */
	struct error error;
};

void hook_set_release(struct hook_set *set)
{
	hook_set_unprepare(set);
	free(set->hooks.items);
	free(set->fault_events.items);
	free(set->self_ipis.items);
}

static void run_loading(struct job *job)
{
	struct loading *loading = (struct loading *)job;

	loading->iterator =
		channel_load_programs(loading->channel, loading->programs, &loading->error);
}

static void free_loading(struct job *job)
{
	closep(&((struct loading *)job)->iterator);
	free(job);
}

bool hook_set_prepare(struct hook_set *set)
{
	if (!set->loading) {
		set->loading = xcalloc(1, sizeof(*set->loading));
		*set->loading = (struct loading){
			.job = { .run = run_loading, .dispose = free_loading },
			.programs = set->programs,
			.channel = set->load_channel,
			.iterator = -ECANCELED,
		};
		thread_pool_submit(set->thread_pool, &set->loading->job);
	}
	return job_is_done(&set->loading->job);
}

int hook_set_iterator(const struct hook_set *set)
{
	return set->loading->iterator;
}

void hook_set_unprepare(struct hook_set *set)
{
	thread_pool_drop(set->thread_pool, (struct job *)TAKE_PTR(set->loading));
}

/* The cause may pass, as a lack of memory does, so the next recording tries again. */
static int refuse_unloaded(struct hook_set *set, struct error *error)
{
	int r = set->loading->iterator;

	*error = set->loading->error;
	hook_set_unprepare(set);
	return r;
}

static void close_cpu_events(struct hook_set *set)
{
	while (set->fault_events.count)
		close(set->fault_events.items[--set->fault_events.count]);
	while (set->self_ipis.count)
		munmap(set->self_ipis.items[--set->self_ipis.count], SELF_IPI_BUFFER_SIZE);
}

void hook_set_detach(struct hook_set *set)
{
	while (set->hooks.count)
		close(set->hooks.items[--set->hooks.count]);
	close_cpu_events(set);
}

static int ask(const struct hook_set *set, const struct monitor_request *request)
{
	struct monitor_reply reply;
	int fd;

	return channel_ask(set->channel, request, &reply, &fd) ?: fd < 0 ? -EMFILE : fd;
}

static int open_self_ipis(struct hook_set *set)
{
	for (int cpu = 0; cpu < set->cpus; cpu++) {
		AUTO_CLOSE int event = ask(
			set, &(struct monitor_request){ .type = REQUEST_SELF_IPI, .number = cpu });

		if (event == -ENODEV) /* it is offline */
			continue;
		if (event < 0)
			return take_fd(&event);

		/* Mapped read-only, its buffer is overwritten and never fills. */
		void *buffer = mmap(NULL, SELF_IPI_BUFFER_SIZE, PROT_READ, MAP_SHARED, event, 0);

		if (buffer == MAP_FAILED)
			return -errno;
		VECTOR_PUSH(&set->self_ipis, buffer);
	}
	return 0;
}

/* Minor and major faults have an event each. */
static int open_fault_events(struct hook_set *set)
{
	for (int i = 0; i < 2 * set->cpus; i++) {
		int link = ask(set, &(struct monitor_request){ .type = REQUEST_FAULT_EVENT,
							       .fault = { i / 2, i % 2 } });

		if (link >= 0)
			VECTOR_PUSH(&set->fault_events, link);
		else if (link != -ENODEV)
			return link == -ENOENT ? 0 : link;
	}
	return 0;
}

static int open_cpu_events(struct hook_set *set)
{
	return set->programs == PROGRAMS_WALL ? open_self_ipis(set) : open_fault_events(set);
}

/* A wait that ends on a CPU without a self-IPI event is marked as truncated. */
void hook_set_handle_hotplug(struct hook_set *set)
{
	close_cpu_events(set);
	if (set->hooks.count)
		open_cpu_events(set);
}

static int attach(struct hook_set *set)
{
	int r = open_cpu_events(set);

	if (r < 0)
		return r;
	for (u32 number = 0; number < set->hook_count; number++) {
		int hook = ask(set, &(struct monitor_request){ .type = REQUEST_HOOK,
							       .hook = { set->programs, number } });

		if (hook < 0)
			return hook;
		VECTOR_PUSH(&set->hooks, hook);
	}
	return 0;
}

int hook_set_attach(struct hook_set *set, struct error *error)
{
	if (set->loading->iterator < 0)
		return refuse_unloaded(set, error);

	int r = set->hooks.count ? 0 : attach(set);

	if (r == 0)
		return 0;
	hook_set_detach(set);
	return error_set(error, r, "cannot attach to the %s tracepoints: %s",
			 set->programs == PROGRAMS_WALL ? "scheduler's" : "memory manager's",
			 strerror(-r));
}
