/* The registers that an x86-64 kernel saves when it is entered. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared/unwind.h"

/* struct pt_regs, whose layout is part of the kernel's ABI. */
struct saved_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__s64 syscall;
	__u64 pc, cs, flags, sp, ss;
};

/* The words of registers with which the context of a perf event's program begins. */
#define ARCH_PERF_REGISTERS 21

#define ARCH_IRQ_WORK_TRACEPOINT "irq_work_entry"

/* It leaves the pc past itself. */
#define ARCH_BREAKPOINT 0xcc

/* Whether these 8 bytes are Go's stack check, which ends in a short or a long jbe, and one more. */
#define ARCH_ENDS_STACK_CHECK(bytes)                                                               \
	(((bytes) >> 40 & 0xff) == 0x76 || ((bytes) >> 8 & 0xffff) == 0x860f)

/* In glibc's descriptor of a thread: the first value of pthread_setspecific(). */
#define ARCH_GLIBC_SPECIFIC 0x318

/* Of a pthread_mutex_t. */
#define ARCH_MUTEX_SIZE 40UL

#define USER32_CS 0x23
#define SYSCALL_CLONE 56
#define SYSCALL_POLL 7
#define SYSCALL_FCNTL 72
#define SYSCALL_FLOCK 73
#define SYSCALL_SEMOP 65
#define SYSCALL_SEMTIMEDOP 220
#define SYSCALL_PPOLL 271
#define SYSCALL_FUTEX 202
#define SYSCALL_CLONE3 435

/* Where glibc has a thread's id, from its pthread_t. */
#define GLIBC_THREAD_ID 720

/* Whether the thread runs 32-bit code, which no rule describes. */
INLINE bool arch_is_foreign(const struct saved_registers *saved)
{
	return (__u16)saved->cs == USER32_CS;
}

/* Whether the thread has just been born on a stack of its own, where nothing has called it. */
INLINE bool arch_is_newborn(const struct saved_registers *saved)
{
	return !saved->ax &&
	       (saved->syscall == SYSCALL_CLONE3 || (saved->syscall == SYSCALL_CLONE && saved->si));
}

/* Of the system call that the thread is in. */
INLINE __u64 arch_first_argument(const struct saved_registers *saved)
{
	return saved->di;
}

/* The futex that the thread is in a system call on, or 0. */
INLINE __u64 arch_futex_address(const struct saved_registers *saved)
{
	return saved->syscall == SYSCALL_FUTEX ? arch_first_argument(saved) : 0;
}

/* What pthread_self() gives in the task, with glibc and with musl. */
INLINE __u64 arch_thread_pointer(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread.fsbase);
}

/* Where musl's descriptor points to the values of pthread_setspecific(). */
INLINE __u64 arch_musl_specific(struct task_struct *task)
{
	return arch_thread_pointer(task) + 128;
}

/* The thread register is the descriptor itself, so nothing else near it is one. */
INLINE bool arch_is_near_thread_register(struct task_struct *task __attribute__((unused)),
					 __u64 thread __attribute__((unused)))
{
	return false;
}

/* Reads the kernel stack that a clock event has interrupted; returns its size, or an error. */
INLINE long arch_kernel_stack(struct saved_registers *interrupted, __u64 *frames, __u32 size)
{
	return bpf_get_stack(interrupted, frames, size, 0);
}

INLINE void arch_first_state(const struct saved_registers *saved, struct unwind_state *state)
{
	state->pc = saved->pc;
	state->registers[GPR_AX] = saved->ax;
	state->registers[GPR_DX] = saved->dx;
	state->registers[GPR_CX] = saved->cx;
	state->registers[GPR_BX] = saved->bx;
	state->registers[GPR_SI] = saved->si;
	state->registers[GPR_DI] = saved->di;
	state->registers[GPR_FP] = saved->bp;
	state->registers[GPR_SP] = saved->sp;
	state->registers[GPR_R8] = saved->r8;
	state->registers[GPR_R9] = saved->r9;
	state->registers[GPR_R10] = saved->r10;
	state->registers[GPR_R11] = saved->r11;
	state->registers[GPR_R12] = saved->r12;
	state->registers[GPR_R13] = saved->r13;
	state->registers[GPR_R14] = saved->r14;
	state->registers[GPR_R15] = saved->r15;
	state->known = GPR_ALL;
	state->in_memory = state->chained = 0;
	/* The syscall instruction leaves the next address in rcx, and may be its function's last.
	 */
	state->after_call = saved->syscall >= 0 && saved->cx == saved->pc;
}
