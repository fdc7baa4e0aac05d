#include "daemon/worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "daemon/ipc/worker_setup.h"

static const int plain_calls[] = {
	SCMP_SYS(accept4),
	SCMP_SYS(brk),
	SCMP_SYS(clock_gettime),
	SCMP_SYS(clock_nanosleep),
	SCMP_SYS(close),
	SCMP_SYS(epoll_create1),
	SCMP_SYS(epoll_ctl),
	SCMP_SYS(epoll_pwait),
	SCMP_SYS(epoll_pwait2),
	SCMP_SYS(epoll_wait),
	SCMP_SYS(eventfd2),
	SCMP_SYS(exit),
	SCMP_SYS(exit_group),
	SCMP_SYS(fdatasync),
	SCMP_SYS(fstat),
	SCMP_SYS(ftruncate),
	SCMP_SYS(futex),
	SCMP_SYS(getpid),
	SCMP_SYS(getrandom),
	SCMP_SYS(getsockopt),
	SCMP_SYS(gettid),
	SCMP_SYS(lseek),
	SCMP_SYS(madvise),
	SCMP_SYS(mremap),
	SCMP_SYS(munmap),
	SCMP_SYS(newfstatat),
	SCMP_SYS(pread64),
	SCMP_SYS(read),
	SCMP_SYS(recvmsg),
	SCMP_SYS(restart_syscall),
	SCMP_SYS(rseq),
	SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn),
	SCMP_SYS(sched_yield),
	SCMP_SYS(sendmsg),
	SCMP_SYS(set_robust_list),
	SCMP_SYS(signalfd4),
	SCMP_SYS(timerfd_create),
	SCMP_SYS(timerfd_settime),
	SCMP_SYS(write),
	SCMP_SYS(writev),
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	/* To report an error, and to stop the threads for the leak check. */
	SCMP_SYS(clone),
	SCMP_SYS(getdents),
	SCMP_SYS(getdents64),
	SCMP_SYS(getppid),
	SCMP_SYS(nanosleep),
	SCMP_SYS(open),
	SCMP_SYS(openat),
	SCMP_SYS(pipe),
	SCMP_SYS(pipe2),
	SCMP_SYS(prctl),
	SCMP_SYS(prlimit64),
	SCMP_SYS(ptrace),
	SCMP_SYS(readlink),
	SCMP_SYS(rt_sigaction),
	SCMP_SYS(sched_getaffinity),
	SCMP_SYS(sigaltstack),
	SCMP_SYS(wait4),
#endif
};

static const int bpf_commands[] = {
	BPF_MAP_LOOKUP_ELEM, BPF_MAP_UPDATE_ELEM, BPF_MAP_DELETE_ELEM,	BPF_MAP_GET_NEXT_KEY,
	BPF_PROG_TEST_RUN,   BPF_ITER_CREATE,	  BPF_MAP_LOOKUP_BATCH,
};

static int compare_fds(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

int sandbox_close_others(int *kept, size_t count)
{
	int first = STDERR_FILENO + 1;

	qsort(kept, count, sizeof(*kept), compare_fds);
	for (size_t i = 0; i < count; i++) {
		if (kept[i] > first && close_range(first, kept[i] - 1, 0) < 0)
			return -errno;
		first = MAX(first, kept[i] + 1);
	}
	return close_range(first, ~0U, 0) < 0 ? -errno : 0;
}

int sandbox_drop_privilege(void)
{
	cap_t none = cap_init();
	int r = 0;

	if (!none || cap_set_proc(none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		r = -errno;
	cap_free(none);
#ifndef __SANITIZE_ADDRESS__
	/* It holds other users' stacks, so its own user may neither trace it nor get its core. */
	if (r == 0 && prctl(PR_SET_DUMPABLE, 0) < 0)
		r = -errno;
#endif
	return r;
}

#define ARGUMENT_IS(number, value) ((struct scmp_arg_cmp){ number, SCMP_CMP_EQ, (u32)(value), 0 })

#define ALLOW_IF(call, ...)                                                                        \
	seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, SCMP_SYS(call),                             \
			       ARRAY_SIZE(((struct scmp_arg_cmp[]){ __VA_ARGS__ })),               \
			       (struct scmp_arg_cmp[]){ __VA_ARGS__ })

static int add_rules(scmp_filter_ctx filter, pid_t monitor)
{
	const struct scmp_arg_cmp not_executable = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);
	int r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);

	for (size_t i = 0; i < ARRAY_SIZE(plain_calls); i++)
		r = r ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain_calls[i], 0);
	for (size_t i = 0; i < ARRAY_SIZE(bpf_commands); i++)
		r = r ?: ALLOW_IF(bpf, ARGUMENT_IS(0, bpf_commands[i]));
	r = r ?: ALLOW_IF(getpriority, ARGUMENT_IS(1, 0));
	r = r ?: ALLOW_IF(setpriority, ARGUMENT_IS(0, PRIO_PROCESS), ARGUMENT_IS(1, 0));
	r = r ?: ALLOW_IF(mmap, not_executable);
	r = r ?: ALLOW_IF(mprotect, not_executable);
	r = r ?: ALLOW_IF(fcntl, ARGUMENT_IS(1, F_GETFD));
	r = r ?: ALLOW_IF(tgkill, ARGUMENT_IS(0, getpid()));
	return r ?: ALLOW_IF(kill, ARGUMENT_IS(0, monitor), ARGUMENT_IS(1, WORKER_READY_SIGNAL));
}

/* Other calls fail rather than kill: libc tries some, and does without them. */
int sandbox_filter_calls(pid_t monitor)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));

	if (!filter)
		return -ENOMEM;

	int r = add_rules(filter, monitor) ?: seccomp_load(filter);

	seccomp_release(filter);
	return r;
}
