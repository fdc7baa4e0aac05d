/* Finds the code at an address, and makes the word of a frame in it. The daemon reads its names. */
#pragma once

#include "bpf/runtimes/hotspot/jvms.h"

/* Words of a segment map that a search reads. Blocks that were merged make for short hops. */
#define MAX_MAP_HOPS 16
#define FREE_SEGMENT 0xff

#define MAX_FRAME_WORDS (1 << 16)
#define STUB_NAME_SIZE 32
#define HAS_LINE_TABLE 1

/*
 * New code wakes the daemon, so that it reads the names before the process ends or the code goes.
 * That happens at most once in this part of the JVM's age, which bounds the cost and the loss.
 */
#define WAKE_AGAIN_SHIFT 8

#define WALK_OF(unwinder) (&(unwinder)->runtime.hotspot)
#define LAYOUT_OF(unwinder) (&(unwinder)->runtime.hotspot.vm.layout)

/* Where the words wait, behind all room for native frames, until that walk has ended. */
INLINE __u64 *java_word(struct unwinder *unwinder, __u64 number)
{
	OPAQUE(number);
	return &unwinder->stack.frames[WALK_MAX_FRAMES + number % RUNTIME_MAX_WORDS];
}

INLINE void add_java_word(struct unwinder *unwinder, __u64 word)
{
	*java_word(unwinder, WALK_OF(unwinder)->at.words++) = word;
}

INLINE bool is_in_interpreter(const struct jvm *vm, __u64 pc)
{
	return pc - vm->interpreter < vm->interpreter_size;
}

/* The number of the code heap that has an address, plus one; or 0. */
GLOBAL int code_heap_of(const struct unwinder *unwinder, __u64 address)
{
	for (int i = 0; unwinder && i < MAX_CODE_HEAPS; i++)
		if (address - WALK_OF(unwinder)->vm.heaps[i].start <
		    WALK_OF(unwinder)->vm.heaps[i].size)
			return i + 1;
	return 0;
}

INLINE __u64 place_in_blob(const struct unwinder *unwinder, const struct hotspot_place *place)
{
	return (place->pointer ? member(unwinder, place->pointer) : WALK_OF(unwinder)->blob.start) +
	       (place->offset ? (__u32)member(unwinder, place->offset) : 0) +
	       (place->short_offset ? (__u16)member(unwinder, place->short_offset) : 0);
}

/* The start of the blob whose block has an address, or 0. */
GLOBAL __u64 locate_blob(struct unwinder *unwinder, __u64 address)
{
	__u64 number = code_heap_of(unwinder, address) - 1;

	OPAQUE(number);
	if (!unwinder || number >= MAX_CODE_HEAPS)
		return 0;

	const struct jvm *vm = &WALK_OF(unwinder)->vm;
	const struct code_heap *heap = &vm->heaps[number];
	__u64 segment = (address - heap->start) >> vm->segment_shift % 64;

	for (int hop = 0; hop < MAX_MAP_HOPS; hop++) {
		/* The last zero byte up to the segment's own is the block's start. */
		__u64 first = segment & ~7ULL, low_bits = 0x7f7f7f7f7f7f7f7f;
		__u64 bytes = peek(unwinder, heap->map + first) | ~0ULL << 8 << segment % 8 * 8;
		__u64 zeros = ~(((bytes & low_bits) + low_bits) | bytes | low_bits);

		if (!zeros) {
			segment = first - (__u8)bytes;
			if ((__u8)bytes == FREE_SEGMENT)
				return 0;
			continue;
		}
		zeros |= zeros >> 8;
		zeros |= zeros >> 16;
		zeros |= zeros >> 32;
		segment = first + ((zeros >> 7) * 0x0101010101010101 >> 56) - 1;
		return heap->start + (segment << vm->segment_shift % 64) + vm->layout.block_size;
	}
	return 0;
}

/* Reads the header of a blob. */
GLOBAL int read_code_blob(struct unwinder *unwinder, __u64 start)
{
	if (!unwinder || !start || !fetch(unwinder, start, LAYOUT_OF(unwinder)->nmethod_size))
		return false;

	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	__u32 words = member(unwinder, layout->blob_frame_size);

	WALK_OF(unwinder)->blob = (struct code_blob){
		start,
		(__u32)member(unwinder, layout->blob_length),
		words < MAX_FRAME_WORDS ? words * sizeof(__u64) : 0,
	};
	return true;
}

INLINE bool is_in_blob(const struct code_blob *blob, __u64 address)
{
	return address - blob->start < blob->size;
}

INLINE bool find_code_blob(struct unwinder *unwinder, __u64 pc)
{
	return read_code_blob(unwinder, locate_blob(unwinder, pc)) &&
	       is_in_blob(&WALK_OF(unwinder)->blob, pc);
}

INLINE bool blob_is_nmethod(const struct unwinder *unwinder)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);

	return (__u16)member(unwinder, layout->blob_header_size) == layout->nmethod_size;
}

