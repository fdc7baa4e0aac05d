/* Reads the objects of V8's heap, which a collection may be moving. */
#pragma once

#include "bpf/runtimes/replay.h"

#define V8_NO_TYPE 0xffff
/* Beside a type: the object is the old copy of one that has moved. */
#define V8_MOVED 0x10000

INLINE const struct v8_layout *v8_layout_of(const struct unwinder *unwinder)
{
	return (const void *)unwinder->runtime.met[RUNTIME_V8].offsets;
}

INLINE __u64 v8_field(struct unwinder *unwinder, __u64 object, __u64 offset)
{
	return peek(unwinder, object - V8_TAG + offset);
}

/*
 * An object that has moved has its new address in place of its map. Only the map is taken from
 * there: the rest may not have been copied yet, and the old copy lasts while anything points to it.
 */
GLOBAL int v8_type(struct unwinder *unwinder, __u64 object)
{
	if (!unwinder || !V8_IS_OBJECT(object))
		return V8_NO_TYPE;

	__u64 map = v8_field(unwinder, object, 0), moved = 0;

	if (map && map % 8 == 0) {
		map = peek(unwinder, map);
		moved = V8_MOVED;
	}
	if (!V8_IS_OBJECT(map) ||
	    !replay_read(unwinder, map - V8_TAG + V8_MAP_TYPE, sizeof(__u64), true))
		return V8_NO_TYPE;
	return (int)((__u16)unwinder->runtime.replay.word | moved);
}

INLINE __u16 v8_type_of(struct unwinder *unwinder, __u64 object)
{
	return v8_type(unwinder, object);
}

INLINE __u32 v8_length(struct unwinder *unwinder, __u64 string)
{
	return v8_field(unwinder, string, V8_STRING_LENGTH - sizeof(__u32)) >> 32;
}

/* Appends up to OBJECT_SIZE bytes of the process's memory to the blob. */
GLOBAL int v8_append(struct unwinder *unwinder, __u64 address, __u64 size)
{
	if (!unwinder || (size && !fetch(unwinder, address, size)))
		return false;

	__u64 offset = unwinder->runtime.v8.at.size;

	OPAQUE(offset);
	OPAQUE(size);
	if (size > OBJECT_SIZE || offset > BLOB_MAX_SIZE - OBJECT_SIZE)
		return false;
	bpf_probe_read_kernel(unwinder->runtime.blob.bytes + offset, size,
			      unwinder->runtime.replay.object);
	unwinder->runtime.v8.at.size = offset + size;
	return true;
}
