#include "daemon/monitor/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <thprof.skel.h>

#include "daemon/monitor/hooks.h"
#include "daemon/monitor/pointer_auth.h"
#include "daemon/monitor/preflight.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define MIN_RING_SIZE (8 * MIB)
#define MAX_RING_SIZE (64 * MIB)
#define RING_SIZE_PER_CPU (256 * KIB)
#define DEFAULT_KERNEL_FRAMES 127

/* The first program or map that libbpf has complained of since this was emptied. */
static char refused[64];

/* libbpf's warnings, the verifier's log among them, are pages long and meant for developers. */
PRINTF_LIKE(2, 0)
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;
	char name[32];

	if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0)
		return 0;
	if (!refused[0] && sscanf(text, "libbpf: %*s '%31[^']", name) == 1)
		snprintf(refused, sizeof(refused), " (at %s)", name);
	return getenv("THPROF_DEBUG") ? fputs(text, stderr) : 0;
}

static u32 max_kernel_frames(void)
{
	u64 frames;

	if (read_number_file("/proc/sys/kernel/perf_event_max_stack", 1, UINT32_MAX, &frames) < 0)
		return DEFAULT_KERNEL_FRAMES;
	return MIN(frames, WALK_MAX_FRAMES);
}

/* Those that consume come before those that produce for them. */
static struct bpf_program *wall_program(const struct thprof_bpf *object, int number)
{
	struct bpf_program *programs[WALL_HOOKS] = {
		object->progs.on_resumed,  object->progs.on_last_interval,	object->progs.on_switch,
		object->progs.on_waking,   object->progs.on_new_thread, object->progs.on_exec,
		object->progs.on_new_name,
	};

	return programs[number];
}

static int configure(struct kernel *kernel, const struct config *config)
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

	for (int i = 0; i < WALL_HOOKS; i++) {
		bpf_program__set_autoattach(wall_program(object, i), false);
		bpf_program__set_autoload(wall_program(object, i), !kernel->wall_failure.text[0]);
	}
	bpf_program__set_autoload(object->progs.inspect, !kernel->wall_failure.text[0]);
	bpf_program__set_autoload(object->progs.on_call_multiple, has_multiple_probes());
	bpf_program__set_expected_attach_type(object->progs.on_call_multiple, ATTACH_UPROBE_MULTI);
	object->rodata->always_copy = config->always_copy;
	object->rodata->hash_seed = seed;
	object->rodata->ring_size = kernel->ring_size;
	object->rodata->max_kernel_frames = max_kernel_frames();
	object->rodata->page_shift = __builtin_ctzl(sysconf(_SC_PAGESIZE));
#ifdef ARCH_SIGNS_RETURNS
	object->rodata->signature_bits = arch_signature_bits();
#endif
	return bpf_map__set_max_entries(object->maps.ring, kernel->ring_size);
}

static void take_handles(struct kernel *kernel)
{
	struct thprof_bpf *object = kernel->object;

	kernel->arenas = bpf_map__fd(object->maps.arenas);
	kernel->ancestors = bpf_map__fd(object->maps.ancestors);
	kernel->sampler = bpf_program__fd(object->progs.on_cpu_clock);
	kernel->key_program = bpf_program__fd(object->progs.query_file_key);
	kernel->self_ipis = bpf_map__fd(object->maps.self_ipis);
	kernel->multiple_call_counter = bpf_program__fd(object->progs.on_call_multiple);
	kernel->call_counter = bpf_program__fd(object->progs.on_call);
	for (int i = 0; i < WALL_HOOKS; i++) {
		const char *section = bpf_program__section_name(wall_program(object, i));

		kernel->wall_hooks[i].program = bpf_program__fd(wall_program(object, i));
		if (text_starts_with(section, "raw_tp/"))
			kernel->wall_hooks[i].tracepoint = text_basename(section);
	}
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
			     bss->blob_map },
		.kallsyms = { bpf_program__fd(object->progs.query_kernel_name),
			      &bss->kernel_name_query },
		.scan = scan,
		.sessions = { bss->sessions, &bss->session_slots_used, bss->cgroup_map },
		.targets = { bpf_map__fd(object->maps.targets), bss->sessions, scan },
		.wall = { object->links.inspect ? bpf_link__fd(object->links.inspect) : -1,
			  &bss->inspection, bss->wall_sessions, bss->sessions,
			  kernel->wall_failure },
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

static const char *advice(int error)
{
	char lockdown[128];

	read_short_file("/sys/kernel/security/lockdown", lockdown, sizeof(lockdown));
	if (strstr(lockdown, "[confidentiality]"))
		return "the kernel is in lockdown for confidentiality; boot with lockdown=integrity";
	if (error == EMFILE)
		return "raise the limit on open files (ulimit -n, or LimitNOFILE=)";
	if (error == EPERM)
		return "in a container, thprofd needs the host's user namespace and the bpf system call";
	return "thprof needs the BPF features of Linux 6.1; THPROF_DEBUG=1 shows the kernel's reason";
}

static int load(struct kernel *kernel, const struct config *config)
{
	/*
	 * Without a path, libbpf seeks a type that the kernel lacks (backing_file, on 6.1) in the
	 * modules' BTF, and listing that takes CAP_SYS_ADMIN.
	 */
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = BTF_PATH);

	refused[0] = '\0';
	libbpf_set_print(print_libbpf);
	kernel->object = thprof_bpf__open_opts(&options);

	int r = kernel->object ? configure(kernel, config) : -errno;

	r = r ?: thprof_bpf__load(kernel->object);
	r = r ?: hide_private_variables(kernel->object);
	r = r ?: run_bpf_program(bpf_program__fd(kernel->object->progs.introduce));
	return r ?: thprof_bpf__attach(kernel->object);
}

struct kernel *kernel_load(const struct config *config)
{
	CLEANUP(kernel_freep) struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	int r = load(kernel, config);

	/* Wall time asks the most of a kernel, and one with backports may have all but that. */
	if (r && kernel->object && r != -EPERM && r != -EMFILE && r != -ENOMEM) {
		error_format(&kernel->wall_failure,
			     "this kernel refuses the BPF programs for wall time%s: %s; %s",
			     refused, strerror(-r), advice(-r));
		thprof_bpf__destroy(kernel->object);
		r = load(kernel, config);
	}
	if (r) {
		log_info("cannot load the BPF programs%s: %s; %s", refused, strerror(-r),
			 advice(-r));
		return NULL;
	}
	if (kernel->wall_failure.text[0])
		log_warning("%s", kernel->wall_failure.text);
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
	if (kernel->object)
		thprof_bpf__destroy(kernel->object);
	free(kernel);
}
