/*
 * Where Ruby has what the walk reads. It installs no header with these structures, so the offsets
 * follow its sources: vm_core.h, method.h, iseq.h, shape.h, internal/class.h and thread_pthread.h.
 */
#pragma once

#include "bpf/shared/ruby.h"

/* Any object. */
#define RUBY_SLOT_SIZE 40
#define RUBY_TYPE_MASK 0x1f
#define RUBY_T_CLASS 0x02
#define RUBY_T_MODULE 0x03
#define RUBY_T_STRING 0x05
#define RUBY_T_ARRAY 0x07
#define RUBY_T_IMEMO 0x1a
#define RUBY_T_MOVED 0x1e

/* The interpreter's own objects, with their subtype. */
#define RUBY_IMEMO_MASK (0xf000 | RUBY_TYPE_MASK)
#define RUBY_IMEMO_CREF (0x1000 | RUBY_T_IMEMO)
#define RUBY_IMEMO_SVAR (0x2000 | RUBY_T_IMEMO)
#define RUBY_IMEMO_METHOD (0x6000 | RUBY_T_IMEMO)
#define RUBY_IMEMO_ISEQ (0x7000 | RUBY_T_IMEMO)

#define RUBY_STRING_ON_HEAP 0x2000
#define RUBY_STRING_LENGTH 16
#define RUBY_STRING_BYTES 24 /* or the pointer to them */
#define RUBY_3_1_EMBEDDED_LENGTH(flags) ((flags) >> 14 & 31)
#define RUBY_3_1_EMBEDDED_BYTES 16

#define RUBY_ARRAY_IS_EMBEDDED 0x2000
#define RUBY_ARRAY_EMBEDDED_ITEMS 16
#define RUBY_ARRAY_ITEMS 32

#define RUBY_DATA_POINTER 32

/* rb_execution_context_t */
#define RUBY_CONTEXT_STACK 0
#define RUBY_CONTEXT_STACK_WORDS 8
#define RUBY_CONTEXT_FRAME 16
#define RUBY_CONTEXT_INTERRUPTS 32
#define RUBY_CONTEXT_FIBER 40
#define RUBY_CONTEXT_THREAD 48
#define RUBY_CONTEXT_SIZE 56
#define RUBY_WAKING_INTERRUPTS 0xa /* by another thread, and by a signal */

/* rb_control_frame_t */
#define RUBY_FRAME_PC 0
#define RUBY_FRAME_ISEQ 16
#define RUBY_FRAME_ENVIRONMENT 32

/* The words of an environment, up to the one that points to it. */
struct ruby_environment {
	__u64 method; /* or a cref, an svar, or 0 */
	__u64 outer;  /* with a tag, unless it is local */
	__u64 flags;
};

#define RUBY_OUTER_TAG 3ULL
#define RUBY_IS_LOCAL 0x02  /* it is a method's, and no block's */
#define RUBY_IS_FINISH 0x20 /* the evaluator returns when this frame does */
#define RUBY_MAGIC(flags) ((flags)&0x7fff0001)
#define RUBY_MAGIC_METHOD 0x11110001
#define RUBY_MAGIC_BLOCK 0x22220001
#define RUBY_MAGIC_CLASS 0x33330001
#define RUBY_MAGIC_TOP 0x44440001
#define RUBY_MAGIC_CFUNC 0x55550001
#define RUBY_MAGIC_IFUNC 0x66660001
#define RUBY_MAGIC_EVAL 0x77770001
#define RUBY_MAGIC_RESCUE 0x78880001
#define RUBY_MAGIC_DUMMY 0x79990001

#define RUBY_SVAR_METHOD 8

/* rb_callable_method_entry_t, and its rb_method_definition_t */
#define RUBY_METHOD_DEFINITION 16
#define RUBY_METHOD_OWNER 32
#define RUBY_DEFINITION_CODE 8 /* an iseq, or a C function */
#define RUBY_DEFINITION_NAME 32
#define RUBY_DEFINITION_SERIAL 40
#define RUBY_DEFINITION_SIZE 48

