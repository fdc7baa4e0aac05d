/* Reads objects in the Java heap. A collector may be moving them, so callers check what they get.
 */
#pragma once

#include "bpf/runtimes/hotspot/arch.h"

#define MARK_SIZE 8
#define COMPACT_CLASS_SHIFT 42

/* In Klass::_layout_helper. */
#define SHAPE_IS_PRIMITIVE_ARRAY(shape) ((__u32)(shape) >> 30 == 3)
#define SHAPE_HEADER_SIZE(shape) ((__u8)((shape) >> 16))
#define SHAPE_ITEM_SHIFT(shape) ((shape)&1)

INLINE bool has_trait(const struct unwinder *unwinder, __u32 trait)
{
	return LAYOUT_OF(unwinder)->traits & trait;
}

/* The object of a full-sized pointer. */
INLINE __u64 uncolour(const struct unwinder *unwinder, __u64 pointer)
{
	return has_trait(unwinder, HOTSPOT_SHIFTED_OOPS) ? pointer >> arch_zgc_shift(pointer)
							 : pointer;
}

/* The object that a field refers to, or 0. */
GLOBAL __u64 read_reference(struct unwinder *unwinder, __u64 object, __u64 offset)
{
	if (!unwinder || !object || !offset)
		return 0;

	const struct jvm *vm = &WALK_OF(unwinder)->vm;
	/* Objects are aligned, so this stays within one. */
	__u64 value = peek(unwinder, object + (offset & ~7ULL)) >> offset % 8 * 8;

	if (!has_trait(unwinder, HOTSPOT_NARROW_OOPS))
		return uncolour(unwinder, value);
	return (__u32)value ? vm->oop_base + ((__u64)(__u32)value << vm->oop_shift % 64) : 0;
}

/* The object that a member of the VM's own refers to, or 0. */
GLOBAL __u64 read_root(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return 0;

	__u64 pointer = peek(unwinder, address);

	if (has_trait(unwinder, HOTSPOT_OOP_HANDLES))
		pointer = peek(unwinder, pointer);
	return uncolour(unwinder, pointer);
}

INLINE __u64 object_header_size(const struct unwinder *unwinder)
{
	if (has_trait(unwinder, HOTSPOT_COMPACT_HEADERS))
		return MARK_SIZE;
	return MARK_SIZE + (has_trait(unwinder, HOTSPOT_NARROW_CLASSES) ? 4 : 8);
}

/* An object's Klass. */
GLOBAL __u64 read_class(struct unwinder *unwinder, __u64 object)
{
	if (!unwinder)
		return 0;

	const struct jvm *vm = &WALK_OF(unwinder)->vm;
	bool is_compact = has_trait(unwinder, HOTSPOT_COMPACT_HEADERS);
	__u64 word = peek(unwinder, object + (is_compact ? 0 : MARK_SIZE));

	if (!is_compact && !has_trait(unwinder, HOTSPOT_NARROW_CLASSES))
		return word;
	word = is_compact ? word >> COMPACT_CLASS_SHIFT : (__u32)word;
	return vm->class_base + (word << vm->class_shift % 64);
}

#define TEXT_FORM_SHIFT 16

/* Makes the start of a String's text the object. Returns its size below its form, or 0. */
INLINE int fetch_string(struct unwinder *unwinder, __u64 string)
{
	if (read_class(unwinder, string) != WALK_OF(unwinder)->vm.string_class)
		return 0;

	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	__u64 array = read_reference(unwinder, string, layout->string_value);
	__u64 shape = peek(unwinder, read_class(unwinder, array) + layout->class_shape);
	__u64 size = (__u32)peek(unwinder, array + object_header_size(unwinder));

	size <<= SHAPE_ITEM_SHIFT(shape);
	size = size < OBJECT_SIZE ? size : OBJECT_SIZE;
	if (!SHAPE_IS_PRIMITIVE_ARRAY(shape) || !size ||
	    !fetch(unwinder, array + SHAPE_HEADER_SIZE(shape), size))
		return 0;
	if (!layout->string_coder || (__u8)peek(unwinder, string + layout->string_coder))
		return (int)(HOTSPOT_UTF16 << TEXT_FORM_SHIFT | size);
	return (int)(HOTSPOT_LATIN1 << TEXT_FORM_SHIFT | size);
}
