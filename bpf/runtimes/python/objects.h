/* Reads CPython's strings, code objects and the name of a threading.Thread. */
#pragma once

#include "bpf/runtimes/name_cache.h"
#include "bpf/runtimes/object_window.h"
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

/* Reads the walk's frame, for python_frame_member(). */
INLINE bool python_fetch_frame(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;

	return view_object(SAME_READER, &unwinder->frames, walk->frame, walk->frame_size, 0);
}

INLINE __u64 python_frame_member(const struct unwinder *unwinder, __u64 offset)
{
	return viewed_word(&unwinder->frames, offset);
}

INLINE __u64 python_code_member(const struct python_walk *walk, __u64 offset)
{
	return viewed_word(&walk->codes, offset);
}

/* A member of the object that read_ahead() has read, at a distance from its type. */
INLINE __u64 python_header_member(struct unwinder *unwinder, __u64 header, __u64 distance)
{
	return *(const __u64 *)header_before_blob(
		unwinder, header - unwinder->runtime.python.layout.object_type - distance);
}

/* The key of a string's blob, or 0. */
INLINE __u64 python_string(READER, __u64 address)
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
	return read_blob(SAME_READER, address, size, state & STRING_ASCII ? has : 0, width);
}

GLOBAL __u64 python_string_own(struct unwinder *unwinder, __u64 address)
{
	return unwinder ? python_string(unwinder, NULL, false, address) : 0;
}

/* The same for a bytes object. */
INLINE __u64 python_bytes(READER, __u64 address)
{
	__u64 data = unwinder->runtime.python.layout.bytes_data;
	long has = read_ahead(SAME_READER, address, data);
	__u64 size = python_header_member(unwinder, data, PYTHON_OBJECT_LENGTH);

	return has < 0 ? 0 : read_blob(SAME_READER, address + data, size, has, 0);
}

INLINE struct python_seen *python_seen(struct python_walk *walk, __u64 tag)
{
	OPAQUE(tag);
	return &walk->seen[tag >> (64 - PYTHON_SEEN_BITS)];
}

/* Names and paths differ in size, so the allocator keeps them apart. */
enum python_window {
	PYTHON_NAMES,
	PYTHON_FILES,
};

INLINE void python_empty_text_windows(struct unwinder *unwinder)
{
	empty_window(&unwinder->runtime.text_windows[PYTHON_NAMES]);
	empty_window(&unwinder->runtime.text_windows[PYTHON_FILES]);
}

/* Most names and paths are no longer. */
#define PYTHON_TEXT_AHEAD 128

struct python_text {
	const __u64 *words;
	__u64 hash;
};

static long python_hash_text_loop(__u32 index, struct python_text *text)
{
	text->hash = hash_more(text->hash, text->words[(SHORT_BLOB_WORDS + index) % BLOB_WORDS]);
	return 0;
}

/*
 * A hash of the string whose header a window shows. It is 0 if the window lacks some of the text;
 * then the walk has the string's size, or 0 if no window can show it.
 */
INLINE __u64 python_hash_viewed(struct unwinder *unwinder, __u64 which)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	const struct object_window *window = &unwinder->runtime.text_windows[which];
	__u64 state = viewed_word(window, layout->object_type + PYTHON_STRING_STATE) >>
		      layout->string_kind_bit % 32;
	__u64 size = viewed_word(window, layout->object_type + PYTHON_OBJECT_LENGTH) *
		     STRING_WIDTH(state);
	__u64 header = state & STRING_ASCII ? layout->ascii_data : layout->unicode_data;

	if (!(state & STRING_COMPACT) || size > OBJECT_WINDOW_SIZE - header)
		return 0;
	walk->string_size = header + size;
	if (header + size > window->has)
		return 0;

	/* What follows the text in its last word may be anything. */
	__u64 rest = viewed_word(window, header + size / 8 * 8) & ((1ULL << size % 8 * 8) - 1);
	__u64 hash = hash_more(hash_more(walk->seed, size << 3 | STRING_WIDTH(state)), rest);
	__u64 count = size / 8;
	const __u64 *words = (const __u64 *)viewed_bytes(window, header);

	OPAQUE(count);
	for (__u64 i = 0; i < SHORT_BLOB_WORDS; i++) {
		if (i == count)
			return hash | 1;
		hash = hash_more(hash, words[i]);
	}

	struct python_text text = { words, hash };

	bpf_loop(count - SHORT_BLOB_WORDS, python_hash_text_loop, &text, 0);
	return text.hash | 1;
}

GLOBAL __u64 python_hash_viewed_foreign(struct unwinder *unwinder, __u64 which)
{
	return unwinder ? python_hash_viewed(unwinder, which % 2) : 0;
}

/* The same for the string at an address, of which the window is to show at least `size` bytes. */
INLINE __u64 python_hash_string(READER, __u64 which, __u64 address, __u64 size)
{
	unwinder->runtime.python.string_size = 0;
	if (!view_object(SAME_READER, &unwinder->runtime.text_windows[which], address, size,
			 PYTHON_TEXT_AHEAD))
		return 0;
	return foreign ? python_hash_viewed_foreign(unwinder, which)
		       : python_hash_viewed(unwinder, which);
}

GLOBAL __u64 python_hash_string_own(struct unwinder *unwinder, __u64 which, __u64 address,
				    __u64 size)
{
	return unwinder ? python_hash_string(unwinder, NULL, false, which % 2, address, size) : 0;
}

