/*
 * Since 3.3 a thread that is woken from a Mutex, a Queue or the like only joins the queue for the
 * GVL, and sleeps on until it is handed that. The kernel sees one wait, ended by whoever gave up
 * the GVL. To tell the two waits apart, every walk notes which threads are in that queue, and which
 * mutexes its own thread holds.
 */
#pragma once

#include "bpf/runtimes/ruby/objects.h"
#include "bpf/tasks.h"

#define RUBY_SIGHTINGS 1024
#define RUBY_MAX_NOTED 16 /* of the queue's head, and of a thread's mutexes */

/* Of a mutex that was held, or of a thread in the queue. */
struct ruby_sighting {
	__u64 key;
	__u64 last_ns;
	/* Of a thread: when it was first seen or, if it waited for a mutex, that was last held. */
	__u64 ready_ns;
	__u32 holder;	/* of the mutex */
	__u32 has_left; /* the queue, since then */
};

static struct ruby_sighting ruby_sightings[RUBY_SIGHTINGS];

INLINE __u64 ruby_sighting_key(struct unwinder *unwinder, __u64 address)
{
	return hash_more(hash_more(hash_seed, unwinder->event.sample.task.pid), address);
}

INLINE struct ruby_sighting *ruby_sighting(__u64 key)
{
	__u64 slot = key >> 32;

	OPAQUE(slot);
	return &ruby_sightings[slot % RUBY_SIGHTINGS];
}

/* The structure with a thread's id and the condition variable that it sleeps on. */
INLINE __u64 ruby_native_thread(struct unwinder *unwinder, __u64 thread)
{
	return RUBY_OF(unwinder)->series == RUBY_3_1 ? thread
						     : peek(unwinder, thread + RUBY_THREAD_NATIVE);
}

/* Where a thread has the Mutex that it waits for. The list of those that it holds comes next. */
INLINE __u64 ruby_awaited_mutex(struct unwinder *unwinder, __u64 thread)
{
	return thread + RUBY_OF(unwinder)->layout.thread_queue + RUBY_QUEUE_TO_UNBLOCK +
	       RUBY_UNBLOCK_TO_MUTEX;
}

/* Each Ractor has a GVL after the list of its threads, and the main thread is first in its list. */
GLOBAL __u64 ruby_find_gvl(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	const struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 main = peek(unwinder, walk->vm + RUBY_VM_MAIN_THREAD);
	__u64 list = peek(unwinder, main + RUBY_THREAD_PREVIOUS);
	__u64 offset = list - peek(unwinder, walk->vm + RUBY_VM_MAIN_RACTOR);

	return offset < RUBY_RACTOR_MAX_SIZE ? peek(unwinder, walk->thread + RUBY_THREAD_RACTOR) +
						       offset + RUBY_THREADS_TO_GVL
					     : 0;
}

INLINE bool ruby_is_list(struct unwinder *unwinder, __u64 head)
{
	__u64 first = peek(unwinder, head);

	return ruby_is_pointer(first) && peek(unwinder, first + sizeof(__u64)) == head;
}

GLOBAL int ruby_open_queue(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 gvl = ruby_find_gvl(unwinder);

	if (!gvl)
		return RUBY_READ_WAIT;

	__u64 key = ruby_sighting_key(unwinder, peek(unwinder, gvl + ARCH_MUTEX_SIZE));
	struct ruby_sighting *running = ruby_sighting(key);
	__u64 queue = gvl + RUBY_GVL_QUEUE;

	/* A release of 4.0 has put a word before it. */
	if (!ruby_is_list(unwinder, queue))
		queue += sizeof(__u64);
	walk->gvl_queue = ruby_is_list(unwinder, queue) ? queue : 0;
	walk->at.cursor = walk->gvl_queue ? peek(unwinder, queue) : 0;
	walk->at.tries = 0;
	if (!will_replay(unwinder) && running->key == key)
		running->has_left = true;
	return RUBY_NOTE_READY;
}

