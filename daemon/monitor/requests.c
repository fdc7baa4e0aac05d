#include "daemon/monitor/requests.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "daemon/monitor/hooks.h"
#include "daemon/monitor/open_files.h"
#include "daemon/monitor/perf_maps.h"
#include "daemon/monitor/preflight.h"
#include "daemon/monitor/late_programs.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"

/* The timer interrupt alone takes some 10 us in a virtual machine. */
#define MAX_RATE 25000

#define END_POLL_US 2000
#define END_TIMEOUT_NS (10 * NS_PER_SEC)

static int threads_serving;

/* The kernel holds its ceiling against a frequency, and silently throttles a period. */
static int check_rate(u64 rate, struct error *error)
{
	u64 max_rate;

	if (read_number_file("/proc/sys/kernel/perf_event_max_sample_rate", 1, UINT64_MAX,
			     &max_rate) == 0 &&
	    rate > max_rate)
		return error_set(
			error, -ERANGE,
			"a rate of %llu Hz is above the kernel's ceiling of %llu Hz; lower -F, or raise kernel.perf_event_max_sample_rate",
			rate, max_rate);
	if (rate > MAX_RATE || !rate)
		return error_set(
			error, -ERANGE,
			"a rate of %llu Hz would leave the CPUs little time for work; -F takes 1 to %u",
			rate, MAX_RATE);
	return 0;
}

/* The link keeps the event alive, and closing it ends the sampling. */
static int open_clock(const struct kernel *kernel, const struct clock_request *request,
		      struct error *error)
{
	int r = check_rate(request->rate, error);

	if (r < 0)
		return r;
	if (request->period_ns < NS_PER_SEC / request->rate)
		return error_set(error, -EINVAL, "a clock event would exceed its recording's rate");

	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = request->period_ns,
		.disabled = 1,
		.exclude_idle = request->scope == SCOPE_TASKS,
	};
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = CLOCK_COOKIE(request->session, request->scope));
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, &attributes, -1, request->cpu, -1,
					    PERF_FLAG_FD_CLOEXEC);
	AUTO_CLOSE int link =
		event < 0 ? -1 : bpf_link_create(kernel->sampler, event, BPF_PERF_EVENT, &options);

	if (link < 0 || ioctl(event, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return error_set(
			error, -errno, "cannot open the clock event of CPU %u: %s%s", request->cpu,
			strerror(errno),
			errno == EACCES
				? "; thprofd needs CAP_SYS_ADMIN, or CAP_PERFMON and kernel.perf_event_paranoid=2"
				: "");
	return take_fd(&link);
}

static int open_arena(const struct kernel *kernel, const struct arena_request *request)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);

	if (request->number >= MAX_ARENAS || request->cells > MAX_ARENA_CELLS)
		return -EINVAL;
	if (!request->cells) {
		bpf_map_delete_elem(kernel->arenas, &request->number);
		return -ENOENT;
	}

	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "thprof_tables", sizeof(u32),
					    sizeof(union unwind_cell), request->cells, &options);

	if (map < 0)
		return take_fd(&map);
	return bpf_map_update_elem(kernel->arenas, &request->number, &map, BPF_ANY)
		       ?: take_fd(&map);
}

static int open_any_probe(const struct request_source *source,
			  const struct monitor_request *request, int file, struct error *error)
{
	if (source->config->no_probes)
		return error_set(
			error, -EPERM,
			"this thprofd has the setting \"probes = no\"; change it, and restart thprofd");

	bool is_multiple = request->type == REQUEST_PROBES;
	int program = late_call_program(source->kernel, is_multiple, error);

	if (program < 0)
		return program;

	int r = is_multiple ? open_probes(program, &request->probes, file)
			    : open_probe(program, &request->probe, file);

	if ((r == -EACCES || r == -EPERM) && !has_capability(CAP_SYS_ADMIN))
		error_format(
			error,
			"this kernel allows uprobes only with CAP_SYS_ADMIN, which thprofd lacks; run it as root, or give its service that capability");
	return r;
}

