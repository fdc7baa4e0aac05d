/*
 * flood PID RATE SAMPLES THREADS PATHS: sends made-up samples, RATE a second, to the latest
 * recording of the thprofd with that pid, through that daemon's own stack map and ring buffer.
 *
 * Each sample is of any of the threads and any of the call paths, which is the worst for caches.
 * The paths form a tree over call sites in the largest binary that the daemon has read. A quarter
 * of them end in the kernel.
 */
#include "tests/tools/bpf/flood.h"

#include <bpf/bpf.h>
#include <flood.skel.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>

#include "daemon/ipc/bpf_handles.h"
#include "lib/base/io.h"
#include "lib/base/log.h"

#define USER_DEPTH 24
#define KERNEL_DEPTH 8
#define CALL_SITES 20000
#define KERNEL_SITES 2000
#define KERNEL_PATHS 1000
#define THREADS_PER_PROCESS 40
#define MAX_DESCRIPTOR 256

struct stream {
	u64 rate, samples, threads, paths;
	/* By depth: a path's number times this is the number of its ancestor there. */
	double user_scales[USER_DEPTH], kernel_scales[KERNEL_DEPTH];
	u64 call_sites[CALL_SITES], kernel_sites[KERNEL_SITES];
};

static u64 scramble(u64 number)
{
	number = (number + 1) * 0x9e3779b97f4a7c15ULL;
	number = (number ^ number >> 32) * 0x9e3779b97f4a7c15ULL;
	return number ^ number >> 29;
}

/* A descriptor of the daemon's map whose name ends so, or -1. */
static int borrow_map(pid_t daemon, const char *name, struct bpf_map_info *info)
{
	AUTO_CLOSE int process = pidfd_open(daemon, 0);

	for (int number = 0; number < MAX_DESCRIPTOR; number++) {
		AUTO_CLOSE int fd = pidfd_getfd(process, number, 0);
		char path[32], kind[32] = "";
		u32 size = sizeof(*info);

		*info = (struct bpf_map_info){};
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, kind, sizeof(kind) - 1) > 0 && strstr(kind, "bpf-map") &&
		    bpf_obj_get_info_by_fd(fd, info, &size) == 0 &&
		    strlen(info->name) >= strlen(name) &&
		    strcmp(info->name + strlen(info->name) - strlen(name), name) == 0)
			return take_fd(&fd);
	}
	return -1;
}

static bool load_beside(struct flood_bpf *object, pid_t daemon)
{
	struct bpf_map_info ring_info, variables_info;
	AUTO_CLOSE int ring = borrow_map(daemon, "ring", &ring_info);
	AUTO_CLOSE int variables = borrow_map(daemon, ".bss", &variables_info);
	struct bpf_program *program;

	if (ring < 0 || variables_info.value_size != bpf_map__value_size(object->maps.bss))
		return false;
	bpf_object__for_each_program (program, object->obj)
		bpf_program__set_autoload(program, program == object->progs.send_batch);
	object->rodata->ring_size = ring_info.max_entries;
	return bpf_map__reuse_fd(object->maps.ring, ring) == 0 &&
	       bpf_map__reuse_fd(object->maps.bss, variables) == 0 && flood_bpf__load(object) == 0;
}

static bool choose_call_sites(struct stream *stream, pid_t daemon)
{
	struct bpf_map_info info;
	AUTO_CLOSE int files = borrow_map(daemon, "files", &info);
	struct file_state state, largest = {};
	struct file_key key;

	for (const void *previous = NULL; bpf_map_get_next_key(files, previous, &key) == 0;
	     previous = &key)
		if (bpf_map_lookup_elem(files, &key, &state) == 0 &&
		    state.table.pages > largest.table.pages)
			largest = state;

	u64 start = (u64)largest.table.first_page << TABLE_PAGE_BITS;
	u64 size = (u64)largest.table.pages << TABLE_PAGE_BITS;

	for (u64 i = 0; size && i < CALL_SITES; i++)
		stream->call_sites[i] =
			(u64)largest.id << FRAME_OFFSET_BITS | (start + scramble(i) % size);
	return size;
}

static bool choose_kernel_sites(struct stream *stream)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024], *rest;
	size_t count = 0;

	while (symbols && count < KERNEL_SITES && fgets(line, sizeof(line), symbols)) {
		u64 address = strtoull(line, &rest, 16);

		if (address && strncmp(rest, " T ", 3) == 0)
			stream->kernel_sites[count++] = address + 1;
	}
	if (symbols)
		fclose(symbols);
	return count == KERNEL_SITES;
}

