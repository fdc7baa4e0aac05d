/* Reads what a thread that is off its CPU waits in: the system call, and the file that it names. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/shared/waits.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_FROZEN 0x8000

#define PF_IO_WORKER 0x10

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_SOCKET 0140000
#define FAMILY_UNIX 1
#define SOCKET_CLOSED 7
#define SOCKET_LISTENS 10
#define POLL_OUTPUT 4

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

struct file___waits {
	void *private_data;
};

struct sock_common {
	unsigned short skc_family;
	unsigned char skc_state;
};

struct sock {
	struct sock_common __sk_common;
	__u32 sk_max_ack_backlog;
};

struct socket {
	struct sock *sk;
};

struct unix_sock {
	void *addr;
	struct sock *peer;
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

/* NULL if the descriptor is not open. */
INLINE struct file *open_file_of(struct task_struct___waits *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

/* An accepted socket inherits from its listener: a Unix socket the address, TCP the backlog. */
INLINE __u16 socket_role(struct file *file)
{
	struct socket *outer = BPF_CORE_READ((struct file___waits *)file, private_data);
	struct sock *socket = BPF_CORE_READ(outer, sk);
	struct unix_sock *local = (void *)socket;
	__u8 state = BPF_CORE_READ(socket, __sk_common.skc_state);

	if (state == SOCKET_LISTENS)
		return SITE_LISTENING;
	if (state == SOCKET_CLOSED)
		return 0;
	if (BPF_CORE_READ(socket, __sk_common.skc_family) != FAMILY_UNIX)
		return BPF_CORE_READ(socket, sk_max_ack_backlog) ? SITE_ACCEPTED : SITE_CONNECTED;
	if (!bpf_core_type_exists(struct unix_sock))
		return 0;

	bool has_name = BPF_CORE_READ(local, addr);
	struct unix_sock *peer = (void *)BPF_CORE_READ(local, peer);
	bool peer_has_name = BPF_CORE_READ(peer, addr);

	return has_name == peer_has_name ? 0 : has_name ? SITE_ACCEPTED : SITE_CONNECTED;
}

INLINE bool is_socket(struct file *file)
{
	struct inode___waits *inode = (void *)BPF_CORE_READ(file, f_inode);

	return (BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_SOCKET;
}

/* A poll of one socket is how a client waits for a reply with a timeout. `entry` is its pollfd. */
GLOBAL int read_polled_socket(struct wait_site *site, __u64 task, __u64 entry)
{
	struct file *file = open_file_of((void *)task, entry);

	if (site && file && is_socket(file))
		site->flags |=
			socket_role(file) | (entry >> 32 & POLL_OUTPUT ? SITE_POLLS_OUTPUT : 0);
	return 0;
}

INLINE void read_awaited_file(struct wait_site *site, struct task_struct___waits *task)
{
	struct file *file = open_file_of(task, site->arguments[0]);

	if (!file)
		return;
	if (is_socket(file))
		site->flags |= socket_role(file);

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