static int answer(const struct request_source *source, const struct monitor_request *request,
		  int file, struct monitor_reply *reply)
{
	const struct kernel *kernel = source->kernel;

	switch (request->type) {
	case REQUEST_SEGMENT:
		return source->state ? state_serve(source->state, &request->segment) : -EINVAL;
	case REQUEST_CLOCK:
		return open_clock(kernel, &request->clock, &reply->error);
	case REQUEST_FILE:
		return open_mapped_file(kernel, &request->file, reply);
	case REQUEST_DEBUG_FILE:
		return open_debug_file(&request->debug_file, reply);
	case REQUEST_ARENA:
		return open_arena(kernel, &request->arena);
	case REQUEST_PROGRAMS:
		return late_programs_load(kernel, request->number, &reply->error);
	case REQUEST_JVM_READER:
		return open_jvm_reader(kernel, request->number);
	case REQUEST_HOOK:
		return open_late_hook(kernel, &request->hook);
	case REQUEST_SELF_IPI:
		return open_self_ipi(kernel, request->number);
	case REQUEST_FAULT_EVENT:
		return open_fault_event(late_fault_program(kernel), &request->fault);
	case REQUEST_PERF_MAP:
		return open_perf_map(kernel, &request->perf_map, reply);
	case REQUEST_MAPS:
		return open_maps(request->number);
	case REQUEST_PROGRAM:
		return open_program(&request->program, reply);
	case REQUEST_PROBES:
	case REQUEST_PROBE:
		return open_any_probe(source, request, file, &reply->error);
	default:
		return -EINVAL;
	}
}

int requests_answer(const struct request_source *source)
{
	struct monitor_request request;
	struct monitor_reply reply = {};
	int file, r = channel_receive(source->channel, &request, sizeof(request), &file, 0);

	if (r < 0)
		return r;

	AUTO_CLOSE int fd = answer(source, &request, file, &reply);

	closep(&file);
	reply.result = MIN(fd, 0);
	return channel_send(source->channel, &reply, sizeof(reply), fd);
}

static void *end_thread(void *data)
{
	free(data);
	__atomic_sub_fetch(&threads_serving, 1, __ATOMIC_RELEASE);
	return NULL;
}

/* The thread gets a copy of the data, and ends with end_thread(). */
static int start_thread(void *(*run)(void *), const void *data, size_t size)
{
	void *own = memcpy(xcalloc(1, size), data, size);
	pthread_t thread;

	__atomic_add_fetch(&threads_serving, 1, __ATOMIC_RELAXED);

	int r = pthread_create(&thread, NULL, run, own);

	if (r)
		end_thread(own);
	else
		pthread_detach(thread);
	return -r;
}

static void *serve(void *context)
{
	struct request_source *source = context;

	while (requests_answer(source) == 0)
		;
	close(source->channel);
	return end_thread(source);
}

/* The channels that have no thread yet are in the epoll set. */
struct dispatcher {
	int epoll;
	struct request_source sources[CHANNEL_COUNT];
};

static int watch_once(const struct dispatcher *dispatcher, int operation, u32 number)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.u32 = number };

	return epoll_ctl(dispatcher->epoll, operation, dispatcher->sources[number].channel, &event);
}

/* False if the channel stays in the set: at a limit on threads, the caller answers by itself. */
static bool hand_over(const struct dispatcher *dispatcher, struct epoll_event event)
{
	const struct request_source *source = &dispatcher->sources[event.data.u32];

	if (!(event.events & EPOLLHUP) && start_thread(serve, source, sizeof(*source)) == 0)
		return true;
	if (requests_answer(source) == 0 &&
	    watch_once(dispatcher, EPOLL_CTL_MOD, event.data.u32) == 0)
		return false;
	close(source->channel);
	return true;
}

static void *dispatch(void *context)
{
	const struct dispatcher *dispatcher = context;
	struct epoll_event event;

	for (int left = CHANNEL_COUNT; left;)
		if (epoll_wait(dispatcher->epoll, &event, 1, -1) == 1)
			left -= hand_over(dispatcher, event);
	close(dispatcher->epoll);
	return end_thread(context);
}

int requests_serve(const struct request_source sources[CHANNEL_COUNT])
{
	struct dispatcher dispatcher = { .epoll = epoll_create1(EPOLL_CLOEXEC) };
	int r = dispatcher.epoll < 0 ? -errno : 0;

	memcpy(dispatcher.sources, sources, sizeof(dispatcher.sources));
	for (u32 i = 0; r == 0 && i < CHANNEL_COUNT; i++)
		r = watch_once(&dispatcher, EPOLL_CTL_ADD, i) < 0 ? -errno : 0;
	r = r ?: start_thread(dispatch, &dispatcher, sizeof(dispatcher));
	if (r < 0)
		closep(&dispatcher.epoll);
	return r;
}

bool requests_await_end(void)
{
	for (u64 deadline = now_ns() + END_TIMEOUT_NS; now_ns() < deadline; usleep(END_POLL_US))
		if (!__atomic_load_n(&threads_serving, __ATOMIC_ACQUIRE))
			return true;
	return false;
}
