/* Reads what a thread that is off its CPU waits in: the system call, and the file that it names. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/shared/waits.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_FROZEN 0x8000

#define PF_IO_WORKER 0x10

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct inode___waits {
	unsigned short i_mode;
};

struct task_struct___waits {
	struct files_struct *files;
	unsigned int in_iowait : 1;
	unsigned int frozen : 1;
};

#pragma clang attribute pop

/* One saved register: all of them would take too much of the stack. */
#define SAVED(registers, name)                                                                     \
	({                                                                                         \
		__u32 value_ = 0;                                                                  \
		bpf_probe_read_kernel(&value_, sizeof(value_), &(registers)->name);                \
		value_;                                                                            \
	})

INLINE void read_syscall(struct wait_site *site, const struct saved_registers *saved)
{
	site->syscall = (__s32)SAVED(saved, syscall);
#if defined(__TARGET_ARCH_x86)
	bool is_32_bit = (__u16)SAVED(saved, cs) == USER32_CS;

	site->arguments[0] = is_32_bit ? SAVED(saved, bx) : SAVED(saved, di);
	site->arguments[1] = is_32_bit ? SAVED(saved, cx) : SAVED(saved, si);
	site->arguments[2] = SAVED(saved, dx);
#else
	bool is_32_bit = SAVED(saved, flags) & FLAG_32_BIT;

	site->arguments[0] = SAVED(saved, first_argument);
	site->arguments[1] = SAVED(saved, x[1]);
	site->arguments[2] = SAVED(saved, x[2]);
#endif
	if (is_32_bit)
		site->flags |= SITE_32_BIT;
}

INLINE void read_awaited_file(struct wait_site *site, struct task_struct___waits *task)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (site->arguments[0] >= BPF_CORE_READ(table, max_fds))
		return;
	bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + site->arguments[0]);

	struct inode *inode = BPF_CORE_READ(file, f_inode);

	site->file_mode = BPF_CORE_READ((struct inode___waits *)inode, i_mode);
	site->file_system = BPF_CORE_READ(inode, i_sb, s_magic);
	bpf_probe_read_kernel(site->file_name, sizeof(site->file_name),
			      BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

/* A global function takes no pointers to kernel objects, but may find their addresses in memory. */
struct sleeper {
	__u64 task, registers;
};

GLOBAL int read_site_of(struct wait_site *site, const struct sleeper *sleeper, __u32 sleep_state)
{
	if (!site || !sleeper)
		return 0;

	struct task_struct___waits *task = (void *)sleeper->task;

	*site = (struct wait_site){ .syscall = NO_SYSCALL };
	/* The cgroup freezer also counts a wait for a vfork as frozen, which is uninterruptible. */
	if (sleep_state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN) ||
	    (!(sleep_state & TASK_UNINTERRUPTIBLE) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen)))
		site->flags |= SITE_STOPPED;
	if (sleep_state & TASK_UNINTERRUPTIBLE)
		site->flags |= SITE_UNINTERRUPTIBLE;
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
		site->flags |= SITE_IOWAIT;
	/* A worker of io_uring has a copy of its creator's registers. */
	if (BPF_CORE_READ((struct task_struct *)task, flags) & (PF_KTHREAD | PF_IO_WORKER)) {
		site->flags |= SITE_KERNEL_THREAD;
		return 0;
	}
	read_syscall(site, (void *)sleeper->registers);
	if (site->syscall != NO_SYSCALL)
		read_awaited_file(site, task);
	return 0;
}

/* `sleep_state` is the task's __state while it was blocked. */
INLINE void read_wait_site(struct wait_site *site, struct task_struct *task, __u32 sleep_state)
{
	struct sleeper sleeper = { (__u64)task, bpf_task_pt_regs(task) };

	read_site_of(site, &sleeper, sleep_state);
}