/* A hash of a string's text, or 0 if that cannot be read or is very long. */
INLINE __u64 python_text_hash(READER, const enum python_window which, __u64 address)
{
	const struct python_walk *walk = &unwinder->runtime.python;
	__u64 hash = CALL_READER(python_hash_string, which, address, walk->layout.ascii_data);

	if (hash || !walk->string_size)
		return hash;
	return CALL_READER(python_hash_string, which, address, walk->string_size);
}

/* For a code object that has been fetched: a hash of its file and its best name, or 0. */
INLINE __u64 python_title_hash(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;
	__u64 file = python_code_member(walk, walk->layout.code_file);
	__u64 tag = hash_more(walk->serial, file);
	struct python_seen *seen = python_seen(walk, tag);

	if (seen->tag != tag)
		*seen = (struct python_seen){ tag,
					      python_text_hash(SAME_READER, PYTHON_FILES, file) };

	__u64 name = python_text_hash(SAME_READER, PYTHON_NAMES, walk->qualname);

	return name && seen->key ? hash_more(name, seen->key) : 0;
}

/* Sends all of a code object that has been fetched, and returns what python_code() does. */
INLINE __u64 python_publish_code(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	struct blob_event *blob = &unwinder->runtime.blob;
	struct python_code *code = &walk->code;

	code->qualname = CALL_READER(python_string, walk->qualname);
	code->file = CALL_READER(python_string, python_code_member(walk, layout->code_file));
	code->first_line = python_code_member(walk, layout->code_first_line);
	code->minor = layout->minor;
	code->lines = python_bytes(SAME_READER, python_code_member(walk, layout->code_lines));
	code->name = CALL_READER(python_string, python_code_member(walk, layout->code_name));

	__u64 mark = bpf_strncmp((char *)blob->bytes, 11, "_bootstrap") ? 0 : IS_BOOTSTRAP;

	*(struct python_code *)blob->bytes = *code;
	publish_blob(blob, sizeof(*code), 0);
	return blob->key ? blob->key | mark : 0;
}

/* The same, and caches the key unless `identity` is 0. */
INLINE __u64 python_learn_code(READER, __u64 address, __u64 identity)
{
	const struct python_walk *walk = &unwinder->runtime.python;
	const struct python_code *code = &walk->code;
	__u64 key = python_publish_code(SAME_READER);

	python_empty_text_windows(unwinder);
	if (identity && code->file && code->name && code->qualname && code->lines)
		set_name_entry(name_cache_entry_at(walk->seed, address), identity, key);
	return key;
}

/*
 * Of a code object that has been fetched; 0 if it has none. `mark` must tell it from a freed one at
 * the same address, which may have had all the same pointers.
 */
INLINE __u64 python_identity(const struct python_walk *walk, __u64 address, __u64 mark)
{
	const struct python_layout *layout = &walk->layout;
	__u64 identity = hash_more(walk->seed, address);

	identity = hash_more(identity, python_code_member(walk, layout->code_name));
	identity = hash_more(identity, python_code_member(walk, layout->code_file));
	identity = hash_more(identity, python_code_member(walk, layout->code_lines));
	identity = hash_more(identity, (__u32)python_code_member(walk, layout->code_first_line));
	return mark ? hash_more(identity, mark) : 0;
}

/* The key of a code object's blob, perhaps with IS_BOOTSTRAP; or 0. */
INLINE __u64 python_code(READER, __u64 address)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	__u64 tag = hash_more(walk->serial, address);

	if (python_seen(walk, tag)->tag == tag)
		return python_seen(walk, tag)->key;
	if (!view_object(SAME_READER, &walk->codes, address, layout->code_size, 0) ||
	    python_code_member(walk, layout->object_type) != walk->code_type)
		return 0;

	__u64 name = python_code_member(walk, layout->code_qualname ?: layout->code_name);
	__u64 version =
		layout->code_version ? (__u32)python_code_member(walk, layout->code_version) : 0;

	if (!layout->code_qualname)
		name = CALL_READER(python_find_qualname, address, name) ?: name;
	walk->qualname = name;

	/* Without a version, only the names themselves tell. */
	__u64 identity = python_identity(walk, address, version ?: python_title_hash(SAME_READER));
	__u64 key = name_in_entry(name_cache_entry_at(walk->seed, address), identity);

	if (__builtin_expect(!key, 0))
		key = python_learn_code(SAME_READER, address, identity);
	*python_seen(walk, tag) = (struct python_seen){ tag, key };
	return key;
}

/* Finds the entries of a dictionary's keys, behind its index. No header declares these up to 3.10.
 */
INLINE bool python_open_keys(READER, __u64 keys)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const __u64 *header = (__u64 *)unwinder->runtime.blob.bytes;

	if (!read_memory(SAME_READER, unwinder->runtime.blob.bytes, 40, keys))
		return false;

	__u64 sizes = header[1];

	if (walk->layout.minor <= 10) {
		walk->keys = keys + 40 + sizes * (sizes <= 0xff ? 1 : 2) + sizeof(__u64);
		walk->entries = header[4];
		walk->entry_size = 24;
		return true;
	}
	walk->keys = keys + 32 + (1ULL << (sizes >> 8 & 31));
	walk->entries = header[3];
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
