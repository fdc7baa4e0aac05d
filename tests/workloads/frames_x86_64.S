/* Hand-written functions of (turns, callback): each spins for a while, and then calls back. */

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro spin_and_call
1:	dec %rdi
	jnz 1b
	call *%rsi
.endm

	.text

/* No unwind data, and rubbish in the frame pointer. */
function bare_assembly
	push %rbp
	push %rbx
	sub $40, %rsp
	mov $-1, %rbp
	spin_and_call
	add $40, %rsp
	pop %rbx
	pop %rbp
	ret
	.size bare_assembly, . - bare_assembly

/* No unwind data and no size, and a stack pointer that only another register can restore. */
function realigning_assembly
	push %rbx
	mov %rsp, %rbx
	sub $200, %rsp
	and $-64, %rsp
	spin_and_call
	mov %rbx, %rsp
	pop %rbx
	ret

/* As cryptographic code does: the old stack pointer is kept in the frame. */
function saved_sp_assembly
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $200, %rsp
	and $-64, %rsp
	mov %rax, 24(%rsp)
	/* cfa = *(rsp + 24) + 8 */
	.cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 8
	spin_and_call
	mov 24(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size saved_sp_assembly, . - saved_sp_assembly

function anchored_assembly
	.cfi_startproc
	push %r12
	.cfi_def_cfa_offset 16
	.cfi_offset %r12, -16
	mov %rsp, %r12
	.cfi_def_cfa_register %r12
	sub $200, %rsp
	and $-64, %rsp
	spin_and_call
	mov %r12, %rsp
	.cfi_def_cfa_register %rsp
	pop %r12
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size anchored_assembly, . - anchored_assembly

/* Its unwind data leaves out the push, and so gives a stack address for the return address. */
function lying_assembly
	.cfi_startproc
	push %rsp
	spin_and_call
	pop %rax
	ret
	.cfi_endproc
	.size lying_assembly, . - lying_assembly

/* Its unwind data has one of the three pushes, and so gives zero for the return address. */
function zeroing_assembly
	.cfi_startproc
	push $0
	.cfi_def_cfa_offset 16
	push $0
	push $0
	spin_and_call
	add $24, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size zeroing_assembly, . - zeroing_assembly

/* These two take the top of a stack and a fiber's function. This one plants a return address. */
function jump_to_fiber
	mov %rdi, %rsp
	push %rdx
	jmp *%rsi
	.size jump_to_fiber, . - jump_to_fiber

function call_fiber
	mov %rdi, %rsp
	lea fiber_trampoline(%rip), %rax
	jmp *%rax
	.size call_fiber, . - call_fiber

function fiber_trampoline
	call *%rsi
	ud2
	.size fiber_trampoline, . - fiber_trampoline

	.balign 16
	ud2
	.balign 16
function after_fiber
	ret
	.size after_fiber, . - after_fiber

/* The signal arrives at an instruction that is no call, and here is the function's first. */
function interrupted
	.cfi_startproc
	ud2
	ret
	.cfi_endproc
	.size interrupted, . - interrupted

	.section .note.GNU-stack, "", @progbits