/* This precedes ruby_note_held(), for a thread that holds a mutex now has not woken its waiter. */
GLOBAL int ruby_note_ready(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 node = walk->at.cursor, thread = node - RUBY_THREAD_IN_GVL_QUEUE;

	if (!node || node == walk->gvl_queue || walk->at.tries++ >= RUBY_MAX_NOTED) {
		walk->at.cursor =
			peek(unwinder, ruby_awaited_mutex(unwinder, walk->thread) + sizeof(__u64));
		walk->at.tries = 0;
		return RUBY_NOTE_HELD;
	}

	__u64 object = peek(unwinder, ruby_awaited_mutex(unwinder, thread));
	__u64 mutex = object ? peek(unwinder, object + RUBY_DATA_POINTER) : 0;
	__u64 key = ruby_sighting_key(unwinder, thread), now = bpf_ktime_get_ns();
	__u64 mutex_key = ruby_sighting_key(unwinder, mutex);
	struct ruby_sighting *seen = ruby_sighting(key), *held = ruby_sighting(mutex_key);

	walk->at.cursor = peek(unwinder, node);
	if (will_replay(unwinder))
		return RUBY_FAILED;
	if (seen->key != key || seen->has_left) {
		bool was_held = held->key == mutex_key;

		seen->ready_ns = was_held ? held->last_ns : now;
		seen->holder = was_held ? held->holder : 0;
		seen->has_left = false;
		seen->key = key;
	}
	seen->last_ns = now;
	return RUBY_NOTE_READY;
}

INLINE void ruby_note_mutex(struct unwinder *unwinder, __u64 mutex)
{
	const struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 key = ruby_sighting_key(unwinder, mutex);
	__u32 id =
		peek(unwinder, ruby_native_thread(unwinder, walk->thread) + walk->layout.native_id);

	if (!will_replay(unwinder))
		*ruby_sighting(key) = (struct ruby_sighting){ .key = key,
							      .last_ns = bpf_ktime_get_ns(),
							      .holder = id };
}

GLOBAL int ruby_note_held(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 mutex = walk->at.cursor;

	if (!mutex || walk->at.tries++ >= RUBY_MAX_NOTED)
		return RUBY_READ_WAIT;
	walk->at.cursor = peek(unwinder, mutex + (walk->series >= RUBY_4_0 ? RUBY_4_0_MUTEX_NEXT
									   : RUBY_MUTEX_NEXT));
	ruby_note_mutex(unwinder, mutex);
	return RUBY_NOTE_HELD;
}

/*
 * For a thread that has just been handed the GVL. If no walk has seen it in the queue, not even
 * that of the last thread to resume, then the thread that gave up the GVL is also the one that woke
 * it.
 */
GLOBAL int ruby_mark_handover(struct unwinder *unwinder, __u64 gvl, __u64 object)
{
	if (!unwinder)
		return RUBY_FAILED;

	const struct sample_event *sample = &unwinder->event.sample;
	struct gil_handover *handover = &unwinder->runtime.handover;
	__u64 key = ruby_sighting_key(unwinder, RUBY_OF(unwinder)->thread);
	__u64 start_ns = sample->time_ns - sample->wall.length_ns;
	const struct ruby_sighting *seen = ruby_sighting(key);
	__u64 queue = RUBY_OF(unwinder)->gvl_queue;
	__u64 mutex = object ? peek(unwinder, object + RUBY_DATA_POINTER) : 0;
	bool is_awaited = queue && peek(unwinder, queue) != queue;
	bool was_seen = seen->key == key && seen->last_ns >= start_ns;
	const struct session_state *session = find_session(sample->session);
	bool sees_all = queue && session && session->kind != TARGET_THREADS;

	/* It is about to take the mutex, perhaps too briefly for any other walk. */
	if (mutex && !peek(unwinder, mutex))
		ruby_note_mutex(unwinder, mutex);
	if (will_replay(unwinder) || (sees_all && !was_seen && !is_awaited))
		return RUBY_READ_FRAME;
	unwinder->stack.runtime.flags |= RUNTIME_HANDED_GIL;
	*handover = (struct gil_handover){ .gil = gvl };
	unwinder->runtime.lock_holder = 0;
	if (was_seen && seen->ready_ns >= start_ns) {
		handover->ready_ns = seen->ready_ns;
		unwinder->runtime.lock_holder = seen->holder;
	} else if (was_seen || !sees_all) {
		handover->ready_ns = sample->time_ns;
	}
	return RUBY_READ_FRAME;
}
