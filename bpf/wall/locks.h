/*
 * Which lock a blocked thread waits for, and who holds it. A thread that ends a wait has just held
 * the lock, so the holder is looked for only if the wait goes on or may have timed out.
 */
#pragma once

#include "bpf/runtimes/hotspot/locks.h"
#include "bpf/unwind/files.h"
#include "bpf/wall/other_task.h"
#include "bpf/wall/wait_site.h"

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_COMMAND_LOCK_PI 6
#define FUTEX_COMMAND_LOCK_PI2 13
#define FUTEX_HAS_WAITERS 0x80000000
#define FUTEX_OWNER_MASK 0x3fffffff

/* What a waiter expects in the futex, and where glibc keeps the owner: from the futex's word. */
#define MUTEX_AWAITED 2
#define MUTEX_OWNER 8
#define RWLOCK_AWAITED 3
#define RWLOCK_WRITER 16

/* musl's plain mutex has this where others have their owner. */
#define MUSL_LOCKED 16

#define RWSEM_READER_OWNED 1
#define RWSEM_FLAGS 7

#define MAX_FILE_LOCKS 32

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct file_lock_context {
	struct list_head flc_flock, flc_posix;
};

struct inode___locks {
	struct file_lock_context *i_flctx;
};

struct file_lock_core {
	struct list_head flc_list, flc_blocked_requests;
	int flc_pid;
};

/* Before Linux 6.9. */
struct file_lock {
	struct list_head fl_list, fl_blocked_requests;
	int fl_pid;
};

typedef struct {
	__s64 counter;
} atomic_long_t;

struct rw_semaphore {
	atomic_long_t count, owner;
};

struct mm_struct___locked {
	struct rw_semaphore mmap_lock;
};

#pragma clang attribute pop

