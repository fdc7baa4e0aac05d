/* The registers that an arm64 kernel saves when it is entered. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared/unwind.h"

/* The start of struct pt_regs. Up to `flags` it is part of the kernel's ABI. */
struct saved_registers {
	__u64 x[31], sp, pc, flags;
	__u64 first_argument; /* of a system call, whose result takes its place in x0 */
	__s32 syscall;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};

#pragma clang attribute pop

/* The words of registers with which the context of a perf event's program begins. */
#define ARCH_PERF_REGISTERS 34

/* irq_work comes as an interrupt from a CPU to itself. Any other that comes first does as well. */
#define ARCH_IRQ_WORK_TRACEPOINT "ipi_entry"

/* In glibc's descriptor of a thread: its id, and the first value of pthread_setspecific(). */
#define GLIBC_THREAD_ID 0xd0
#define ARCH_GLIBC_SPECIFIC 0x118

/* Of a pthread_mutex_t. */
#define ARCH_MUTEX_SIZE 48UL

#define MAX_THREAD_DESCRIPTOR 4096
#define KERNEL_TOP_BITS (~0ULL << 55)
#define FLAG_32_BIT 0x10
#define SYSCALL_FCNTL 25
#define SYSCALL_FLOCK 32
#define SYSCALL_PPOLL 73
#define SYSCALL_POLL SYSCALL_PPOLL
#define SYSCALL_SEMTIMEDOP 192
#define SYSCALL_SEMOP 193
#define SYSCALL_FUTEX 98
#define SYSCALL_CLONE 220
#define SYSCALL_CLONE3 435

/* Set between open and load: the bits of a return address that may hold its signature. */
const volatile __u64 signature_bits;

/* Whether the thread runs 32-bit code, which no rule describes. */
INLINE bool arch_is_foreign(const struct saved_registers *saved)
{
	return saved->flags & FLAG_32_BIT;
}

/* Whether the thread has just been born on a stack of its own, where nothing has called it. */
INLINE bool arch_is_newborn(const struct saved_registers *saved)
{
	return !saved->x[0] && (saved->syscall == SYSCALL_CLONE3 ||
				(saved->syscall == SYSCALL_CLONE && saved->x[1]));
}

/* Of the system call that the thread is in. */
INLINE __u64 arch_first_argument(const struct saved_registers *saved)
{
	return saved->first_argument;
}

/* The futex that the thread is in a system call on, or 0. */
INLINE __u64 arch_futex_address(const struct saved_registers *saved)
{
	return saved->syscall == SYSCALL_FUTEX ? arch_first_argument(saved) : 0;
}

/*
 * What pthread_self() gives in the task, with glibc. The kernel learns of a new thread register
 * only when the task next leaves its CPU, but is told at once where the thread's id is.
 */
INLINE __u64 arch_thread_pointer(struct task_struct *task)
{
	return (__u64)BPF_CORE_READ(task, clear_child_tid) - GLIBC_THREAD_ID;
}

/* For any other C library: whether that is `thread`. It lies just below the thread register. */
INLINE bool arch_is_near_thread_register(struct task_struct *task, __u64 thread)
{
	return BPF_CORE_READ((struct task_struct___arm64 *)task, thread.uw.tp_value) - thread <
	       MAX_THREAD_DESCRIPTOR;
}

/* Where musl's descriptor points to the values of pthread_setspecific(). */
INLINE __u64 arch_musl_specific(struct task_struct *task)
{
	return BPF_CORE_READ((struct task_struct___arm64 *)task, thread.uw.tp_value) - 88;
}

INLINE bool follows_kernel_call(__u64 address)
{
	__u32 before = 0;

	bpf_probe_read_kernel(&before, sizeof(before), (void *)address - sizeof(before));
	return (before & 0xfc000000) == 0x94000000 || (before & 0xfffffc1f) == 0xd63f0000;
}

/*
 * Reads the kernel stack that a clock event has interrupted; returns its size, or an error. The
 * kernel follows frame records, and so misses the caller of a function that has made none. The link
 * register goes in second place for that, or the pc again if it adds nothing.
 */
INLINE long arch_kernel_stack(struct saved_registers *interrupted, __u64 *frames, __u32 size)
{
	long got = size < sizeof(*frames)
			   ? 0
			   : bpf_get_stack(interrupted, frames + 1, size - sizeof(*frames), 0);
	__u64 link = interrupted->x[GPR_LINK] | signature_bits | KERNEL_TOP_BITS;

	if (got <= 0)
		return got;
	frames[0] = frames[1];
	frames[1] = link != frames[2] && follows_kernel_call(link) ? link - 2 : frames[0] + 2;
	return got + (long)sizeof(*frames);
}

INLINE void arch_first_state(const struct saved_registers *saved, struct unwind_state *state)
{
	state->pc = saved->pc;
	/* They are saved in the order of their DWARF numbers. */
	__builtin_memcpy(state->registers, saved, sizeof(state->registers));
	state->known = GPR_ALL;
	state->in_memory = state->chained = 0;
	state->signature_bits = signature_bits;
	/* The pc is past the call, unless exec has just cleared the registers for a new program. */
	state->after_call = saved->syscall >= 0 && (__s32)saved->x[8] == saved->syscall;
}
