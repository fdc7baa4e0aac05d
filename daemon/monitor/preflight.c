#include "daemon/monitor/preflight.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/resource.h>

#include "lib/base/io.h"
#include "lib/base/log.h"

#define URGENT_NICE (-10)

/* For the BPF object, the channels and a few clients; the clocks of one session come on top. */
#define FEWEST_FILES 192
#define AMPLE_FILES 1024

#define GRANT_IT "run thprofd as root, or as its service"

bool has_capability(int capability)
{
	cap_t capabilities = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;

	if (capabilities)
		cap_get_flag(capabilities, capability, CAP_EFFECTIVE, &value);
	cap_free(capabilities);
	return value == CAP_SET;
}

static bool may_sample(void)
{
	u64 paranoia;

	if (has_capability(CAP_SYS_ADMIN))
		return true;
	if (!has_capability(CAP_BPF))
		return log_error(false, "cannot load BPF programs without CAP_BPF; " GRANT_IT);
	if (!has_capability(CAP_PERFMON))
		return log_error(false, "cannot sample without CAP_PERFMON; " GRANT_IT);
	if (read_number_file("/proc/sys/kernel/perf_event_paranoid", 3, UINT64_MAX, &paranoia) == 0)
		return log_error(
			false,
			"cannot sample without CAP_SYS_ADMIN while kernel.perf_event_paranoid is %llu; set it to 2, or " GRANT_IT,
			paranoia);
	return true;
}

static void warn_of_unreadable_files(void)
{
	if (!has_capability(CAP_SYS_PTRACE))
		log_warning(
			"without CAP_SYS_PTRACE, other users' deleted or contained binaries get no names; " GRANT_IT);
	if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
		log_warning(
			"without CAP_DAC_READ_SEARCH, other users' private binaries get no names; " GRANT_IT);
	if (!has_capability(CAP_SYS_ADMIN) && !has_capability(CAP_CHECKPOINT_RESTORE))
		log_warning(
			"without CAP_CHECKPOINT_RESTORE, deleted binaries get no names; " GRANT_IT);
}

/* Each recording holds two descriptors for each CPU. */
static bool has_enough_files(void)
{
	u64 needed = FEWEST_FILES + 2 * MAX(libbpf_num_possible_cpus(), 0);
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return true;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_max < needed)
		return log_error(
			false,
			"cannot run with a limit of %llu open files; raise it to %llu at least, with ulimit -n or LimitNOFILE=",
			(u64)files.rlim_max, needed);
	if (files.rlim_max < AMPLE_FILES)
		log_warning(
			"with a limit of %llu open files, clients may have to wait and binaries may get no names; raise it with ulimit -n or LimitNOFILE=",
			(u64)files.rlim_max);
	return true;
}

bool preflight(void)
{
	/* On a busy machine, files must be opened while their processes live, and the ring read. */
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, URGENT_NICE);
	if (!has_enough_files() || !may_sample())
		return false;
	if (access(BTF_PATH, R_OK) < 0)
		return log_error(
			false,
			"cannot read the kernel's BTF at " BTF_PATH
			": %s; mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y",
			strerror(errno));
	warn_of_unreadable_files();
	return true;
}
