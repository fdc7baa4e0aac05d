#include "daemon/pipeline/stack_store.h"

#include <string.h>

#include "lib/base/io.h"

#define KEEP_NS (60 * NS_PER_SEC)
#define PRESSURE_BYTES (16 * MIB)

/* How often all slots are looked at. Sweeps in between visit only those that are in use. */
#define EXPIRY_INTERVAL_NS (30 * NS_PER_SEC)

#define WORD_BITS 64

/* A sample of a slot's former stack may follow the event of its new one, from another CPU. */
struct slot {
	struct raw_stack *current, *former;
};

struct stack_store {
	volatile u64 *stack_map;
	size_t bytes;
	u64 swept_ns, expired_ns;
	u64 active[STACK_SLOTS / WORD_BITS]; /* a bit for each slot that the next sweep visits */
	struct slot slots[STACK_SLOTS];
};

struct stack_store *stack_store_new(u64 *stack_map)
{
	struct stack_store *store = xcalloc(1, sizeof(*store));

	store->stack_map = stack_map;
	return store;
}

static size_t size_of(const struct raw_stack *stack)
{
	return stack ? sizeof(*stack) + (stack->count + stack->runtime.words) * sizeof(u64) : 0;
}

static struct slot *activate(struct stack_store *store, u64 key)
{
	size_t at = key % STACK_SLOTS;

	store->active[at / WORD_BITS] |= 1ULL << at % WORD_BITS;
	return &store->slots[at];
}

static void drop_former(struct stack_store *store, struct slot *slot)
{
	store->bytes -= size_of(slot->former);
	raw_stack_unref(TAKE_PTR(slot->former));
}

void stack_store_free(struct stack_store *store)
{
	if (!store)
		return;
	for (struct slot *slot = store->slots; slot < store->slots + STACK_SLOTS; slot++) {
		raw_stack_unref(slot->current);
		raw_stack_unref(slot->former);
	}
	free(store);
}

void stack_store_add(struct stack_store *store, const struct stack_event *event, size_t size)
{
	if (size < offsetof(struct stack_event, frames) || event->count > WALK_MAX_FRAMES ||
	    size < offsetof(struct stack_event, frames) +
			    (event->count + event->runtime.words) * sizeof(u64))
		return;

	struct slot *slot = activate(store, event->key);

	__builtin_prefetch(slot->former);
	if (slot->current && slot->current->key == event->key)
		return;

	/* First, so that the new stack can have the memory that has just been touched. */
	if (slot->current) {
		drop_former(store, slot);
		slot->former = slot->current;
	}

	struct raw_stack *stack =
		raw_stack_with_runtime(event->count, &event->runtime, event->frames + event->count);

	stack->key = event->key;
	stack->last_seen_ns = store->swept_ns;
	stack->count = event->count;
	stack->end = event->end;
	stack->is_kernel = event->is_kernel;
	memcpy(stack->frames, event->frames, event->count * sizeof(u64));
	store->bytes += size_of(stack);
	slot->current = stack;
}

struct raw_stack *stack_store_find(struct stack_store *store, u64 key, u64 time_ns)
{
	struct slot *slot = activate(store, key);
	struct raw_stack *stack = slot->current;

	if (!stack || stack->key != key) {
		store->stack_map[key % STACK_SLOTS] = 0;
		stack = slot->former;
	}
	if (!stack || stack->key != key)
		return NULL;
	stack->last_seen_ns = MAX(time_ns, store->swept_ns);
	return stack;
}

static void mark_modules(const struct raw_stack *stack, const struct modules *modules, u64 now)
{
	for (u32 i = 0, previous = 0; i < stack->count; i++) {
		u32 id = frame_file(stack->frames[i]);
		struct module *module = id == previous ? NULL : modules_find(modules, id);

		if (module)
			module->last_used_ns = now;
		previous = id;
	}
}

static void sweep_slot(struct stack_store *store, size_t at, const struct modules *modules, u64 now)
{
	struct slot *slot = &store->slots[at];
	const struct raw_stack *stack = slot->current;

	if (slot->former && slot->former->last_seen_ns < store->swept_ns)
		drop_former(store, slot);
	if (stack && stack->last_seen_ns >= store->swept_ns && !stack->is_kernel)
		mark_modules(stack, modules, now);
	if (slot->former || (stack && stack->last_seen_ns >= now))
		activate(store, at);
}

/* A stack leaves the map first, and stays as the former one for samples that are on their way. */
static void expire(struct stack_store *store, u64 keep_ns)
{
	for (size_t at = 0; store->bytes && at < STACK_SLOTS; at++) {
		struct slot *slot = &store->slots[at];

		if (!slot->current || slot->current->last_seen_ns + keep_ns >= store->swept_ns)
			continue;
		store->stack_map[at] = 0;
		drop_former(store, slot);
		slot->former = TAKE_PTR(slot->current);
		activate(store, at);
	}
}

bool stack_store_sweep(struct stack_store *store, const struct modules *modules, u64 now)
{
	bool is_under_pressure = store->bytes > PRESSURE_BYTES;

	for (size_t word = 0; word < ARRAY_SIZE(store->active); word++) {
		u64 bits = store->active[word];

		for (store->active[word] = 0; bits; bits &= bits - 1)
			sweep_slot(store, word * WORD_BITS + __builtin_ctzll(bits), modules, now);
	}
	store->expired_ns = store->expired_ns ?: now;
	if (is_under_pressure || now >= store->expired_ns + EXPIRY_INTERVAL_NS) {
		expire(store, is_under_pressure ? 0 : KEEP_NS);
		store->expired_ns = now;
	}
	store->swept_ns = now;
	return store->bytes;
}
