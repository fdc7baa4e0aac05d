/* Reads CPython's strings, code objects and the name of a threading.Thread. */
#pragma once

#include "bpf/runtimes/name_cache.h"
#include "bpf/runtimes/python/qualnames.h"

/* The bits of a string's state, from `string_kind_bit` on. */
#define STRING_WIDTH(state) ((state)&7)
#define STRING_COMPACT 0x8
#define STRING_ASCII 0x10

/* Where 3.11 has the attributes of an instance that has no dictionary yet. */
#define MANAGED_VALUES_3_11 (-32)

/* Since 3.14 a frame's references have tags. */
#define UNTAGGED(reference) ((reference) & ~3ULL)

/* With the key of a code object: it is the one that threading starts a thread with. */
#define IS_BOOTSTRAP (1ULL << 63)

#define MAX_ATTRIBUTES 64
#define NAME_ATTRIBUTE 0x656d616e5fULL /* "_name" and its NUL */

/* Reads the start of an object, for python_member(). */
INLINE bool python_fetch(READER, __u64 address, __u64 size)
{
	OPAQUE(size);
	return size <= PYTHON_OBJECT_SIZE &&
	       read_memory(SAME_READER, unwinder->runtime.python.object, size, address);
}

/* Since 3.11 a frame is smaller than this, and most lie just below their callees. */
#define PYTHON_FRAME_SIZE 88
#define PYTHON_NEAR_FRAME 1024

/* Reads the frames from the walk's own downwards into the window, as far as its page goes. */
INLINE void python_move_window(READER)
{
	struct stack_window *window = &unwinder->window;
	__u64 frame = unwinder->runtime.python.frame, below = frame % COPY_PAGE_SIZE;

	if (below > WINDOW_SIZE - PYTHON_FRAME_SIZE)
		below = WINDOW_SIZE - PYTHON_FRAME_SIZE;
	window->start = frame - below;
	window->reach =
		read_memory(SAME_READER, window->bytes, below + PYTHON_FRAME_SIZE, frame - below)
			? below + PYTHON_FRAME_SIZE - (sizeof(__u64) - 1)
			: 0;
}

/* Takes the walk's frame from the window; false if it is not there. */
GLOBAL int python_frame_in_window(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct python_walk *walk = &unwinder->runtime.python;
	const struct stack_window *window = &unwinder->window;
	__u64 offset = walk->frame - window->start;

	if (offset > WINDOW_SIZE - PYTHON_FRAME_SIZE ||
	    offset + PYTHON_FRAME_SIZE - sizeof(__u64) >= window->reach)
		return false;
	for (__u64 i = 0; i < PYTHON_FRAME_SIZE / sizeof(__u64); i++)
		((__u64 *)walk->object)[i] = ((const __u64 *)(window->bytes + offset))[i];
	return true;
}

/* Like python_fetch() for the walk's frame, with one read for a run of them. */
INLINE bool python_fetch_frame(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 callee = walk->fetched_frame;

	if (layout->minor <= 10)
		return python_fetch(SAME_READER, walk->frame,
				    layout->frame_instruction + sizeof(__u64));
	walk->fetched_frame = walk->frame;
	if (layout->frame_locals <= PYTHON_FRAME_SIZE) {
		if (python_frame_in_window(unwinder))
			return true;
		if (callee - walk->frame < PYTHON_NEAR_FRAME) {
			python_move_window(SAME_READER);
			if (python_frame_in_window(unwinder))
				return true;
		}
	}
	return python_fetch(SAME_READER, walk->frame, layout->frame_locals);
}

INLINE __u64 python_member(const struct python_walk *walk, __u64 offset)
{
	OPAQUE(offset);
	return *(const __u64 *)(walk->object + offset % PYTHON_OBJECT_SIZE);
}

/* A member of the object that read_ahead() has read, at a distance from its type. */
INLINE __u64 python_header_member(struct unwinder *unwinder, __u64 header, __u64 distance)
{
	return *(const __u64 *)header_before_blob(
		unwinder, header - unwinder->runtime.python.layout.object_type - distance);
}

