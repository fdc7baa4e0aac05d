/* What a user stack carries besides its native frames, for the runtimes of other languages. */
#pragma once

#include "bpf/shared/runtime_table.h"

/*
 * An interpreter's frames are words, innermost first. Each run of WORD_CODE ends in an anchor: the
 * native frame that executes the run.
 */
enum word_kind {
	WORD_CODE,	   /* the key of its blob, above the number of the instruction */
	WORD_ANCHOR,	   /* the native frame's number; past the last if it is not in the stack */
	WORD_STACK_ANCHOR, /* an address within that frame, which the walk has yet to reach */
	WORD_THREAD_NAME,  /* the key of its blob */
};

#define RUNTIME_MAX_WORDS 1024
#define WORD_KIND_SHIFT 62
#define WORD_INSTRUCTION_BITS 18
#define WORD_NO_INSTRUCTION ((1U << WORD_INSTRUCTION_BITS) - 1)
#define WORD(kind, value) ((__u64)(kind) << WORD_KIND_SHIFT | WORD_VALUE(value))
#define WORD_KIND(word) ((word) >> WORD_KIND_SHIFT)
#define WORD_VALUE(word) ((word) & ((1ULL << WORD_KIND_SHIFT) - 1))

/*
 * The anchor of one WORD_CODE that counts only if the walk comes to a FRAME_SCRIPT with this frame
 * pointer. Its instruction counts only if the frame's address in the code has the same low bits.
 */
#define TENTATIVE_ANCHOR(frame_pointer, address)                                                   \
	WORD(WORD_STACK_ANCHOR,                                                                    \
	     (frame_pointer) | TENTATIVE_BIT | ((address) << 48 & TENTATIVE_ADDRESS))
#define TENTATIVE_ADDRESS (0x1fffULL << 48)
#define TENTATIVE_BIT (1ULL << 61)
#define IS_TENTATIVE_ANCHOR(word) (WORD_KIND(word) == WORD_STACK_ANCHOR && (word)&TENTATIVE_BIT)

enum runtime_flag {
	RUNTIME_TOO_DEEP = 1 << 0,
	RUNTIME_AT_GIL = 1 << 1, /* the thread is in a system call on the interpreter's lock */
	/* Of a JVM whose frames are not walked: */
	RUNTIME_UNKNOWN_VM = 1 << 2, /* nor will they be */
	RUNTIME_KEEPS_FRAME_POINTERS = 1 << 3,
	RUNTIME_SKIPS_FRAMES = 1 << 4, /* the frame pointer may have led past some */
	RUNTIME_UNANCHORED = 1 << 5,   /* each WORD_CODE is one call of the runtime's evaluator */
	RUNTIME_AT_LOCK = 1 << 6,      /* the thread sleeps until a lock of its language is free */
	RUNTIME_HANDED_GIL = 1 << 7,   /* see struct gil_handover */
};

struct runtime_part {
	/* The process, if the stack may have frames in code that it has generated; otherwise 0. */
	__u64 jit_start_ns;
	__u32 jit_pid;
	__u16 words;
	__u8 flags;  /* enum runtime_flag */
	__u8 walker; /* enum runtime_id: whose words they are */
};

#define MAX_ANCESTORS 4

/* A process whose memory a forked one has a copy of. */
struct ancestor {
	__u64 start_ns;
	__u64 forked_ns; /* when the copy was made */
	__u32 pid;	 /* in the daemon's PID namespace, or 0 */
	__u32 own_pid;	 /* in its own; 0 if there is no such ancestor */
};

/* The parent comes first. */
struct ancestors {
	struct ancestor items[MAX_ANCESTORS];
};

/*
 * A blob is bytes from a process, such as a name. Its key is a hash of them, so memory that is
 * freed and reused misleads nobody. The blob map works as the stack map does.
 */
#define BLOB_SLOTS 32768
#define BLOB_EPOCH                                                                                 \
	BLOB_SLOTS /* one more slot, which BPF fills when the daemon has emptied it last */
#define BLOB_KEY_BITS (WORD_KIND_SHIFT - WORD_INSTRUCTION_BITS)
#define BLOB_MAX_SIZE 4096

struct blob_event {
	__u32 type;
	__u16 size, form;
	__u64 key;
	__u8 bytes[BLOB_MAX_SIZE + sizeof(__u64)]; /* only `size` are sent */
};
