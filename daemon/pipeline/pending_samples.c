#include "daemon/pipeline/pending_samples.h"

#include <string.h>

/* Past the first limit a sample waits without its copy, and past the second it is lost. */
#define MAX_BYTES_WITH_COPIES (64 * MIB)
#define MAX_BYTES (96 * MIB)

#define AWAITS_RUNTIME 0

/* Listing so many mappings for a copy takes BPF about as long as a small file takes to read. */
#define MAPPINGS_PER_READ_AHEAD 32
#define SMALL_FILE_SIZE (256 * KIB)

/* Users whose ids are this far apart have one share between them. */
#define SHARES 251

struct waiter {
	TAILQ_ENTRY(waiter) link;
	struct raw_sample sample;
	struct stack_copy *copy;
	u32 awaited; /* a module's id, or AWAITS_RUNTIME */
	size_t bytes;
};

struct pending_samples {
	struct modules *modules;
	struct sessions *sessions;
	TAILQ_HEAD(, waiter) waiters;
	size_t bytes, bytes_by_owner[SHARES];
};

struct attempt {
	struct pending_samples *pending;
	struct waiter *waiter;
	const struct mapping *blocked_in;
};

static size_t *share_of(struct pending_samples *pending, const struct waiter *waiter)
{
	return &pending->bytes_by_owner[waiter->sample.event.task.owner % SHARES];
}

/* What to hold against the limits. One ordinary user gets half of each. */
static size_t fullness(struct pending_samples *pending, const struct waiter *waiter)
{
	return MAX(pending->bytes,
		   waiter->sample.event.task.owner ? 2 * *share_of(pending, waiter) : 0);
}

static bool is_ready(struct attempt *attempt, struct module *module, const struct mapping *mapping)
{
	if (!module)
		return true;
	module->last_used_ns = MAX(module->last_used_ns, attempt->waiter->sample.event.time_ns);
	if (module->state == MODULE_READY)
		return true;
	modules_want(attempt->pending->modules, module, &attempt->waiter->sample.event.task,
		     mapping);
	attempt->waiter->awaited = module->id;
	return false;
}

/*
 * A process that goes through hundreds of libraries would have them all listed for each. So every
 * list has some of the small ones read before they are needed, and the cost stays in proportion.
 */
static void read_ahead(struct modules *modules, const struct waiter *waiter)
{
	const struct stack_copy *copy = waiter->copy;
	size_t left = copy->mappings.count / MAPPINGS_PER_READ_AHEAD;

	for (size_t i = 0; left && i < copy->mappings.count; i++) {
		const struct mapping *mapping = &copy->mappings.items[i];
		struct module *module = modules_find(modules, frame_file(mapping->first_frame));

		if (!module || !module_is_unread_below(module, SMALL_FILE_SIZE))
			continue;
		modules_want(modules, module, &waiter->sample.event.task, mapping);
		left--;
	}
}

static const struct stored_table *find_table(void *context, const struct mapping *mapping)
{
	static const struct stored_table no_table;
	struct attempt *attempt = context;
	struct module *module =
		modules_find(attempt->pending->modules, frame_file(mapping->first_frame));

	attempt->blocked_in = mapping;
	if (!is_ready(attempt, module, mapping))
		return NULL;
	return module ? &module->table : &no_table;
}

/* A stack of the sample's own, with room for so many frames. */
static struct raw_stack *duplicate(const struct raw_stack *from, size_t capacity)
{
	struct raw_stack *stack = raw_stack_with_runtime(capacity, &from->runtime, from->words);

	stack->count = from->count;
	stack->end = from->end;
	memcpy(stack->frames, from->frames, from->count * sizeof(u64));
	return stack;
}

/* Charges for what a sample holds now. A stack that several share is charged to the first. */
static void charge(struct pending_samples *pending, struct waiter *waiter)
{
	struct raw_stack *user = waiter->sample.user;
	size_t bytes = sizeof(*waiter) + (waiter->copy ? stack_copy_bytes(waiter->copy) : 0);

	if (user && !user->key && !waiter->copy) {
		waiter->sample.user = duplicate(user, user->count);
		raw_stack_unref(user);
		user = waiter->sample.user;
	}
	if (user && user->references <= 2)
		bytes += sizeof(*user) +
			 ((waiter->copy ? WALK_MAX_FRAMES : user->count) + user->runtime.words) *
				 sizeof(u64);
	pending->bytes += bytes - waiter->bytes;
	*share_of(pending, waiter) += bytes - waiter->bytes;
	waiter->bytes = bytes;
}

