/* Finds the VM's record of a thread, and the thread's full name. */
#pragma once

#include "bpf/runtimes/hotspot/objects.h"

#define NAMED_THREAD_SIZE 64
#define COMPARED_CHARACTERS 7 /* newer JDKs abbreviate what follows */
#define MAIN_THREAD 0x6e69616d

INLINE bool has_stack_with(struct unwinder *unwinder, __u64 thread, __u64 address)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	__u64 depth = peek(unwinder, thread + layout->thread_stack_base) - address;

	return depth < 1ULL << 32 && depth <= peek(unwinder, thread + layout->thread_stack_size);
}

/* Tries one more of the thread's specific values: glibc's, and then musl's. */
GLOBAL int seek_thread(struct unwinder *unwinder)
{
	if (!unwinder)
		return true;

	struct hotspot_progress *at = &WALK_OF(unwinder)->at;
	__u64 key = at->searched++, self = arch_thread_pointer(task_of(unwinder));

	if (key >= 2 * SPECIFIC_KEYS)
		return true;

	__u64 thread =
		peek(unwinder, key < SPECIFIC_KEYS
				       ? self + GLIBC_SPECIFIC_VALUE(key)
				       : peek(unwinder, arch_musl_specific(task_of(unwinder))) +
						 (key - SPECIFIC_KEYS) * sizeof(__u64));

	if (!thread || !has_stack_with(unwinder, thread, unwinder->saved.sp))
		return false;
	at->thread = thread;
	return true;
}
DEFINE_STEPS(seek_thread, hotspot)

/* Starts the walk's progress afresh, with the thread if it is one of the VM's. */
INLINE void find_java_thread(READER)
{
	WALK_OF(unwinder)->at = (struct hotspot_progress){ .end = WALK_TOO_DEEP };
	TAKE_STEPS(seek_thread, 2 * SPECIFIC_KEYS);
}

/* A JavaThread's java.lang.Thread, or 0. */
INLINE __u64 thread_object(struct unwinder *unwinder, __u64 thread)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	__u64 object = read_root(unwinder, thread + layout->thread_object);

	return object && peek(unwinder, object + layout->java_peer) == thread ? object : 0;
}

/*
 * ZGC leaves pointers to an object's old place until they are next used, and another String may
 * be there by now. So the text must begin as the kernel's name, which the main thread does not set.
 */
INLINE bool is_like_kernel_name(const struct unwinder *unwinder, __u32 text)
{
	const __u8 *kernel = (const __u8 *)unwinder->event.sample.task.name;
	__u32 width = text >> TEXT_FORM_SHIFT, size = (__u16)text;

	if (size == 4 && (__u32)member(unwinder, 0) == MAIN_THREAD)
		return true;
	for (__u32 i = 0; i < COMPARED_CHARACTERS && kernel[i] && kernel[i] < 0x80; i++)
		if (i * width >= size || (__u8)member(unwinder, (__u64)i * width) != kernel[i])
			return false;
	return true;
}

/* The VM's own threads have a C string, where other threads have anything. */
INLINE __u64 fetch_vm_thread_name(struct unwinder *unwinder, __u64 thread)
{
	const __u8 *text = unwinder->runtime.replay.object;
	__u64 size = 0;

	if (!fetch(unwinder, peek(unwinder, thread + LAYOUT_OF(unwinder)->thread_name),
		   NAMED_THREAD_SIZE))
		return 0;
	while (size < NAMED_THREAD_SIZE && (__u8)(text[size] - ' ') < 0x7f - ' ')
		size++;
	return size > sizeof(__u64) && size < NAMED_THREAD_SIZE && !text[size]
		       ? HOTSPOT_LATIN1 << TEXT_FORM_SHIFT | size
		       : 0;
}

/* Sets the walk's `name`. */
GLOBAL int name_java_thread(struct unwinder *unwinder)
{
	if (!unwinder)
		return true;

	struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 object = thread_object(unwinder, walk->at.thread), text;

	if (object)
		text = fetch_string(unwinder,
				    read_reference(unwinder, object, walk->vm.layout.java_name));
	else
		text = fetch_vm_thread_name(unwinder, walk->at.thread);
	walk->name = 0;
	if (text && (!has_trait(unwinder, HOTSPOT_ZGC) || is_like_kernel_name(unwinder, text)))
		walk->name = publish_object(unwinder, (__u16)text, (__u32)text >> TEXT_FORM_SHIFT);
	return true;
}
DEFINE_STEPS(name_java_thread, hotspot)

/* The key of the name of the thread that was found, or 0. */
INLINE __u64 java_thread_name(READER)
{
	if (!WALK_OF(unwinder)->at.thread)
		return 0;
	TAKE_STEPS(name_java_thread, 1);
	return WALK_OF(unwinder)->name;
}
