/* Spells out V8's strings, which are trees, into a blob. v8.h in shared/ has its form. */
#pragma once

#include "bpf/runtimes/v8/objects.h"

/* Among the pending strings: where the script's path ends. No object has this address. */
#define V8_BREAK 2

#define V8_MAX_PARTS 64

INLINE bool v8_add_string(struct v8_naming *naming, __u64 string)
{
	__u64 count = naming->pending;

	OPAQUE(count);
	if (count >= V8_PENDING_STRINGS)
		return false;
	naming->strings[count] = string;
	naming->pending = count + !!string;
	return true;
}

/* A long piece loses its start, so that a path keeps the name of its file. */
INLINE bool v8_add_piece(struct unwinder *unwinder, __u64 address, __u64 size, __u64 flags)
{
	struct v8_progress *at = &unwinder->runtime.v8.at;
	__u64 offset = at->size, kept = size < OBJECT_SIZE ? size : OBJECT_SIZE;

	OPAQUE(offset);

	__u8 *header = unwinder->runtime.blob.bytes + offset % BLOB_MAX_SIZE;

	header[0] = kept;
	header[1] = (kept | flags) >> 8;
	at->size += sizeof(__u16);
	return v8_append(unwinder, address + size - kept, kept);
}

INLINE bool v8_add_flat(struct unwinder *unwinder, __u64 string, __u32 type, __u64 start,
			__u64 length)
{
	__u64 characters = string - V8_TAG + V8_STRING_FIRST, is_wide = !(type & V8_ONE_BYTE);

	if (type >= V8_STRING_TYPES)
		return false;
	if ((type & (V8_REPRESENTATION | V8_UNCACHED)) == V8_EXTERNAL)
		characters = v8_field(unwinder, string, V8_STRING_SECOND);
	else if ((type & V8_REPRESENTATION) != V8_SEQUENTIAL)
		return false;
	return v8_add_piece(unwinder, characters + (start << is_wide), length << is_wide,
			    is_wide * V8_PIECE_WIDE);
}

/*
 * The new copy of a string that has moved, since a collection may give that another shape; or 0 if
 * it is not filled in yet.
 */
INLINE __u64 v8_moved_string(struct unwinder *unwinder, __u64 string)
{
	__u64 moved = v8_field(unwinder, string, 0) + V8_TAG;

	return v8_length(unwinder, moved) == v8_length(unwinder, string) ? moved : 0;
}

/* Takes the last of the pending strings; false if it makes no sense. */
INLINE bool v8_spell_part(struct unwinder *unwinder)
{
	struct v8_naming *naming = &unwinder->runtime.v8.at.naming;
	__u64 last = --naming->pending;

	OPAQUE(last);

	__u64 string = naming->strings[last % V8_PENDING_STRINGS];

	if (string == V8_BREAK)
		return v8_add_piece(unwinder, 0, 0, V8_PIECE_BREAK);

	__u32 type = v8_type(unwinder, string);

	if ((__u16)type >= V8_STRING_TYPES || ++naming->parts > V8_MAX_PARTS)
		return false;
	if (type & V8_MOVED) {
		string = v8_moved_string(unwinder, string);
		return string && v8_add_string(naming, string);
	}

	__u64 length = v8_length(unwinder, string), start = 0;
	__u64 first = v8_field(unwinder, string, V8_STRING_FIRST);

	switch (type & V8_REPRESENTATION) {
	case V8_CONS:
		return v8_add_string(naming, first) &&
		       v8_add_string(naming, v8_field(unwinder, string, V8_STRING_SECOND));
	case V8_THIN:
		return v8_add_string(naming, first);
	case V8_SLICED:
		start = V8_SMI(v8_field(unwinder, string, V8_STRING_SECOND));
		string = first;
		type = v8_type(unwinder, string);
		break;
	default:
		break;
	}
	return v8_add_flat(unwinder, string, type, start, length);
}