/* Fills in the walk's `method` and `identity`; false if no Method is there. */
GLOBAL int read_method(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return false;

	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	struct hotspot_identity *identity = &WALK_OF(unwinder)->identity;
	struct java_method *method = &WALK_OF(unwinder)->method;

	method->body = peek(unwinder, address + layout->method_body);
	if (!fetch(unwinder, method->body, layout->body_size))
		return false;

	__u64 name = (__u16)member(unwinder, layout->body_name);
	__u64 size = (__u32)member(unwinder, layout->body_words) * sizeof(__u64);

	method->pool = member(unwinder, layout->body_pool);
	method->code = method->body + layout->body_size;
	method->code_size = (__u16)member(unwinder, layout->body_code_size);
	method->lines_size = member(unwinder, layout->body_flags) & HAS_LINE_TABLE
				     ? size - layout->body_size - method->code_size
				     : 0;
	method->name =
		peek(unwinder, method->pool + layout->pool_size + name * sizeof(__u64)) & ~1ULL;
	method->class = peek(unwinder, method->pool + layout->pool_class);
	method->class_name = peek(unwinder, method->class + layout->class_name);
	identity->address = address;
	identity->check =
		hash_more(hash_more(hash_more(method->body, method->name), method->class_name),
			  size << 16 | method->code_size);
	identity->marks[0] = peek(unwinder, method->class_name + layout->symbol_hash);
	identity->marks[1] = peek(unwinder, method->name + layout->symbol_hash);
	return method->name && method->class_name;
}

GLOBAL int send_code(struct unwinder *unwinder, __u64 key, __u64 form, __u64 first_offset)
{
	if (!unwinder || will_replay(unwinder))
		return false;

	struct blob_event *blob = &unwinder->runtime.blob;
	struct hotspot_code *code = (struct hotspot_code *)blob->bytes;

	blob->type = EVENT_BLOB;
	blob->size = sizeof(*code);
	blob->form = form;
	blob->key = key;
	code->identity = WALK_OF(unwinder)->identity;
	code->first_offset = first_offset;
	describe_jvm(unwinder, &code->process);

	__u32 process = BPF_CORE_READ(task_of(unwinder), tgid);
	struct known_jvm *known = bpf_map_lookup_elem(&jvms, &process);
	__u64 now = bpf_ktime_get_ns();
	bool wakes = known && now - known->woke_ns > (now - known->found_ns) >> WAKE_AGAIN_SHIFT;

	if (wakes)
		known->woke_ns = now;
	return send_event(blob, offsetof(struct blob_event, bytes) + sizeof(*code), wakes);
}

/* Adds the word for an offset in the code that has the walk's `identity`. */
GLOBAL int add_code_word(struct unwinder *unwinder, __u64 form, __u64 offset)
{
	if (!unwinder)
		return 0;

	const struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 first_offset = offset & ~(__u64)WORD_NO_INSTRUCTION;
	__u64 key = hash_more(hash_more(walk->vm.id, walk->identity.address),
			      walk->identity.check + (first_offset << 32));

	key = hash_more(hash_more(key, *(__u64 *)walk->identity.marks), 0) >> (64 - BLOB_KEY_BITS)
		      ?: 1;

	__u64 *slot = &blob_map[key % BLOB_SLOTS];

	if (*slot != key && send_code(unwinder, key, form, first_offset))
		*slot = key;
	add_java_word(unwinder,
		      WORD(WORD_CODE, key << WORD_INSTRUCTION_BITS | (offset - first_offset)));
	return 0;
}

/* For the nmethod that was last read. */
INLINE void add_compiled_word(struct unwinder *unwinder, __u64 offset)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);

	walk->identity = (struct hotspot_identity){
		.address = walk->blob.start,
		.check = (__u32)member(unwinder, walk->vm.layout.nmethod_id),
	};
	add_code_word(unwinder, HOTSPOT_COMPILED, offset);
}

/* Makes the start of the last blob's name the object. */
INLINE bool fetch_stub_name(struct unwinder *unwinder)
{
	return fetch(unwinder, member(unwinder, LAYOUT_OF(unwinder)->blob_name), STUB_NAME_SIZE);
}

#define STUB_IS(unwinder, name)                                                                    \
	(!bpf_strncmp((char *)(unwinder)->runtime.replay.object, sizeof(name) - 1, name))

/* The key of a blob with the start of the object, or 0. */
INLINE __u64 publish_object(struct unwinder *unwinder, __u64 size, __u64 form)
{
	struct blob_event *blob = &unwinder->runtime.blob;

	OPAQUE(size);
	if (will_replay(unwinder) || size > OBJECT_SIZE)
		return 0;
	bpf_probe_read_kernel(blob->bytes, size, unwinder->runtime.replay.object);
	publish_blob(blob, size, form);
	return blob->key;
}
