/* Reads Ruby's strings, arrays and symbols. */
#pragma once

#include "bpf/runtimes/replay.h"

#define RUBY_OF(unwinder) (&(unwinder)->runtime.ruby)

/* Below this, and unaligned, are the values that are no pointers. A read that faults is slow. */
#define RUBY_LOWEST_OBJECT 0x10000

INLINE __u64 ruby_address(const struct unwinder *unwinder, const enum ruby_address which)
{
	return unwinder->runtime.met[RUNTIME_RUBY].addresses[which];
}

INLINE __u64 ruby_offset(const struct unwinder *unwinder, const enum ruby_offset which)
{
	return unwinder->runtime.met[RUNTIME_RUBY].offsets[which];
}

INLINE bool ruby_is_pointer(__u64 value)
{
	return value >= RUBY_LOWEST_OBJECT && !(value % sizeof(__u64));
}

/* Fetches an object's slot and returns its flags, or 0. */
INLINE __u64 ruby_fetch(struct unwinder *unwinder, __u64 object)
{
	return ruby_is_pointer(object) && fetch(unwinder, object, RUBY_SLOT_SIZE)
		       ? member(unwinder, 0)
		       : 0;
}

/* An item that the array is known to have; 0 if it is no array. */
INLINE __u64 ruby_item(struct unwinder *unwinder, __u64 array, __u64 index)
{
	__u64 flags = ruby_fetch(unwinder, array);

	if ((flags & RUBY_TYPE_MASK) != RUBY_T_ARRAY)
		return 0;
	return peek(unwinder,
		    (flags & RUBY_ARRAY_IS_EMBEDDED ? array + RUBY_ARRAY_EMBEDDED_ITEMS
						    : member(unwinder, RUBY_ARRAY_ITEMS)) +
			    index * sizeof(__u64));
}

/* The string with an ID's name, or 0. */
GLOBAL __u64 ruby_name_of(struct unwinder *unwinder, __u64 id)
{
	if (!unwinder)
		return 0;

	__u64 serial = id > RUBY_OF(unwinder)->layout.last_operator ? id >> RUBY_ID_SCOPE_BITS : id;
	__u64 arrays = peek(unwinder, ruby_address(unwinder, RUBY_SYMBOLS) + RUBY_SYMBOLS_ARRAYS);

	return ruby_item(unwinder, ruby_item(unwinder, arrays, serial / RUBY_IDS_PER_ARRAY),
			 serial % RUBY_IDS_PER_ARRAY * 2);
}

/* Sets the walk's `text` and `text_size`; false if it is no string. */
INLINE bool ruby_open_string(struct unwinder *unwinder, __u64 string)
{
	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 flags = ruby_fetch(unwinder, string);

	if ((flags & RUBY_TYPE_MASK) != RUBY_T_STRING)
		return false;
	walk->text_size = member(unwinder, RUBY_STRING_LENGTH);
	if (flags & RUBY_STRING_ON_HEAP) {
		walk->text = member(unwinder, RUBY_STRING_BYTES);
	} else if (walk->series == RUBY_3_1) {
		walk->text = string + RUBY_3_1_EMBEDDED_BYTES;
		walk->text_size = RUBY_3_1_EMBEDDED_LENGTH(flags);
	} else {
		walk->text = string + RUBY_STRING_BYTES;
	}
	return true;
}

/* Appends a string and a NUL to the blob. Of a long one it takes the end, as of a path. */
GLOBAL int ruby_append(struct unwinder *unwinder, __u64 string)
{
	if (!unwinder || !ruby_open_string(unwinder, string))
		return false;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 size = walk->text_size < OBJECT_SIZE ? walk->text_size : OBJECT_SIZE;
	__u64 used = walk->at.size;

	if (!fetch(unwinder, walk->text + walk->text_size - size, size)) {
		if (walk->text < ruby_address(unwinder, RUBY_TEXT) ||
		    walk->text >= ruby_address(unwinder, RUBY_SYMBOLS))
			return false;
		unwinder->runtime.replay.object[0] = RUBY_UNREAD_LITERAL;
		unwinder->runtime.replay.object[1] = size;
		size = 2;
	}
	OPAQUE(size);
	OPAQUE(used);
	if (size > OBJECT_SIZE || used >= RUBY_MAX_BLOB - OBJECT_SIZE - sizeof(__u64))
		return false;

	__u8 *to = unwinder->runtime.blob.bytes + used;

	bpf_probe_read_kernel(to, size, unwinder->runtime.replay.object);
	to[size] = 0;
	walk->at.size = used + size + 1;
	return true;
}

/* The key of the blob so far, or 0. */
INLINE __u64 ruby_publish(struct unwinder *unwinder)
{
	const struct ruby_position *at = &RUBY_OF(unwinder)->at;

	if (will_replay(unwinder))
		return 0;
	publish_blob(&unwinder->runtime.blob, at->size, at->form);
	return unwinder->runtime.blob.key;
}
