/* The stack of a task that is off its CPU, for an iterator that may sleep to read its memory. */
#pragma once

#include "bpf/runtimes/discovery.h"
#include "bpf/runtimes/runtimes.h"

/* For an iterator: come back to this task. */
#define ITERATOR_RETRY 1

/* A step is taken again for each page that it misses. */
#define FOREIGN_STEPS (2 * WALK_MAX_FRAMES)

/* Of a large stack these are copied too: a thread may begin by taking a megabyte with alloca(). */
#define COPY_TOP_PAGES 3ULL

/* What a lane has besides its unwinder. */
struct lane {
	__u64 last_mm;	      /* whose mappings its last copy had, or 0 */
	__u64 put_off_mm;     /* whose interpreter the daemon is still reading */
	__u64 sweep;	      /* in which those two were noted */
	__u32 is_memory_busy; /* reading it might block */
	__u32 count_before;
	__u64 key_before;
	struct unwind_state before; /* the step that is being taken */
	struct copy_page_event page;
	__u8 pages[FETCHED_PAGES][COPY_PAGE_SIZE];
	struct vma_cache caches[1 << VMA_CACHE_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, LANES);
	__type(key, __u32);
	__type(value, struct lane);
} lanes SEC(".maps");

struct visit {
	struct task_struct *task;
	struct unwinder *unwinder;
	struct lane *lane;
	struct vma_cache *cache;
};

INLINE bool begin_visit(struct visit *visit, struct task_struct *task, __u32 lane)
{
	visit->task = task;
	visit->unwinder = unwinder_scratch(lane);
	visit->lane = bpf_map_lookup_elem(&lanes, &lane);
	if (!lane || !visit->unwinder || !visit->lane)
		return false;
	visit->unwinder->lane = lane;
	visit->unwinder->task = (__u64)task;
	return true;
}

INLINE bool fetch_page(struct visit *visit, void *to, __u64 address)
{
	return !visit->lane->is_memory_busy &&
	       !bpf_copy_from_user_task(to, COPY_PAGE_SIZE, (void *)address, visit->task, 0);
}

static long foreign_step_loop(__u32 index __attribute__((unused)), struct visit *visit)
{
	struct unwinder *unwinder = visit->unwinder;
	struct lane *lane = visit->lane;

	bpf_probe_read_kernel(&lane->before, sizeof(lane->before), &unwinder->state);
	lane->count_before = unwinder->stack.count;
	lane->key_before = unwinder->stack.key;
	unwinder->fetched.missed = 0;
	unwinder->stack.end = walk_one_frame(unwinder, visit->cache);

	__u64 page = unwinder->fetched.missed, slot = page / COPY_PAGE_SIZE;

	if (!page)
		return unwinder->stack.end != WALK_GOES_ON;
	OPAQUE(slot);
	slot %= FETCHED_PAGES;
	unwinder->fetched.addresses[slot] =
		fetch_page(visit, lane->pages[slot], page) ? page : page | PAGE_UNREADABLE;
	bpf_probe_read_kernel(&unwinder->state, sizeof(unwinder->state), &lane->before);
	unwinder->stack.count = lane->count_before;
	unwinder->stack.key = lane->key_before;
	unwinder->stack.end = WALK_TOO_DEEP;
	return 0;
}

/* After begin_walk(). If a table is not ready, it leaves the whole walk to the daemon. */
INLINE void walk_foreign_stack(struct visit *visit)
{
	struct unwinder *unwinder = visit->unwinder;
	__u64 slot = vma_cache_slot(visit->task);

	OPAQUE(slot);
	visit->cache = &visit->lane->caches[slot % (1 << VMA_CACHE_BITS)];
	validate_vma_cache(visit->cache, visit->task);
	unwinder->fetched.bytes = (__u64)visit->lane->pages;
	for (int i = 0; i < FETCHED_PAGES; i++)
		unwinder->fetched.addresses[i] = PAGE_UNREADABLE;
	forget_runtimes(&unwinder->runtime);
	before_steps(unwinder);
	bpf_loop(FOREIGN_STEPS, foreign_step_loop, visit, 0);
	if (unwinder->stack.end == WALK_AT_JAVA && visit->lane->is_memory_busy)
		unwinder->stack.end = WALK_UNREADABLE_STACK;
	if (unwinder->stack.end == WALK_AT_JAVA) {
		walk_java(unwinder, visit->task, true);
		bpf_loop(FOREIGN_STEPS, foreign_step_loop, visit, 0);
	}
	after_steps(unwinder);
	discover_runtimes(unwinder, true);
	if (unwinder->stack.end == WALK_GOES_ON)
		unwinder->stack.end = WALK_TOO_DEEP;
	if (unwinder->stack.end == WALK_NEEDS_TABLE && begin_walk(unwinder, visit->task))
		unwinder->stack.end = WALK_NEEDS_TABLE;
}

/* Sends the mappings, unless the lane's last copy had them: a process's threads mostly come in a
 * row. */
INLINE void begin_foreign_copy(struct visit *visit)
{
	struct unwinder *unwinder = visit->unwinder;

	unwinder->event.same_mappings = visit->lane->last_mm == unwinder->search.mm;
	visit->lane->last_mm = unwinder->search.mm;
	if (!unwinder->event.same_mappings)
		forget_runtimes(&unwinder->runtime);
	begin_copy(unwinder, true);
}

static long copy_foreign_page_loop(__u32 index, struct visit *visit)
{
	struct stack_copy *copy = &visit->unwinder->copy;
	struct copy_page_event *page = &visit->lane->page;

	if (index == COPY_MAX_PAGES && copy->address + COPY_TOP_PAGES * COPY_PAGE_SIZE < copy->end)
		copy->address =
			((copy->end - 1) / COPY_PAGE_SIZE + 1 - COPY_TOP_PAGES) * COPY_PAGE_SIZE;
	if (copy->address >= copy->end)
		return 1;
	page->copy = copy->id;
	page->copy.type = EVENT_COPY_PAGE;
	page->address = copy->address;
	copy->address += COPY_PAGE_SIZE;
	if (fetch_page(visit, page->bytes, page->address))
		send_event(page, sizeof(*page), false);
	return 0;
}

/* Publishes the user stack so far, and sends its pages if it is a copy; false if the ring is full.
 */
INLINE bool publish_foreign_stack(struct visit *visit)
{
	struct unwinder *unwinder = visit->unwinder;

	if (!publish_stack(&unwinder->stack))
		return false;
	unwinder->event.sample.user_stack = unwinder->stack.key;
	if (unwinder->stack.end != WALK_NEEDS_TABLE)
		return true;
	choose_stack_range(unwinder, unwinder->state.registers[GPR_SP]);
	bpf_loop(COPY_MAX_PAGES + COPY_TOP_PAGES, copy_foreign_page_loop, visit, 0);
	return true;
}

/* The last event of a sample; false if the ring is full. */
INLINE bool send_foreign_sample(struct unwinder *unwinder)
{
	return unwinder->event.sample.user_stack && unwinder->stack.end == WALK_NEEDS_TABLE
		       ? finish_copy(unwinder)
		       : send_sample(&unwinder->event.sample);
}
