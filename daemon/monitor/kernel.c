#include "daemon/monitor/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <thprof.skel.h>

#include "daemon/monitor/bpf_object.h"
#include "daemon/monitor/heap.h"
#include "daemon/monitor/pointer_auth.h"
#include "daemon/monitor/late_programs.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/log.h"

#define MIN_RING_SIZE (8 * MIB)
#define MAX_RING_SIZE (64 * MIB)
#define RING_SIZE_PER_CPU (256 * KIB)
#define DEFAULT_KERNEL_FRAMES 127

static u32 max_kernel_frames(void)
{
	u64 frames;

	if (read_number_file("/proc/sys/kernel/perf_event_max_stack", 1, UINT32_MAX, &frames) < 0)
		return DEFAULT_KERNEL_FRAMES;
	return MIN(frames, WALK_MAX_FRAMES);
}

/* libbpf would copy its megabytes of zeros into the new map, which touches each page three times.
 */
static int create_bss(struct bpf_map *bss)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(bss));
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "thprof.bss", sizeof(u32),
					    bpf_map__value_size(bss), 1, &options);

	return map < 0 ? map : bpf_map__reuse_fd(bss, map);
}

static int configure(struct kernel *kernel, const struct config *config, u32 refused_runtimes)
{
	struct thprof_bpf *object = kernel->object;
	u64 seed;

	kernel->cpus = libbpf_num_possible_cpus();
	if (kernel->cpus < 0)
		return kernel->cpus;
	if (getrandom(&seed, sizeof(seed), GRND_INSECURE) < 0)
		return -errno;
	kernel->ring_size = config->always_copy ? MAX_RING_SIZE : MIN_RING_SIZE;
	while (kernel->ring_size < MIN(kernel->cpus * RING_SIZE_PER_CPU, MAX_RING_SIZE))
		kernel->ring_size *= 2;

	late_programs_leave_out(object);
	bpf_program__set_autoload(object->progs.read_jvm,
				  !(refused_runtimes >> RUNTIME_HOTSPOT & 1));
	bpf_program__set_autoload(object->progs.on_rename_thread, config->needs == NEEDS_ALL);
	bpf_program__set_autoload(object->progs.on_exec_thread, config->needs != NEEDS_NATIVE);
	bpf_program__set_autoattach(object->progs.read_jvm, false);
	object->rodata->always_copy = config->always_copy;
	object->rodata->keeps_history = config->history_rate && config->state_directory[0];
	object->rodata->refused_runtimes = refused_runtimes;
	object->rodata->hash_seed = seed;
	object->rodata->ring_size = kernel->ring_size;
	object->rodata->max_kernel_frames = max_kernel_frames();
	object->rodata->page_shift = __builtin_ctzl(sysconf(_SC_PAGESIZE));
#ifdef ARCH_SIGNS_RETURNS
	object->rodata->signature_bits = arch_signature_bits();
#endif
	if (config->needs != NEEDS_ALL) {
		bpf_map__set_max_entries(object->maps.call_counts, 1);
		bpf_map__set_max_entries(object->maps.renamed_call_counts, 1);
	}
	return bpf_map__set_max_entries(object->maps.ring, kernel->ring_size)
		       ?: create_bss(object->maps.bss);
}

static void take_handles(struct kernel *kernel)
{
	struct thprof_bpf *object = kernel->object;

	kernel->arenas = bpf_map__fd(object->maps.arenas);
	kernel->ancestors = bpf_map__fd(object->maps.ancestors);
	kernel->sampler = bpf_program__fd(object->progs.on_cpu_clock);
	kernel->jvm_reader = bpf_program__fd(object->progs.read_jvm);
	kernel->key_program = bpf_program__fd(object->progs.query_file_key);
	kernel->self_ipis = bpf_map__fd(object->maps.self_ipis);
	kernel->key_query = &object->data_private->file_key_query;
}

static struct bpf_handles worker_handles(const struct kernel *kernel)
{
	const struct thprof_bpf *object = kernel->object;
	struct thprof_bpf__bss *bss = object->bss;
	struct thread_scan_handles scan = { bpf_link__fd(object->links.scan_threads),
					    &bss->scanned_session };

