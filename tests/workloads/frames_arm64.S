/* Hand-written functions of (turns, callback): each spins for a while, and then calls back. */

.macro function name
	.globl \name
	.type \name, %function
\name:
.endm

.macro spin_and_call
1:	subs x0, x0, #1
	b.ne 1b
	blr x1
.endm

	.text

/* No unwind data, rubbish in the frame pointer, and a frame too large for one instruction. */
function bare_assembly
	mov x12, #40016
	sub sp, sp, x12
	stp x29, x30, [sp, #16]
	mov x29, #-1
	spin_and_call
	ldp x29, x30, [sp, #16]
	mov x12, #40016
	add sp, sp, x12
	ret
	.size bare_assembly, . - bare_assembly

/* No unwind data and no size, and a stack pointer that only another register can restore. */
function realigning_assembly
	stp x19, x30, [sp, #-16]!
	mov x19, sp
	sub x9, sp, #200
	and sp, x9, #-64
	spin_and_call
	mov sp, x19
	ldp x19, x30, [sp], #16
	ret

/* As cryptographic code does: the old stack pointer is kept in the frame. */
function saved_sp_assembly
	.cfi_startproc
	str x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -16
	mov x10, sp
	.cfi_def_cfa_register x10
	sub x9, sp, #200
	and sp, x9, #-64
	str x10, [sp, #24]
	/* cfa = *(sp + 24) + 16 */
	.cfi_escape 0x0f, 5, 0x8f, 24, 0x06, 0x23, 16
	spin_and_call
	ldr x10, [sp, #24]
	mov sp, x10
	.cfi_def_cfa sp, 16
	ldr x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	ret
	.cfi_endproc
	.size saved_sp_assembly, . - saved_sp_assembly

function anchored_assembly
	.cfi_startproc
	stp x20, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x20, -16
	.cfi_offset x30, -8
	mov x20, sp
	.cfi_def_cfa_register x20
	sub x9, sp, #200
	and sp, x9, #-64
	spin_and_call
	mov sp, x20
	ldp x20, x30, [sp], #16
	.cfi_def_cfa sp, 0
	.cfi_restore x20
	.cfi_restore x30
	ret
	.cfi_endproc
	.size anchored_assembly, . - anchored_assembly

/* Its unwind data mixes up the pair, and so gives a stack address for the return address. */
function lying_assembly
	.cfi_startproc
	mov x9, sp
	stp x9, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -16
	spin_and_call
	ldp x9, x30, [sp], #16
	ret
	.cfi_endproc
	.size lying_assembly, . - lying_assembly

/* The same, with zero for the return address. */
function zeroing_assembly
	.cfi_startproc
	stp xzr, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -16
	spin_and_call
	ldp x9, x30, [sp], #16
	ret
	.cfi_endproc
	.size zeroing_assembly, . - zeroing_assembly

/* These two take the top of a stack and a fiber's function. This one plants a return address. */
function jump_to_fiber
	mov sp, x0
	mov x30, x2
	mov x16, x1
	br x16
	.size jump_to_fiber, . - jump_to_fiber

function call_fiber
	mov sp, x0
	adr x30, fiber_trampoline
	ret
	.size call_fiber, . - call_fiber

function fiber_trampoline
	blr x1
	brk #0
	.size fiber_trampoline, . - fiber_trampoline

	.balign 16
	brk #0
	.balign 16
function after_fiber
	ret
	.size after_fiber, . - after_fiber

/* Its first instruction raises a signal, with the return address only in the link register. */
function interrupted
	.cfi_startproc
	udf #0
	ret
	.cfi_endproc
	.size interrupted, . - interrupted

	.section .note.GNU-stack, "", %progbits