#define FILE_LOCK_OFFSET(member)                                                                   \
	(bpf_core_type_exists(struct file_lock_core)                                               \
		 ? bpf_core_field_offset(struct file_lock_core, flc_##member)                      \
		 : bpf_core_field_offset(struct file_lock, fl_##member))

INLINE struct wall_part *wait_of(struct unwinder *unwinder)
{
	return &unwinder->event.sample.wall;
}

/* Takes a thread of the waiter's own process as the holder, by the number that it has there. */
GLOBAL int adopt_holder(struct unwinder *unwinder, __u32 number, __u32 source)
{
	if (!unwinder || !number)
		return 0;

	struct task_struct *task = (void *)unwinder->task;
	struct task_struct *holder =
		(void *)task_by_number(task, BPF_CORE_READ(task, thread_pid, level), number);
	bool may_be_shared = source == HOLDER_OF_MUTEX &&
			     !(wait_of(unwinder)->site.arguments[1] & ~FUTEX_COMMAND_MASK);

	if (!holder || (!may_be_shared && BPF_CORE_READ(holder, tgid) != BPF_CORE_READ(task, tgid)))
		return 0;
	wait_of(unwinder)->lock.holder_source = source;
	return describe_other_task(&wait_of(unwinder)->holder, (__u64)holder);
}

/* A file's .bss is the anonymous mapping that follows its data. */
GLOBAL int locate_futex(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct awaited_lock *lock = &wait_of(unwinder)->lock;
	struct vma_search *search = &unwinder->search;
	struct file_key key;

	if (find_vma(search, lock->address) != VMA_FOUND ||
	    (!search->file && (find_vma(search, search->first - 1) != VMA_FOUND || !search->file)))
		return 0;
	read_file_key((void *)search->file, &key);

	const struct file_state *file = bpf_map_lookup_elem(&files, &key);

	lock->file = file ? file->id : 0;
	lock->offset = (search->page_offset << page_shift) + (lock->address - search->first);
	return 0;
}

INLINE __u32 read_int(READER, __u64 address)
{
	__u32 value;

	read_memory(SAME_READER, &value, sizeof(value), address);
	return value;
}

INLINE void read_futex_holder(READER)
{
	const struct wall_part *wait = wait_of(unwinder);
	__u32 command = wait->site.arguments[1] & FUTEX_COMMAND_MASK,
	      value = wait->site.arguments[2];
	__u64 address = wait->lock.address;
	__u32 source = HOLDER_CERTAIN;

	if (command == FUTEX_COMMAND_LOCK_PI || command == FUTEX_COMMAND_LOCK_PI2 ||
	    (value & FUTEX_HAS_WAITERS && (value & FUTEX_OWNER_MASK) != MUSL_LOCKED)) {
		/* The futex itself has the owner. */
	} else if (value == MUTEX_AWAITED) {
		address += MUTEX_OWNER;
		source = HOLDER_OF_MUTEX;
	} else if (value == RWLOCK_AWAITED) {
		address = (address & ~7ULL) + RWLOCK_WRITER;
		source = HOLDER_OF_RWLOCK;
	} else {
		return;
	}
	unwinder->runtime.owner = (struct owner_word){ address, read_int(SAME_READER, address) };
	adopt_holder(unwinder, unwinder->runtime.owner.value & FUTEX_OWNER_MASK, source);
}

/* The process whose lock on a file is awaited, by its global id; 0 if that is not one process. */
GLOBAL int find_blocking_process(__u64 list)
{
	__u64 link = word_at(true, (void *)list);
	int found = 0;

	for (int i = 0; i < MAX_FILE_LOCKS && link && link != list; i++) {
		void *lock = (void *)link - FILE_LOCK_OFFSET(list);
		void *waiters = lock + FILE_LOCK_OFFSET(blocked_requests);
		int pid = (int)word_at(true, lock + FILE_LOCK_OFFSET(pid));

		if (word_at(true, waiters) != (__u64)waiters) {
			if (pid <= 0 || (found && found != pid))
				return 0;
			found = pid;
		}
		link = word_at(true, (void *)link);
	}
	return link == list ? found : 0;
}

/* The kernel knows the process alone. So a holder with several threads gets no tid. */
GLOBAL int read_file_lock(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct wall_part *wait = wait_of(unwinder);
	struct task_struct *task = (void *)unwinder->task;
	struct file *file = open_file_of((void *)task, wait->site.arguments[0]);
	struct inode___locks *inode = (void *)BPF_CORE_READ(file, f_inode);
	struct file_lock_context *locks = BPF_CORE_READ(inode, i_flctx);

	bpf_probe_read_kernel_str(wait->lock.name, LOCK_NAME_SIZE,
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (!locks || wait->end != WAIT_GOES_ON)
		return 0;

	int pid = find_blocking_process(
		(__u64)locks +
		(wait->site.syscall == SYSCALL_FLOCK
			 ? bpf_core_field_offset(struct file_lock_context, flc_flock)
			 : bpf_core_field_offset(struct file_lock_context, flc_posix)));
	struct task_struct *holder = pid ? (void *)task_by_number(task, 0, pid) : NULL;

	if (!holder)
		return 0;
	wait->lock.holder_source = HOLDER_CERTAIN;
	describe_other_task(&wait->holder, (__u64)holder);
	if (BPF_CORE_READ(holder, signal, live.counter) > 1)
		wait->holder.tid = 0;
	return 0;
}

/* Of several readers the kernel remembers only the last, which may have left. */
GLOBAL int read_mmap_lock_writer(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct mm_struct___locked *mm = (void *)unwinder->search.mm;
	__u64 owner = bpf_core_field_exists(mm->mmap_lock.owner)
			      ? word_at(true, &mm->mmap_lock.owner)
			      : 0;

	if (owner <= RWSEM_FLAGS || owner & RWSEM_READER_OWNED)
		return 0;
	wait_of(unwinder)->lock.holder_source = HOLDER_OF_MMAP_LOCK;
	return describe_other_task(&wait_of(unwinder)->holder, owner & ~RWSEM_FLAGS);
}

/* For a sample that has its wait site, once the runtimes have walked its stack. */
INLINE void read_awaited_object(READER)
{
	struct wall_part *wait = wait_of(unwinder);

	if (wait->state != SAMPLE_BLOCKED || wait->site.flags & SITE_32_BIT)
		return;
	if (unwinder->stack.runtime.flags & RUNTIME_HANDED_GIL)
		wait->handover = unwinder->runtime.handover;
	if (wait->site.flags & SITE_UNINTERRUPTIBLE) {
		if (wait->end == WAIT_GOES_ON)
			read_mmap_lock_writer(unwinder);
	} else if (unwinder->stack.runtime.flags & RUNTIME_AT_LOCK) {
		wait->lock.address = unwinder->runtime.global_lock;
		adopt_holder(unwinder, unwinder->runtime.lock_holder, HOLDER_CERTAIN);
	} else if (wait->site.syscall == SYSCALL_FLOCK || wait->site.syscall == SYSCALL_FCNTL) {
		read_file_lock(unwinder);
	} else if ((wait->site.syscall == SYSCALL_POLL || wait->site.syscall == SYSCALL_PPOLL) &&
		   wait->site.arguments[1] == 1) {
		read_polled_socket(&wait->site, unwinder->task,
				   read_word(SAME_READER, arch_first_argument(&unwinder->saved)));
	} else if (wait->site.syscall == SYSCALL_FUTEX) {
		wait->lock.address = arch_futex_address(&unwinder->saved);
		if (unwinder->stack.runtime.flags & RUNTIME_AT_GIL) {
			wait->lock.address = unwinder->runtime.global_lock;
		} else if (!find_java_lock(SAME_READER)) {
			locate_futex(unwinder);
			read_futex_holder(SAME_READER);
			return;
		}
		adopt_holder(unwinder, unwinder->runtime.lock_holder, HOLDER_CERTAIN);
	}
}

/* For the current task. */
GLOBAL int read_own_awaited_object(struct unwinder *unwinder)
{
	if (unwinder)
		read_awaited_object(unwinder, NULL, false);
	return 0;
}

/* In the count of a rw_semaphore: a writer has it, or someone waits for it. */
#define RWSEM_CONTENDED 3

/* Whether a read of this address space might block. */
INLINE bool is_mmap_lock_contended(__u64 mm)
{
	struct mm_struct___locked *locked = (void *)mm;

	return word_at(true, &locked->mmap_lock.count) & RWSEM_CONTENDED;
}
