/* A HotSpot VM, as the daemon describes it to BPF, and what the daemon may ask BPF about it. */
#pragma once

#include <linux/types.h>

/* The addresses in libjvm's runtime_file, whose version is the size of the loaded library. */
enum hotspot_address {
	HOTSPOT_FIELDS, /* each of these three is a variable that points to a table */
	HOTSPOT_TYPES,
	HOTSPOT_CONSTANTS,
	HOTSPOT_LIBRARY,
	HOTSPOT_FLAGS = HOTSPOT_LIBRARY, /* as a table; the others tell where it is */
};

/* A part of a code blob: the sum of these members of its header, of which 0 stands for none. */
struct hotspot_place {
	__u16 pointer; /* without one, the blob's own address counts */
	__u16 offset, short_offset;
};

enum hotspot_trait {
	HOTSPOT_KEEPS_FRAME_POINTERS = 1 << 0,
	HOTSPOT_NARROW_OOPS = 1 << 1,
	HOTSPOT_NARROW_CLASSES = 1 << 2,
	HOTSPOT_COMPACT_HEADERS = 1 << 3,
	HOTSPOT_ZGC = 1 << 4,
	HOTSPOT_SHIFTED_OOPS = 1 << 5, /* as the generational ZGC has them */
	HOTSPOT_OOP_HANDLES = 1 << 6,  /* threads and monitors point to a pointer to their object */
	HOTSPOT_ONE_CODE_HEAP = 1 << 7,
	HOTSPOT_NO_ZERO_BYTES = 1 << 8, /* in its compressed numbers */
	HOTSPOT_CHUNK_ARGUMENTS =
		1 << 9, /* a stack chunk has its bottom as a distance from its end */
	HOTSPOT_POLLS_IN_LOOPS =
		1 << 10, /* every counted loop is followed by a safepoint of its own */
};

/* Sizes, and offsets of members. Of those that some versions lack, 0 stands for none. */
struct hotspot_layout {
	__u16 traits; /* enum hotspot_trait */
	__u16 heaps_items, heap_start, heap_end, heap_map, heap_shift, block_size, block_used;
	__u16 queue_start, queue_size, heap_collections;
	__u16 blob_name, blob_length, blob_header_size, blob_frame_size, blob_frame_complete,
		upcall_anchor;
	__u16 nmethod_size, nmethod_method, nmethod_id, nmethod_original_pc, nmethod_stubs;
	struct hotspot_place code, pcs, pcs_end, scopes, scopes_end, metadata;
	__u16 method_body, body_size, body_pool, body_words, body_flags, body_code_size, body_name;
	__u16 pool_size, pool_class, pool_source;
	__u16 class_name, class_source, class_pool, class_shape, class_fields, class_field_count;
	__u16 symbol_length, symbol_text, symbol_hash;
	__u16 frame_bytecode, frame_wrapper; /* how far below the frame pointer */
	__u16 wrapper_anchor, anchor_pc, anchor_fp;
	__u16 thread_anchor, thread_object, thread_stack_base, thread_stack_size, thread_os,
		os_thread_id, thread_name, thread_monitor, thread_owner_id, thread_locks,
		locks_first, thread_next, list_length, list_items;
	__u16 monitor_object, monitor_owner, monitor_stack_owner;
	/* In Java objects: */
	__u16 java_name, java_peer, java_blocker, java_continuation, string_value, string_coder;
	__u16 continuation_tail, chunk_parent, chunk_size, chunk_sp, chunk_bottom, chunk_stack;
};

/* The addresses of the VM's variables. */
struct hotspot_variables {
	__u64 heaps, interpreter, call_stub_return, oop_base, oop_shift, class_base, class_shift;
	__u64 threads, thread_count, classes, string_class, class_class, mirrored_class;
	__u64 java_heap; /* 0 unless each of its collections is counted as it starts */
};

enum hotspot_status {
	HOTSPOT_PENDING,
	HOTSPOT_READY,
	HOTSPOT_UNKNOWN, /* its tables lack something */
};