/* rb_iseq_t, its body, and the table of its lines */
#define RUBY_ISEQ_BODY 16
#define RUBY_BODY_CODE_WORDS 4
#define RUBY_BODY_CODE 8
#define RUBY_BODY_PATH 64
#define RUBY_BODY_LABEL 80
#define RUBY_BODY_FIRST_LINE 88
#define RUBY_BODY_SIZE 152
#define RUBY_LINES_COUNT 16
#define RUBY_LINES_INDEX 24
#define RUBY_LINE_ENTRY_SIZE 12

/* A class. Up to 3.2, its path and what it is the singleton of are among its variables. */
#define RUBY_CLASS_PATH 152
#define RUBY_3_1_CLASS_EXTENSION 24
#define RUBY_3_1_EXTENSION_VARIABLES 8
#define RUBY_3_2_CLASS_VARIABLES 32

/* st_table */
#define RUBY_TABLE_COUNT 40
#define RUBY_TABLE_ENTRIES 48
#define RUBY_ENTRY_KEY 8
#define RUBY_ENTRY_VALUE 16
#define RUBY_ENTRY_SIZE 24

/* rb_shape_t of 3.2 */
#define RUBY_SHAPE_OF(flags) ((flags) >> 32)
#define RUBY_SHAPE_NAME 8
#define RUBY_SHAPE_COUNT 16
#define RUBY_SHAPE_TYPE 24
#define RUBY_SHAPE_PARENT 28
#define RUBY_SHAPE_SIZE 32
#define RUBY_SHAPE_OF_VARIABLE 1

/* The names of IDs are in arrays, of pairs of a string and a symbol. */
#define RUBY_SYMBOLS_ARRAYS 16
#define RUBY_IDS_PER_ARRAY 512
#define RUBY_ID_SCOPE_BITS 4
#define RUBY_ID_SCOPE_MASK 0xe /* 0 for a name without "@" */

/* rb_thread_t, rb_vm_t and rb_ractor_t */
#define RUBY_THREAD_PREVIOUS 8
#define RUBY_THREAD_RACTOR 24
#define RUBY_THREAD_VM 32
#define RUBY_THREAD_NATIVE 40 /* since 3.2; before, that structure is part of the thread */
#define RUBY_VM_MAIN_RACTOR 32
#define RUBY_VM_MAIN_THREAD 40
#define RUBY_RACTOR_MAX_SIZE 1024
#define RUBY_THREADS_TO_GVL 32 /* in a Ractor, from the list of its threads */
#define RUBY_CONDITION_SIZE 48

/* In a thread, from its queue of interrupts. */
#define RUBY_QUEUE_TO_UNBLOCK (16 + ARCH_MUTEX_SIZE)
#define RUBY_UNBLOCK_TO_MUTEX 16

/* Since 3.3: the threads that are ready for the GVL, and the mutexes that a thread holds. */
#define RUBY_GVL_QUEUE (ARCH_MUTEX_SIZE + 16)
#define RUBY_THREAD_IN_GVL_QUEUE 72
#define RUBY_MUTEX_NEXT 8
#define RUBY_4_0_MUTEX_NEXT 16

#define RUBY_4_0_MUTEX_THREAD 8 /* before, it begins with the fiber that holds it */

/* What differs between the series. */
struct ruby_layout {
	__u16 frame_size, body_lines;
	__u16 singleton_flag, class_attached;
	__u16 last_operator; /* the IDs up to this have no scope */
	__u16 thread_context, thread_queue, mutex_to_name;
	__u16 native_id, native_condition;
	__u16 gvl_size; /* without its mutex */
};

static const struct ruby_layout ruby_layouts[RUBY_SERIES] = {
	[RUBY_3_1] = { 64, 120, 0x1000, 0, 0xa9, 40, 192, 88, 88, 120, 144 },
	[RUBY_3_2] = { 64, 112, 0x1000, 0, 0xa9, 48, 144, 88, 16, 32, 144 },
	[RUBY_3_3] = { 56, 112, 0x1000, 128, 0xa9, 48, 272, 88, 24, 40, 8 },
	[RUBY_3_4] = { 56, 112, 0x2000, 128, 0xaa, 48, 272, 104, 24, 40, 8 },
	[RUBY_4_0] = { 56, 112, 0x2000, 136, 0xab, 48, 288, 96, 24, 40, 8 },
};