/* Takes a sample as far as it can go; true if it can be named. */
static bool advance(struct pending_samples *pending, struct waiter *waiter)
{
	struct attempt attempt = { pending, waiter, NULL };
	struct raw_stack *user = waiter->sample.user;

	if (waiter->copy) {
		copy_walk(waiter->copy, user, find_table, &attempt);
		if (user->end == WALK_NEEDS_TABLE &&
		    fullness(pending, waiter) < MAX_BYTES_WITH_COPIES)
			return false;
		if (user->end == WALK_NEEDS_TABLE && user->count < WALK_MAX_FRAMES)
			user->frames[user->count++] = attempt.blocked_in->first_frame +
						      unwind_address(&waiter->copy->state) -
						      attempt.blocked_in->start;
		if (user->end == WALK_NEEDS_TABLE)
			user->end = WALK_NO_ROOM_FOR_COPY;
		stack_copy_free(TAKE_PTR(waiter->copy));
	}
	for (size_t i = 0; user && i < user->count; i++)
		if (!is_ready(&attempt, modules_find(pending->modules, frame_file(user->frames[i])),
			      NULL))
			return false;
	waiter->awaited = AWAITS_RUNTIME;
	return runtimes_are_ready(modules_runtimes(pending->modules), user,
				  waiter->sample.event.time_ns);
}

static void release(struct waiter *waiter)
{
	raw_stack_unref(waiter->sample.user);
	raw_stack_unref(waiter->sample.kernel);
	raw_stack_unref(waiter->sample.waker);
	stack_copy_free(waiter->copy);
}

static void dismiss(struct pending_samples *pending, struct waiter *waiter)
{
	TAILQ_REMOVE(&pending->waiters, waiter, link);
	pending->bytes -= waiter->bytes;
	*share_of(pending, waiter) -= waiter->bytes;
	release(waiter);
	free(waiter);
}

void pending_samples_admit(struct pending_samples *pending, const struct raw_sample *sample,
			   struct stack_copy *copy)
{
	struct session *session = sessions_find(pending->sessions, sample->event.session);
	struct waiter waiter = { .sample = *sample, .copy = copy };

	waiter.sample.user =
		copy ? duplicate(sample->user, WALK_MAX_FRAMES) : raw_stack_ref(sample->user);
	raw_stack_ref(waiter.sample.kernel);
	raw_stack_ref(waiter.sample.waker);

	if (advance(pending, &waiter)) {
		session_deliver(session, &waiter.sample);
	} else if (fullness(pending, &waiter) > MAX_BYTES) {
		session_lose(session, &sample->event, LOSS_BACKLOG);
	} else {
		struct waiter *kept = memcpy(xcalloc(1, sizeof(waiter)), &waiter, sizeof(waiter));

		if (kept->copy)
			read_ahead(pending->modules, kept);
		TAILQ_INSERT_TAIL(&pending->waiters, kept, link);
		charge(pending, kept);
		return;
	}
	release(&waiter);
}

static void on_module_ready(void *context, u32 id)
{
	struct pending_samples *pending = context;

	for (struct waiter *waiter = TAILQ_FIRST(&pending->waiters), *next; waiter; waiter = next) {
		struct session *session =
			sessions_find(pending->sessions, waiter->sample.event.session);

		next = TAILQ_NEXT(waiter, link);
		if (!session || waiter->awaited != id)
			continue;

		bool had_copy = waiter->copy;

		if (!advance(pending, waiter)) {
			if (had_copy)
				charge(pending, waiter);
			continue;
		}
		session_deliver(session, &waiter->sample);
		dismiss(pending, waiter);
	}
}

static void on_perf_map_read(void *context)
{
	on_module_ready(context, AWAITS_RUNTIME);
}

static void mark_in_use(const struct pending_samples *pending, u64 frame, u64 now)
{
	struct module *module = modules_find(pending->modules, frame_file(frame));

	if (module)
		module->last_used_ns = now;
}

void pending_samples_sweep(struct pending_samples *pending, u64 now)
{
	for (struct waiter *waiter = TAILQ_FIRST(&pending->waiters), *next; waiter; waiter = next) {
		next = TAILQ_NEXT(waiter, link);
		if (!sessions_find(pending->sessions, waiter->sample.event.session)) {
			dismiss(pending, waiter);
			continue;
		}
		for (size_t i = 0; i < waiter->sample.user->count; i++)
			mark_in_use(pending, waiter->sample.user->frames[i], now);
		for (size_t i = 0; waiter->copy && i < waiter->copy->mappings.count; i++)
			mark_in_use(pending, waiter->copy->mappings.items[i].first_frame, now);
	}
}

struct pending_samples *pending_samples_new(struct modules *modules, struct sessions *sessions)
{
	struct pending_samples *pending = xcalloc(1, sizeof(*pending));

	pending->modules = modules;
	pending->sessions = sessions;
	TAILQ_INIT(&pending->waiters);
	modules_on_ready(modules, on_module_ready, pending);
	perf_maps_on_read(modules_runtimes(modules)->perf_maps, on_perf_map_read, pending);
	return pending;
}

void pending_samples_free(struct pending_samples *pending)
{
	if (!pending)
		return;
	modules_on_ready(pending->modules, NULL, NULL);
	perf_maps_on_read(modules_runtimes(pending->modules)->perf_maps, NULL, NULL);
	for (struct waiter *waiter = TAILQ_FIRST(&pending->waiters), *next; waiter; waiter = next) {
		next = TAILQ_NEXT(waiter, link);
		dismiss(pending, waiter);
	}
	free(pending);
}
