/*
 * The runtimes that BPF has code for. A row gives an id and a prefix P. bpf/runtimes/P/ then has
 * `struct P_walk`, its scratch memory, and `P_walk(READER)`, which runs after the native walk of
 * any stack that has passed through the runtime's file. daemon/runtimes/table.c has the other half.
 */
#pragma once

#include <linux/types.h>

#define FOR_EACH_RUNTIME(ROW)                                                                      \
	ROW(RUNTIME_HOTSPOT, hotspot)                                                              \
	ROW(RUNTIME_PYTHON, python)                                                                \
	FOR_EACH_GENERATOR(ROW)

/* Those of them that can unwind their generated code a frame at a time: see generated_step.h. */
#define FOR_EACH_GENERATOR(ROW)                                                                    \
	ROW(RUNTIME_V8, v8)                                                                        \
	ROW(RUNTIME_PHP, php)                                                                      \
	ROW(RUNTIME_RUBY, ruby)

#define RUNTIME_ID(id, prefix) id,

enum runtime_id {
	RUNTIME_NONE,
	FOR_EACH_RUNTIME(RUNTIME_ID) RUNTIME_IDS,
};

#define GENERATOR_BIT(id, prefix) | 1U << (id)
#define IS_GENERATOR(id) ((0 FOR_EACH_GENERATOR(GENERATOR_BIT)) >> (id)&1)

#define RUNTIME_ADDRESSES 4
#define RUNTIME_OFFSETS 24

/* What the daemon has found out about a file that holds a runtime. */
struct runtime_file {
	__u32 id;      /* enum runtime_id */
	__u32 version; /* its meaning is the runtime's own, as is that of each address */
	__u64 addresses[RUNTIME_ADDRESSES]; /* from where the file's offset 0 would be mapped */
	__u16 offsets[RUNTIME_OFFSETS];	    /* of a layout that the file itself describes */
};
