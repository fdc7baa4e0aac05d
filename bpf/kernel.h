/*
 * The few members of kernel structures that the programs read. libbpf finds their offsets in the
 * running kernel's BTF; a name with three underscores is another version of the same structure.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

#define SIGNAL_GROUP_EXIT 0x4

#define VM_EXEC 0x4
#define VM_SHARED 0x8

#define OVERLAYFS_SUPER_MAGIC 0x794c7630

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

typedef struct {
	int counter;
} atomic_t;

struct inode {
	atomic_t i_writecount;
	unsigned long i_ino;
	__s64 i_size;
	__u32 i_generation;
	struct super_block *i_sb;
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct inode___6_1 {
	struct timespec64 i_ctime;
};

struct inode___6_6 {
	struct timespec64 __i_ctime;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct super_block *d_sb;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	void *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct backing_file {
	struct path user_path;
};

struct fs_struct {
	struct path root;
};

struct maple_tree {
	void *ma_root;
};

typedef struct {
	void *vdso;
} mm_context_t;

struct mm_struct {
	struct maple_tree mm_mt;
	struct file *exe_file;
	unsigned long start_code, start_stack;
	unsigned long arg_start, arg_end, env_start, env_end;
	mm_context_t context;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
};

struct pid_namespace;

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
	struct cgroup *cgroup;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

enum cgroup_subsys_id {
	pids_cgrp_id
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct signal_struct {
	atomic_t live;
	unsigned int flags;
};

typedef struct {
	__u32 val;
} kuid_t;

typedef struct {
	__u32 val;
} kgid_t;

struct user_namespace {
	int level;
};

typedef struct {
	__u64 val;
} kernel_cap_t;

struct cred {
	kuid_t uid, euid, suid;
	kgid_t gid, egid, sgid;
	kernel_cap_t cap_permitted;
	struct user_namespace *user_ns;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long long run_delay;
};

struct uprobe_task {
	void *active_uprobe;
	unsigned long vaddr, xol_vaddr;
};

struct thread_struct {
	unsigned long fsbase;
};

struct task_struct {
	void *stack;
	unsigned int __state, flags;
	int on_cpu;
	unsigned int in_execve : 1;
	int pid, tgid;
	__u64 start_time, self_exec_id;
	char comm[16];
	struct task_struct *group_leader, *real_parent;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct css_set *cgroups;
	struct uprobe_task *utask;
	struct signal_struct *signal;
	const struct cred *real_cred;
	struct sched_entity se;
	struct sched_info sched_info;
	unsigned long nvcsw, nivcsw;
	unsigned long sas_ss_sp, sas_ss_size;
	int *clear_child_tid;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
	__u64 session_id, seq_num;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

/*
 * The verifier checks a GLOBAL function once, by its prototype, and not again at each call. Linux
 * 6.1 and 6.12 allow calls to nest 8 deep, a bpf_loop() callback counting as one.
 */
#define GLOBAL __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

/* Hides from the compiler what it knows of a value, so that it keeps a check for the verifier. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

/* What a bpf_loop() callback returns. The verifier must see that it is 0 or 1. */
INLINE long stop_loop_if(long done)
{
	OPAQUE(done);
	return done ? 1 : 0;
}
