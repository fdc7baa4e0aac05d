/* The monitor that a Java thread waits for, or the object that it has parked for, and the holder.
 */
#pragma once

#include "bpf/runtimes/hotspot/threads.h"

#define MAX_JAVA_THREADS 8192
#define LOCK_STACK_ENTRIES 8

/* A monitor's owner, if that took the lock before it had a monitor and has yet to notice. */
#define ANONYMOUS_OWNER 1

INLINE struct awaited_lock *java_lock_of(struct unwinder *unwinder)
{
	return &unwinder->event.sample.wall.lock;
}

/* Names the lock by its object's class or, for a static method's, by that method's. */
INLINE void describe_java_lock(struct unwinder *unwinder, __u64 kind, __u64 address, __u64 object)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	struct awaited_lock *lock = java_lock_of(unwinder);
	__u64 class = read_class(unwinder, object);

	if (class == WALK_OF(unwinder)->vm.class_class)
		class = peek(unwinder, object + WALK_OF(unwinder)->vm.mirrored_class);

	__u64 name = peek(unwinder, class + layout->class_name);
	__u64 length = (__u16)peek(unwinder, name + layout->symbol_length);
	__u64 size = length < LOCK_NAME_SIZE ? length : LOCK_NAME_SIZE;

	lock->java = kind;
	lock->address = address;
	if (!size || !fetch(unwinder, name + layout->symbol_text + length - size, size))
		return;
	OPAQUE(size);
	if (size <= LOCK_NAME_SIZE)
		bpf_probe_read_kernel(lock->name, size, unwinder->runtime.replay.object);
}

INLINE void take_as_holder(struct unwinder *unwinder, __u64 thread)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);

	unwinder->runtime.lock_holder = (__u32)peek(
		unwinder, peek(unwinder, thread + layout->thread_os) + layout->os_thread_id);
}

/* The locks of java.util.concurrent have their owner as their first field. */
INLINE void read_blocker(struct unwinder *unwinder)
{
	const struct hotspot_walk *walk = WALK_OF(unwinder);
	const struct hotspot_layout *layout = &walk->vm.layout;
	__u64 blocker = read_reference(unwinder, thread_object(unwinder, walk->at.thread),
				       layout->java_blocker);
	__u64 first = object_header_size(unwinder);

	if (!blocker)
		return;
	describe_java_lock(unwinder, JAVA_LOCK_BLOCKER, blocker, blocker);
	if (!has_trait(unwinder, HOTSPOT_NARROW_OOPS))
		first += first % 8;

	unwinder->runtime.owner =
		(struct owner_word){ blocker + first, peek(unwinder, blocker + first) };

	__u64 owner = read_reference(unwinder, blocker, first);
	__u64 thread = owner ? peek(unwinder, owner + layout->java_peer) : 0;

	if (thread && thread_object(unwinder, thread))
		take_as_holder(unwinder, thread);
	else if (owner)
		unwinder->runtime.owner.address = 0;
}

/* Describes the lock. For a monitor it leaves the owner to be sought, among `left` threads. */
GLOBAL int read_java_lock(struct unwinder *unwinder)
{
	if (!unwinder)
		return true;

	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	struct hotspot_progress *at = &WALK_OF(unwinder)->at;

	at->left = unwinder->runtime.lock_holder = 0;
	if (!thread_object(unwinder, at->thread))
		return true;

	__u64 monitor = peek(unwinder, at->thread + layout->thread_monitor);

	if (!monitor) {
		read_blocker(unwinder);
		return true;
	}
	at->object = read_root(unwinder, monitor + layout->monitor_object);
	describe_java_lock(unwinder, JAVA_LOCK_MONITOR, monitor, at->object);
	at->owner = peek(unwinder, monitor + layout->monitor_owner);
	unwinder->runtime.owner = (struct owner_word){ monitor + layout->monitor_owner, at->owner };
	if (at->owner == ANONYMOUS_OWNER && layout->monitor_stack_owner)
		at->owner =
			peek(unwinder, monitor + layout->monitor_stack_owner) ?: ANONYMOUS_OWNER;
	if (!at->owner)
		return true;
	at->candidates = peek(unwinder, WALK_OF(unwinder)->vm.threads);
	at->left = MAX_JAVA_THREADS;
	if (!layout->thread_next) {
		at->left = (__u32)peek(unwinder, at->candidates + layout->list_length);
		at->candidates = peek(unwinder, at->candidates + layout->list_items);
	}
	return true;
}
DEFINE_STEPS(read_java_lock, hotspot)

/* Whether the object is among the locks that a thread has taken without a monitor. */
INLINE bool is_in_lock_stack(struct unwinder *unwinder, __u64 thread, __u64 object)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);

	if (!fetch(unwinder, thread + layout->thread_locks,
		   layout->locks_first + LOCK_STACK_ENTRIES * sizeof(__u64)))
		return false;

	/* Its first member is where it ends, from the thread's start. */
	__u32 size = member(unwinder, 0) - layout->thread_locks - layout->locks_first;

	for (__u32 at = 0; at < LOCK_STACK_ENTRIES * sizeof(__u64) && at < size;
	     at += sizeof(__u64))
		if (member(unwinder, layout->locks_first + at) == object)
			return true;
	return false;
}

/* By version and state, an owner is a thread, a thread's number, or an address in its stack. */
INLINE bool is_owner(struct unwinder *unwinder, __u64 thread)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	const struct hotspot_progress *at = &WALK_OF(unwinder)->at;

	if (at->owner == ANONYMOUS_OWNER)
		return layout->thread_locks && is_in_lock_stack(unwinder, thread, at->object);
	if (layout->thread_owner_id && at->owner < 1ULL << 40)
		return peek(unwinder, thread + layout->thread_owner_id) == at->owner;
	return thread == at->owner || has_stack_with(unwinder, thread, at->owner);
}

GLOBAL int seek_monitor_owner(struct unwinder *unwinder)
{
	if (!unwinder || !WALK_OF(unwinder)->at.left)
		return true;

	struct hotspot_progress *at = &WALK_OF(unwinder)->at;
	__u64 next = LAYOUT_OF(unwinder)->thread_next;
	__u64 thread = next ? at->candidates : peek(unwinder, at->candidates);

	at->candidates = next ? peek(unwinder, thread + next) : at->candidates + sizeof(__u64);
	at->left--;
	if (!thread || !is_owner(unwinder, thread))
		return !thread;
	take_as_holder(unwinder, thread);
	return true;
}
DEFINE_STEPS(seek_monitor_owner, hotspot)

/* After hotspot_walk(). False if the thread waits for neither; else see `lock_holder`. */
INLINE bool find_java_lock(READER)
{
	if (unwinder->stack.runtime.walker != RUNTIME_HOTSPOT ||
	    refused_runtimes >> RUNTIME_HOTSPOT & 1)
		return false;
	TAKE_STEPS(read_java_lock, 1);
	TAKE_STEPS(seek_monitor_owner, MAX_JAVA_THREADS);
	return java_lock_of(unwinder)->java;
}