/* The tree branches evenly, from one root to a leaf for each path. */
static void set_scales(double *scales, int depth, u64 paths)
{
	for (int level = 0; level < depth; level++)
		scales[level] = pow((double)paths, -(double)level / (depth - 1));
}

static void make_stack(struct made_stack *stack, u64 path, const double *scales, u64 depth,
		       const u64 *sites, u64 site_count)
{
	stack->count = depth;
	for (u64 level = 0; level < depth; level++) {
		u64 ancestor = (u64)((double)path * scales[level]);

		stack->frames[level] =
			sites[(u32)scramble(ancestor * depth + level) * site_count >> 32];
	}
}

static void make_sample(const struct stream *stream, u64 serial, struct made_sample *sample)
{
	u64 path = scramble(serial) % stream->paths, thread = scramble(~serial) % stream->threads;

	sample->task = (struct task_id){
		.pid = 1 + thread - thread % THREADS_PER_PROCESS,
		.tid = 1 + thread,
		.name = "worker",
		.process = "flood",
	};
	make_stack(&sample->user, path, stream->user_scales, USER_DEPTH, stream->call_sites,
		   CALL_SITES);
	make_stack(&sample->kernel, scramble(path) % KERNEL_PATHS, stream->kernel_scales,
		   path % 4 ? 0 : KERNEL_DEPTH, stream->kernel_sites, KERNEL_SITES);
}

static u32 latest_session(const struct flood_bpf *object)
{
	u32 latest = 0;

	for (int slot = 0; slot < MAX_SESSIONS; slot++)
		latest = MAX(latest, object->bss->sessions[slot].id);
	return latest;
}

/* Prints the rate that it reached. Where it was kept from running, it catches up in a burst. */
static bool send_stream(const struct stream *stream, const struct flood_bpf *object)
{
	struct batch *batch = mmap(NULL, sizeof(*batch), PROT_READ | PROT_WRITE, MAP_SHARED,
				   bpf_map__fd(object->maps.batches), 0);
	u64 start_ns = now_ns();

	if (batch == MAP_FAILED || !(batch->session = latest_session(object)))
		return false;
	for (u64 sent = 0; sent < stream->samples; sent += batch->count) {
		u64 due_ns = start_ns + sent * NS_PER_SEC / stream->rate;
		struct timespec due = { (time_t)(due_ns / NS_PER_SEC),
					(long)(due_ns % NS_PER_SEC) };

		batch->count = MIN(BATCH_SAMPLES, stream->samples - sent);
		for (u32 i = 0; i < batch->count; i++)
			make_sample(stream, sent + i, &batch->samples[i]);
		if (now_ns() < due_ns)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		if (run_bpf_program(bpf_program__fd(object->progs.send_batch)) < 0)
			return false;
	}
	printf("%llu\n", stream->samples * NS_PER_SEC / (now_ns() - start_ns));
	return true;
}

static const char *flood(struct stream *stream, struct flood_bpf *object, pid_t daemon)
{
	set_scales(stream->user_scales, USER_DEPTH, stream->paths);
	set_scales(stream->kernel_scales, KERNEL_DEPTH, KERNEL_PATHS);
	if (!object || !load_beside(object, daemon))
		return "cannot load the program beside the daemon's; is that of the same build?";
	if (!choose_call_sites(stream, daemon))
		return "the daemon has read no binary";
	if (!choose_kernel_sites(stream))
		return "/proc/kallsyms gives no addresses";
	return send_stream(stream, object) ? NULL : "the daemon has no recording";
}

int main(int argc, char **argv)
{
	static struct stream stream;
	u64 daemon, *arguments[] = { &daemon, &stream.rate, &stream.samples, &stream.threads,
				     &stream.paths };

	for (int i = 0; i < (int)ARRAY_SIZE(arguments); i++)
		if (i + 1 >= argc || !(*arguments[i] = strtoull(argv[i + 1], NULL, 10)))
			return EXIT_USAGE;

	struct flood_bpf *object = flood_bpf__open();
	const char *failure = flood(&stream, object, (pid_t)daemon);

	flood_bpf__destroy(object);
	return failure ? log_error(EXIT_FAILURE, "%s", failure) : EXIT_SUCCESS;
}