/* A process runs a JVM whose tables the daemon has yet to read. */
struct jvm_event {
	__u32 type;
	__u32 pid;
	__u64 start_ns;
	__u32 uid, zero;
};

/* The forms of blobs. The instruction of a WORD_CODE is an offset in the code or the bytecode. */
enum hotspot_form {
	HOTSPOT_LATIN1 = 1, /* a thread's name, as in the next */
	HOTSPOT_UTF16,
	HOTSPOT_STUB = 0x100, /* the name of code that is no Java method */
	HOTSPOT_COMPILED,     /* a struct hotspot_code, as in the next */
	HOTSPOT_INTERPRETED,
};

/* An nmethod or a Method. The VM reuses their memory, so this also tells one from a later one. */
struct hotspot_identity {
	__u64 address;
	__u64 check; /* the compile id, or a hash of what the Method points to */
	/* The random hashes of the class's and the method's Symbol, or 0 if not in memory. */
	__u32 marks[2];
};

struct hotspot_code {
	struct jvm_event process;
	struct hotspot_identity identity;
	__u64 first_offset; /* to be added to those in words */
};

/*
 * The daemon reads a JVM only through these requests. None takes an address but that of code whose
 * identity a sample has given.
 */
enum hotspot_question {
	HOTSPOT_ASK_TABLE,  /* `entries` of the table `part`, from `number` on */
	HOTSPOT_ASK_SETUP,  /* takes over `setup` */
	HOTSPOT_ASK_CLASS,  /* `class`: the one of the VM's well-known classes in place `part` */
	HOTSPOT_ASK_SYMBOL, /* `bytes`: the text in place `number` of that class's constant pool */
	HOTSPOT_ASK_PCS, /* `bytes` of the PcDesc records of the nmethod `code`, from `number` on */
	HOTSPOT_ASK_SCOPES,  /* likewise, of its scopes */
	HOTSPOT_ASK_CODE,    /* likewise, of its instructions */
	HOTSPOT_ASK_INLINED, /* `method`: that nmethod's metadata `number`, or for 0 its own */
	HOTSPOT_ASK_METHOD,  /* `method`: the interpreted `code` */
	HOTSPOT_ASK_NAMES,   /* sends a thread_name_event for each thread */
};

#define HOTSPOT_ANSWER_SIZE 16384
#define HOTSPOT_NAME_SIZE 1024
#define HOTSPOT_TABLE_SIZE 8192
#define HOTSPOT_ENTRIES (HOTSPOT_ANSWER_SIZE / sizeof(struct hotspot_entry))
#define HOTSPOT_MAX_CLASSES 192

struct hotspot_entry {
	char type[40], name[80]; /* either may lack its NUL */
	__u64 value;
};

/* Where the table of flags is. */
struct hotspot_flags {
	__u64 variable;
	__u16 size, name, address;
};

struct hotspot_setup {
	__u32 status; /* enum hotspot_status */
	struct hotspot_layout layout;
	struct hotspot_variables variables;
};

struct hotspot_text {
	__u32 size;
	char bytes[HOTSPOT_NAME_SIZE];
};

struct hotspot_class {
	struct hotspot_text name;
	__u32 instance_size;
	__u32 field_count, fields_size; /* with no count, the fields are compressed numbers */
	__u8 fields[HOTSPOT_TABLE_SIZE];
};

struct hotspot_method {
	struct hotspot_identity identity;
	struct hotspot_text class, name, source;
	__u32 lines_size;
	__u8 lines[HOTSPOT_TABLE_SIZE];
};

struct hotspot_request {
	__u64 start_ns;
	__u32 pid; /* 0 between requests */
	__u32 question, part, number;
	struct hotspot_identity code;
	struct hotspot_flags flags;
	__u32 traits; /* part of any answer */
	__s32 result; /* a negative errno; or the number of entries, or of the bytes that are left
		       */
	union {
		__u8 bytes[HOTSPOT_ANSWER_SIZE];
		struct hotspot_entry entries[HOTSPOT_ENTRIES];
		struct hotspot_setup setup;
		struct hotspot_class class;
		struct hotspot_method method;
	};
};