	return (struct bpf_handles){
		.cpus = kernel->cpus,
		.ring = { bpf_map__fd(object->maps.ring), kernel->ring_size, bss->stack_map },
		.modules = { bpf_map__fd(object->maps.files), &bss->files_full, &bss->files_changed,
			     bss->blob_map, bss->hotspot_requests },
		.kallsyms = { bpf_program__fd(object->progs.query_kernel_name),
			      &bss->kernel_name_query },
		.scan = scan,
		.sessions = { bss->sessions, &bss->session_slots_used, bss->cgroup_map,
			      bss->title_map },
		.targets = { bpf_map__fd(object->maps.targets), bss->sessions, scan },
		.wall = { &bss->inspection, bss->wall_sessions, bss->sessions },
		.sweep = &bss->sweep_state,
		.memory = &bss->memory,
		.calls = { bpf_map__fd(object->maps.call_counts),
			   bpf_map__fd(object->maps.renamed_call_counts), bss->sessions, scan },
	};
}

static int hide_private_variables(const struct thprof_bpf *object)
{
	size_t size = bpf_map__value_size(object->maps.data_private);

	return madvise(object->data_private, size, MADV_DONTFORK) < 0 ? -errno : 0;
}

int kernel_file_key(const struct kernel *kernel, int fd, struct file_key *key)
{
	static pthread_mutex_t query_lock = PTHREAD_MUTEX_INITIALIZER;
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return -errno;
	pthread_mutex_lock(&query_lock);
	kernel->key_query->address = (uintptr_t)page;

	int r = run_bpf_program(kernel->key_program);

	*key = kernel->key_query->key;
	pthread_mutex_unlock(&query_lock);
	munmap(page, 1);
	return r > 0 ? 0 : r ?: -ENXIO;
}

/* BTF describes the tree of mappings but not its pointers' tags, so try it on a known file. */
static bool reads_mappings_right(const struct kernel *kernel)
{
	AUTO_CLOSE int fd = memfd_create("probe", MFD_CLOEXEC);
	const off_t size = 12345;
	struct file_key key = {};

	return fd >= 0 && ftruncate(fd, size) == 0 && kernel_file_key(kernel, fd, &key) == 0 &&
	       key.size == (u64)size;
}

static int load(struct kernel *kernel, const struct config *config, u32 refused_runtimes)
{
	if (kernel->object)
		thprof_bpf__destroy(kernel->object);
	kernel->object = bpf_object_open(config->needs);

	if (!kernel->object)
		return -errno;

	int r = configure(kernel, config, refused_runtimes);

	r = r ?: thprof_bpf__load(kernel->object);
	r = r ?: hide_private_variables(kernel->object);
	r = r ?: run_bpf_program(bpf_program__fd(kernel->object->progs.introduce));
	return r ?: thprof_bpf__attach(kernel->object);
}

#define ALL_RUNTIMES (~0U)
#define RUNTIME_NAME(id, prefix) [id] = #prefix,

/* A verifier that refuses the code for one runtime costs only that runtime. */
static bool load_without_a_runtime(struct kernel *kernel, const struct config *config,
				   const struct error *refusal)
{
	static const char *const names[] = { FOR_EACH_RUNTIME(RUNTIME_NAME) };

	if (load(kernel, config, ALL_RUNTIMES) != 0)
		return false;
	for (u32 id = RUNTIME_NONE + 1; id < RUNTIME_IDS; id++) {
		if (load(kernel, config, 1U << id) == 0) {
			log_warning("going on without the runtime %s, with which thprofd %s",
				    names[id], refusal->text);
			return true;
		}
	}
	log_warning("going on without any runtime, with which thprofd %s", refusal->text);
	return load(kernel, config, ALL_RUNTIMES) == 0;
}

struct kernel *kernel_load(const struct config *config)
{
	CLEANUP(kernel_freep) struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	struct error error;
	void *heap = heap_reserve();
	int r = load(kernel, config, config->needs == NEEDS_NATIVE ? ALL_RUNTIMES : 0);

	heap_give_back(heap);
	if (r) {
		bpf_object_explain(&error, "cannot load the BPF programs", r);
		if (r == -EPERM || r == -EMFILE || r == -ENOMEM ||
		    !load_without_a_runtime(kernel, config, &error)) {
			log_info("%s", error.text);
			return NULL;
		}
	}
	kernel->late_objects = xcalloc(PROGRAM_SETS, sizeof(struct thprof_bpf *));
	take_handles(kernel);
	kernel->worker = worker_handles(kernel);
	if (!reads_mappings_right(kernel)) {
		log_info(
			"cannot read this kernel's memory mappings; a newer thprof may know its layout");
		return NULL;
	}
	return TAKE_PTR(kernel);
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	for (u32 set = 0; kernel->late_objects && set < PROGRAM_SETS; set++)
		if (kernel->late_objects[set])
			thprof_bpf__destroy(kernel->late_objects[set]);
	free(kernel->late_objects);
	if (kernel->object)
		thprof_bpf__destroy(kernel->object);
	free(kernel);
}