/* The key of a string's blob, or 0. */
INLINE __u64 python_read_string(READER, __u64 address, bool is_sent)
{
	const struct python_layout *layout = &unwinder->runtime.python.layout;
	long has = read_ahead(SAME_READER, address, layout->ascii_data);
	__u64 state = python_header_member(unwinder, layout->ascii_data, PYTHON_STRING_STATE) >>
		      layout->string_kind_bit % 32;
	__u64 width = STRING_WIDTH(state);
	__u64 size =
		python_header_member(unwinder, layout->ascii_data, PYTHON_OBJECT_LENGTH) * width;

	if (has < 0 || !(state & STRING_COMPACT))
		return 0;
	address += state & STRING_ASCII ? layout->ascii_data : layout->unicode_data;
	return read_blob(SAME_READER, address, size, state & STRING_ASCII ? has : 0, width,
			 is_sent);
}

INLINE __u64 python_string(READER, __u64 address)
{
	return python_read_string(SAME_READER, address, true);
}

/* The same for a bytes object. */
INLINE __u64 python_bytes(READER, __u64 address)
{
	__u64 data = unwinder->runtime.python.layout.bytes_data;
	long has = read_ahead(SAME_READER, address, data);
	__u64 size = python_header_member(unwinder, data, PYTHON_OBJECT_LENGTH);

	return has < 0 ? 0 : read_blob(SAME_READER, address + data, size, has, 0, true);
}

INLINE struct python_seen *python_seen(struct python_walk *walk, __u64 tag)
{
	OPAQUE(tag);
	return &walk->seen[tag >> (64 - PYTHON_SEEN_BITS)];
}

/* For a code object that has been fetched: the keys of its file and of its best name, unsent. */
INLINE void python_read_title(READER, __u64 address)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 file = python_member(walk, layout->code_file), tag = hash_more(walk->serial, file);
	__u64 name = python_member(walk, layout->code_name);
	struct python_seen *seen = python_seen(walk, tag);

	if (seen->tag != tag)
		*seen = (struct python_seen){ tag, python_read_string(SAME_READER, file, false) };
	walk->code.file = seen->key;

	__u64 qualname = layout->code_qualname ? python_member(walk, layout->code_qualname)
					       : python_find_qualname(SAME_READER, address, name);

	walk->code.qualname = python_read_string(SAME_READER, qualname ?: name, false);
}

/* After that: sends all of it, and returns what python_code() does. */
INLINE __u64 python_publish_code(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	struct blob_event *blob = &unwinder->runtime.blob;
	struct python_code *code = &walk->code;

	/* Its name is still in the blob. */
	if (code->qualname) {
		send_blob(blob, blob->size);
		code->qualname = blob->key;
	}
	code->file = python_string(SAME_READER, python_member(walk, layout->code_file));
	code->first_line = python_member(walk, layout->code_first_line);
	code->minor = layout->minor;
	code->lines = python_bytes(SAME_READER, python_member(walk, layout->code_lines));
	code->name = python_string(SAME_READER, python_member(walk, layout->code_name));

	__u64 mark = bpf_strncmp((char *)blob->bytes, 11, "_bootstrap") ? 0 : IS_BOOTSTRAP;

	*(struct python_code *)blob->bytes = *code;
	publish_blob(blob, sizeof(*code), 0);
	return blob->key ? blob->key | mark : 0;
}

/* Of a code object that has been fetched. One that takes the place of a freed one may have the
 * same. */
GLOBAL __u64 python_identity(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return 0;

	const struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 identity = hash_more(walk->seed, address);

	identity = hash_more(identity, python_member(walk, layout->code_name));
	identity = hash_more(identity, python_member(walk, layout->code_file));
	identity = hash_more(identity, python_member(walk, layout->code_lines));
	return hash_more(identity, (__u32)python_member(walk, layout->code_first_line));
}

