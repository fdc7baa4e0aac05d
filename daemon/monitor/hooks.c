#include "daemon/monitor/hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

#include "daemon/monitor/file_checks.h"
#include "daemon/monitor/preflight.h"
#include "lib/base/io.h"

static int open_event(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
	attributes->size = sizeof(*attributes);

	int event =
		(int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return event < 0 ? -errno : event;
}

int open_self_ipi(const struct kernel *kernel, u32 cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW,
		.sample_period = 1,
		.wakeup_events = 1,
	};
	AUTO_CLOSE int event = open_event(&attributes, -1, (int)cpu);

	if (event < 0)
		return take_fd(&event);
	return bpf_map_update_elem(kernel->self_ipis, &cpu, &event, BPF_ANY) ?: take_fd(&event);
}

/* Before Linux 6.2, a thread adds up some faults by itself before the tracepoint tells of them. */
static bool batches_rss_by_thread(void)
{
	static _Atomic int batches = -1;

	if (batches < 0) {
		struct btf *types = btf__parse(BTF_PATH, NULL);

		batches = !types ||
			  btf__find_by_name_kind(types, "task_rss_stat", BTF_KIND_STRUCT) > 0;
		btf__free(types);
	}
	return batches;
}

static bool has_hugetlb_pages(void)
{
	char text[8192];

	read_short_file("/proc/meminfo", text, sizeof(text));

	const char *line = strstr(text, "\nHugetlb:");

	return line && strtoull(line + strlen("\nHugetlb:"), NULL, 10);
}

bool needs_fault_events(void)
{
	return batches_rss_by_thread() || has_hugetlb_pages();
}

int open_fault_event(int program, const struct fault_request *request)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = request->is_major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ
					    : PERF_COUNT_SW_PAGE_FAULTS_MIN,
		.sample_period = 1,
	};

	if (program < 0 || !needs_fault_events())
		return -ENOENT;

	AUTO_CLOSE int event = open_event(&attributes, -1, (int)request->cpu);

	return event < 0 ? take_fd(&event) : bpf_link_create(program, event, BPF_PERF_EVENT, NULL);
}

/* Tied to a task, the probe is planted in that task's memory alone, and counts all its threads. */
int open_probe(int program, const struct probe_request *request, int file)
{
	char path[64];
	u64 type_number;

	if (read_number_file("/sys/bus/event_source/devices/uprobe/type", 0, UINT32_MAX,
			     &type_number) < 0)
		return -ENOSYS;
	if (!request->tid || request->tid > INT32_MAX || !is_code_at(file, &request->offset, 1))
		return -EINVAL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);

	struct perf_event_attr attributes = {
		.type = type_number,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = request->offset,
	};
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = request->cookie);
	AUTO_CLOSE int event = open_event(&attributes, (pid_t)request->tid, -1);

	if (event < 0)
		return take_fd(&event);
	return bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

static int link_probes(int program, const char *path, const struct probes_request *request)
{
	u64 cookies[MAX_PROBES];

	for (u32 i = 0; i < request->count; i++)
		cookies[i] = request->first_cookie + i;

	/* The link_create part of union bpf_attr. */
	struct {
		u32 program, target, attach_type, flags;
		u64 path, offsets, reference_counters, cookies;
		u32 count, probe_flags, pid, zero;
	} attributes = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)request->offsets,
		.cookies = (uintptr_t)cookies,
		.count = request->count,
		.pid = request->pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return link < 0 ? -errno : link;
}

/*
 * Neither link can be made, since "/" is no file. A kernel that knows such links says so with
 * EBADF. The change that made them see all threads also made it refuse a negative pid first.
 */
bool has_multiple_probes(void)
{
	const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
					       ARRAY_SIZE(return_zero), &options);

	return program >= 0 &&
	       link_probes(program, "/", &(struct probes_request){ .count = 1 }) == -EBADF &&
	       link_probes(program, "/", &(struct probes_request){ .pid = -1, .count = 1 }) ==
		       -EINVAL;
}

int open_probes(int program, const struct probes_request *request, int file)
{
	char path[64];

	if (!request->pid || request->count > MAX_PROBES)
		return -EOPNOTSUPP;
	if (!is_code_at(file, request->offsets, request->count))
		return -EINVAL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	return link_probes(program, path, request);
}

int open_jvm_reader(const struct kernel *kernel, u32 pid)
{
	union bpf_iter_link_info info = { .task.pid = pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &info,
		    .iter_info_len = sizeof(info));

	return pid ? bpf_link_create(kernel->jvm_reader, 0, BPF_TRACE_ITER, &options) : -EINVAL;
}
