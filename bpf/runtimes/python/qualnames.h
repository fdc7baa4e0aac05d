/*
 * Up to CPython 3.10 only a function has a qualified name, and a frame leads only to its code. So
 * the function is sought where it is likely to be, and known by having that code.
 */
#pragma once

#include "bpf/runtimes/reader.h"

#define PYTHON_STRING_HASH 24
#define PYTHON_TUPLE_ITEMS 24

/* Where a bound method, a class method, a static method and a property have their function. */
#define PYTHON_WRAPPED_FUNCTION 16

/* A dictionary's keys: the size of the index, the index, and entries of hash, key and value. */
#define KEYS_3_10_SIZE 8
#define KEYS_3_10_INDEX 40
#define KEYS_3_10_ENTRY 24

#define MAX_OPERANDS 24
#define MAX_BASES 32
#define MAX_DICT_PROBES 8

/* The function that was last found for a code object. It is checked at each use. */
#define FUNCTION_SLOT_BITS 12
static __u64 python_functions[1 << FUNCTION_SLOT_BITS];

INLINE bool python_try_function(READER, __u64 object)
{
	struct python_search *search = &unwinder->runtime.python.search;

	if (!object || object % sizeof(__u64) ||
	    read_word(SAME_READER, object + unwinder->runtime.python.layout.function_code) !=
		    search->code)
		return false;
	search->function = object;
	return true;
}

INLINE bool python_try_callable(READER, __u64 object)
{
	if (!object || python_try_function(SAME_READER, object))
		return object;

	__u64 wrapped = read_word(SAME_READER, object + PYTHON_WRAPPED_FUNCTION);

	/* Most objects have a small number there, and a read that faults is slow. */
	return wrapped >> 16 && python_try_function(SAME_READER, wrapped);
}

/* What is being called stays on its caller's stack of operands. */
INLINE bool python_try_operand(READER, __u32 index)
{
	__u64 operands = unwinder->runtime.python.search.items;

	return python_try_callable(SAME_READER,
				   read_word(SAME_READER, operands + index * sizeof(__u64)));
}
DEFINE_READER_LOOP(python_try_operand)

/* One probe of a class's dictionary, in the order of Python's own. Names are interned. */
INLINE bool python_probe_class(READER, __u32 index __attribute__((unused)))
{
	struct python_search *search = &unwinder->runtime.python.search;
	__u64 size = search->size, width = size <= 0xff ? 1 : 2;
	__u64 table = search->keys + KEYS_3_10_INDEX, slot = search->slot & (size - 1);
	__u64 number = read_word(SAME_READER, table + slot * width) & ((1 << 8 * width) - 1);
	__u64 entry = table + size * width + number * KEYS_3_10_ENTRY;

	if (number == (1U << 8 * width) - 1)
		return true;
	if (read_word(SAME_READER, entry + sizeof(__u64)) == search->name) {
		python_try_callable(SAME_READER, read_word(SAME_READER, entry + 2 * sizeof(__u64)));
		return true;
	}
	search->perturb >>= 5;
	search->slot = slot * 5 + search->perturb + 1;
	return false;
}
DEFINE_READER_LOOP(python_probe_class)

/* A method that is no operand, such as __init__(), is in a class of its first argument. */
INLINE bool python_try_class(READER, __u32 index)
{
	struct python_search *search = &unwinder->runtime.python.search;
	const struct python_layout *layout = &unwinder->runtime.python.layout;
	__u64 type = read_word(SAME_READER, search->items + index * sizeof(__u64));

	search->keys = read_word(SAME_READER, read_word(SAME_READER, type + layout->type_dict) +
						      layout->dict_keys);
	search->size = read_word(SAME_READER, search->keys + KEYS_3_10_SIZE);
	search->slot = search->perturb = read_word(SAME_READER, search->name + PYTHON_STRING_HASH);
	READER_LOOP(python_probe_class, MAX_DICT_PROBES);
	return search->function;
}
DEFINE_READER_LOOP(python_try_class)

INLINE void python_seek_function(READER)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	struct python_search *search = &walk->search;
	__u64 caller = read_word(SAME_READER, walk->frame + layout->frame_previous);
	__u64 self = read_word(SAME_READER, walk->frame + layout->frame_locals);

	if (caller) {
		search->items = read_word(SAME_READER, caller + layout->frame_operands);
		READER_LOOP(python_try_operand, MAX_OPERANDS);
	}
	if (search->function || !self)
		return;

	/* A class method's is the class itself, which is the first of its own bases. */
	__u64 bases = read_word(SAME_READER, self + layout->type_mro);

	if (!bases || read_word(SAME_READER, bases + PYTHON_TUPLE_ITEMS) != self)
		bases = read_word(SAME_READER, read_word(SAME_READER, self + layout->object_type) +
						       layout->type_mro);

	__u64 count = read_word(SAME_READER, bases + layout->object_type + PYTHON_OBJECT_LENGTH);

	search->items = bases + PYTHON_TUPLE_ITEMS;
	READER_LOOP(python_try_class, count < MAX_BASES ? count : MAX_BASES);
}

/* The string with the qualified name of the walk's frame, or 0. */
INLINE __u64 python_find_qualname(READER, __u64 code, __u64 name)
{
	struct python_walk *walk = &unwinder->runtime.python;
	const struct python_layout *layout = &walk->layout;
	struct python_search *search = &walk->search;
	__u64 generator = read_word(SAME_READER, walk->frame + layout->frame_generator);

	if (generator)
		return read_word(SAME_READER, generator + layout->generator_qualname);

	__u64 *slot =
		&python_functions[hash_more(walk->runtime, code) >> (64 - FUNCTION_SLOT_BITS)];

	search->code = code;
	search->name = name;
	search->function = 0;
	if (!python_try_function(SAME_READER, *slot))
		python_seek_function(SAME_READER);
	if (!search->function)
		return 0;
	*slot = search->function;
	return read_word(SAME_READER, search->function + layout->function_qualname);
}

GLOBAL __u64 python_find_qualname_own(struct unwinder *unwinder, __u64 code, __u64 name)
{
	return unwinder ? python_find_qualname(unwinder, NULL, false, code, name) : 0;
}