/* The key of a code object's blob, perhaps with IS_BOOTSTRAP; or 0. */
INLINE __u64 python_code(READER, __u64 address)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	const struct python_code *code = &walk->code;
	__u64 tag = hash_more(walk->serial, address);

	if (python_seen(walk, tag)->tag == tag)
		return python_seen(walk, tag)->key;
	if (!python_fetch(SAME_READER, address, layout->code_size) ||
	    python_member(walk, layout->object_type) != walk->code_type)
		return 0;

	__u64 version = layout->code_version ? (__u32)python_member(walk, layout->code_version) : 0;
	__u64 identity = hash_more(python_identity(unwinder, address), version);
	__u64 key = version ? cached_name(identity) : 0;

	if (!key) {
		python_read_title(SAME_READER, address);
		/* Without a version, only the names themselves tell. */
		if (!version)
			identity = hash_more(hash_more(identity, code->file), code->qualname);
		key = cached_name(identity);
	}
	if (!key) {
		key = python_publish_code(SAME_READER);
		if (code->file && code->name && code->qualname && code->lines)
			cache_name(identity, key);
	}
	*python_seen(walk, tag) = (struct python_seen){ tag, key };
	return key;
}

/* Finds the entries of a dictionary's keys, behind its index. No header declares these up to 3.10.
 */
INLINE bool python_open_keys(READER, __u64 keys)
{
	struct python_walk *walk = &unwinder->runtime.python;

	if (!python_fetch(SAME_READER, keys, 40))
		return false;

	__u64 sizes = python_member(walk, 8);

	if (walk->layout.minor <= 10) {
		walk->keys = keys + 40 + sizes * (sizes <= 0xff ? 1 : 2) + sizeof(__u64);
		walk->entries = python_member(walk, 32);
		walk->entry_size = 24;
		return true;
	}
	walk->keys = keys + 32 + (1ULL << (sizes >> 8 & 31));
	walk->entries = python_member(walk, 24);
	walk->entry_size = 16;
	return sizes >> 16 & 0xff; /* its keys are all strings */
}

INLINE bool python_seek_name(READER, __u32 index)
{
	struct python_walk *walk = &unwinder->runtime.python;

	if (index >= walk->entries)
		return true;

	__u64 key = read_word(SAME_READER, walk->keys + index * walk->entry_size);

	if (read_word(SAME_READER, key + walk->layout.ascii_data) << 16 != NAME_ATTRIBUTE << 16)
		return false;
	walk->found_entry = index + 1;
	return true;
}
DEFINE_READER_LOOP(python_seek_name)

/* The string that is an instance's attribute `_name`, or 0. */
INLINE __u64 python_name_attribute(READER, __u64 object)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 type = read_word(SAME_READER, object + layout->object_type);
	__u64 keys = read_word(SAME_READER, type + layout->type_keys);
	__u64 place = layout->minor <= 10 ? read_word(SAME_READER, type + layout->type_dict_offset)
					  : -(__u64)layout->managed_dict;
	__u64 dict = read_word(SAME_READER, object + place), values;

	if (dict & 1) {
		values = dict + 1;
	} else if (dict) {
		keys = read_word(SAME_READER, dict + layout->dict_keys);
		values = read_word(SAME_READER, dict + layout->dict_values);
	} else if (layout->minor == 11) {
		values = read_word(SAME_READER, object + MANAGED_VALUES_3_11);
	} else {
		values = object + read_word(SAME_READER,
					    type + layout->object_type + PYTHON_TYPE_BASIC_SIZE);
	}
	walk->found_entry = 0;
	if (python_open_keys(SAME_READER, keys))
		READER_LOOP(python_seek_name, MAX_ATTRIBUTES);
	if (!walk->found_entry)
		return 0;

	__u64 index = walk->found_entry - 1;

	return read_word(SAME_READER,
			 values ? values + layout->values_items + index * sizeof(__u64)
				: walk->keys + index * walk->entry_size + sizeof(__u64));
}
