/* Sends what the daemon needs to finish a walk: executable mappings and pages of the stack. */
#pragma once

#include "bpf/unwind/walk.h"

/*
 * Mappings and gaps looked at from each end of the address space. A process with more has mostly
 * thread stacks in the middle, and its program and libraries on either side of them.
 */
#define COPY_MAPPING_STEPS 1024
#define PREEMPTIBLE_MAPPING_STEPS (1 << 18) /* for a program that can be preempted */

/* Pages looked at. One that was never touched, within a large frame, is neither read nor counted.
 */
#define COPY_PAGE_STEPS 2048

#define SHORT_COPY_SIZE 8192

/* The kernel's signal frame, with the widest vector registers, is smaller than this. */
#define MAX_SIGNAL_FRAME 16384

INLINE void send_mapping(struct unwinder *unwinder, const struct mapping *mapping)
{
	struct copy_mapping_event event = { unwinder->copy.id, *mapping };

	event.copy.type = EVENT_COPY_MAPPING;
	send_event(&event, sizeof(event), false);
}

/* Sends the mapping at an address if it is executable; returns an enum vma_result. */
GLOBAL int copy_mapping_at(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return VMA_FAILED;

	int result = find_vma(&unwinder->search, address);

	if (result == VMA_FAILED)
		result = find_vma(&unwinder->search, address);
	if (result == VMA_FOUND && unwinder->search.flags & VM_EXEC && !identify_code(unwinder) &&
	    unwinder->copy.sends_mappings)
		send_mapping(unwinder, &unwinder->found.mapping);
	return result;
}

/* These two narrow the range from copy.address to copy.end, both included. */
INLINE bool copy_lowest_mapping(struct unwinder *unwinder)
{
	if (copy_mapping_at(unwinder, unwinder->copy.address) == VMA_FAILED)
		return 1;
	unwinder->copy.address = unwinder->search.last + 1;
	return unwinder->search.last >= unwinder->copy.end;
}
DEFINE_LOOP(copy_lowest_mapping)

INLINE bool copy_highest_mapping(struct unwinder *unwinder)
{
	if (copy_mapping_at(unwinder, unwinder->copy.end) == VMA_FAILED)
		return 1;
	unwinder->copy.end = unwinder->search.first - 1;
	return unwinder->search.first <= unwinder->copy.address;
}
DEFINE_LOOP(copy_highest_mapping)

/* Has the runtimes notice the process's executable mappings, and perhaps sends them. */
INLINE void list_mappings(struct unwinder *unwinder, const bool is_preemptible, bool sends)
{
	struct stack_copy *copy = &unwinder->copy;

	copy->sends_mappings = sends;
	copy->address = 0;
	copy->end = ~0ULL;
	LOOP(copy_lowest_mapping, is_preemptible ? PREEMPTIBLE_MAPPING_STEPS : COPY_MAPPING_STEPS,
	     unwinder);
	if (unwinder->search.last != copy->end) {
		LOOP(copy_highest_mapping, COPY_MAPPING_STEPS, unwinder);
		copy_mapping_at(unwinder, unwind_address(&unwinder->state));
	}
	notice_jvm(unwinder);
}

/* Starts a copy, with the mappings. */
INLINE void begin_copy(struct unwinder *unwinder, const bool is_preemptible)
{
	struct stack_copy *copy = &unwinder->copy;

	copy->id.source = is_preemptible
				  ? unwinder->lane
				  : LANES + 2 * bpf_get_smp_processor_id() + copy->is_of_growth;
	copy->id.serial++;
	find_thread_stacks(unwinder);
	copy->pages = 0;
	if (!unwinder->event.same_mappings)
		list_mappings(unwinder, is_preemptible, true);
}

/*
 * Sets the range of the copy to the stack above `sp`. The main thread's ends at the arguments, and
 * that of a C library's thread at its descriptor. A coroutine's lies in the heap with no known end,
 * and a few such copies would fill the ring, so they get short when the daemon is behind.
 */
GLOBAL int choose_stack_range(struct unwinder *unwinder, __u64 sp)
{
	if (!unwinder)
		return 0;

	struct task_struct *task = task_of(unwinder);
	struct stack_copy *copy = &unwinder->copy;
	__u64 arguments = BPF_CORE_READ(task, mm, start_stack), thread = arch_thread_pointer(task);
	__u64 alternate = BPF_CORE_READ(task, sas_ss_sp), size = BPF_CORE_READ(task, sas_ss_size);

	copy->address = (sp - ARCH_RED_ZONE) & ~(COPY_PAGE_SIZE - 1ULL);
	copy->end = find_mapped(&unwinder->search, sp) ? unwinder->search.last + 1 : 0;
	if (sp - alternate < size)
		copy->end = alternate + size;
	else if (sp <= arguments && arguments < copy->end)
		copy->end = arguments + sizeof(__u64);
	else if (sp <= thread && thread < copy->end && BPF_CORE_READ(task, clear_child_tid))
		copy->end = thread;
	else if (copy->end > sp + SHORT_COPY_SIZE &&
		 bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > ring_size / 16)
		copy->end = sp + SHORT_COPY_SIZE;
	return 0;
}

/* Room in the ring for the next page, whose bytes the caller reads; NULL at the copy's end. */
INLINE struct copy_page_event *reserve_page(struct unwinder *unwinder)
{
	struct stack_copy *copy = &unwinder->copy;

	if (copy->address >= copy->end || copy->pages >= COPY_MAX_PAGES)
		return NULL;

	struct copy_page_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event)
		return NULL;
	event->copy = copy->id;
	event->copy.type = EVENT_COPY_PAGE;
	event->address = copy->address;
	copy->address += COPY_PAGE_SIZE;
	return event;
}

INLINE void finish_page(struct unwinder *unwinder, struct copy_page_event *event, long error)
{
	if (error) {
		bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
		return;
	}
	unwinder->copy.pages++;
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

GLOBAL int copy_own_page(struct unwinder *unwinder)
{
	__u64 word;

	if (!unwinder)
		return 1;
	/* A discarded event takes up its room in the ring too, so try the page first. */
	if (unwinder->copy.address < unwinder->copy.end &&
	    bpf_probe_read_user(&word, sizeof(word), (void *)unwinder->copy.address)) {
		unwinder->copy.address += COPY_PAGE_SIZE;
		return 0;
	}

	struct copy_page_event *event = reserve_page(unwinder);

	if (!event)
		return 1;
	finish_page(unwinder, event,
		    bpf_probe_read_user(event->bytes, COPY_PAGE_SIZE, (void *)event->address));
	return 0;
}
DEFINE_LOOP(copy_own_page)

/*
 * Steps copy.end down from the top of the alternate stack to the signal frame there, which is
 * known by its description of that stack, and leaves the interrupted stack pointer in copy.address.
 */
GLOBAL int seek_signal_frame(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	struct task_struct *task = task_of(unwinder);
	__u64 context = unwinder->copy.end -= 16, described[3];

	if (bpf_probe_read_user(described, sizeof(described),
				(void *)context + ARCH_SIGNAL_STACK) ||
	    described[0] != BPF_CORE_READ(task, sas_ss_sp) ||
	    described[2] != BPF_CORE_READ(task, sas_ss_size))
		return 0;
	unwind_read(unwinder, context + ARCH_SIGNAL_REGISTER(GPR_SP), &unwinder->copy.address);
	return 1;
}
DEFINE_LOOP(seek_signal_frame)

/* Sends the pages of the current task's stack, and of the one that a signal made it leave. */
GLOBAL int copy_own_stack(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct task_struct *task = task_of(unwinder);
	__u64 sp = unwinder->state.registers[GPR_SP];
	__u64 alternate = BPF_CORE_READ(task, sas_ss_sp), size = BPF_CORE_READ(task, sas_ss_size);

	choose_stack_range(unwinder, sp);
	LOOP(copy_own_page, COPY_PAGE_STEPS, unwinder);
	if (sp - alternate >= size)
		return 0;

	unwinder->copy.address = 0;
	unwinder->copy.end = (alternate + size) & ~15ULL;
	LOOP(seek_signal_frame, MAX_SIGNAL_FRAME / 16, unwinder);
	choose_stack_range(unwinder, unwinder->copy.address);
	LOOP(copy_own_page, COPY_PAGE_STEPS, unwinder);
	return 0;
}

/* Copies are large, so they leave half of the ring to ordinary samples. */
INLINE bool room_for_copy(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < ring_size / 2;
}

/* Ends a copy with the unwinder's sample; false if the ring is full. */
INLINE bool finish_copy(struct unwinder *unwinder)
{
	struct copy_sample_event *event = &unwinder->event;

	event->copy = unwinder->copy.id;
	event->copy.type = EVENT_COPY_SAMPLE;
	event->state = unwinder->state;
	return send_event(event, sizeof(*event), true);
}
