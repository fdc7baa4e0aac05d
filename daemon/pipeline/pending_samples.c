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

struct entry {
	TAILQ_ENTRY(entry) link;
	struct raw_sample sample;
	struct stack_copy *copy;
	u32 awaited; /* a module's id, or AWAITS_RUNTIME */
	size_t bytes;
};

struct pending_samples {
	struct modules *modules;
	const struct sample_sink *sink;
	TAILQ_HEAD(, entry) entries;
	size_t bytes, bytes_by_owner[SHARES];
};

struct attempt {
	struct pending_samples *pending;
	struct entry *entry;
	const struct task_id *task; /* whose stack is looked at */
};

static size_t *share_of(struct pending_samples *pending, const struct entry *entry)
{
	return &pending->bytes_by_owner[entry->sample.event.task.owner % SHARES];
}

/* What to hold against the limits. One ordinary user gets half of each. */
static size_t fullness(struct pending_samples *pending, const struct entry *entry)
{
	return MAX(pending->bytes,
		   entry->sample.event.task.owner ? 2 * *share_of(pending, entry) : 0);
}

static bool is_ready(struct attempt *attempt, struct module *module, const struct mapping *mapping)
{
	if (!module)
		return true;
	module->last_used_ns = MAX(module->last_used_ns, attempt->entry->sample.event.time_ns);
	if (module->state == MODULE_READY)
		return true;
	modules_want(attempt->pending->modules, module, attempt->task, mapping);
	attempt->entry->awaited = module->id;
	return false;
}

/*
 * A process that goes through hundreds of libraries would have them all listed for each. So every
 * list has some of the small ones read before they are needed, and the cost stays in proportion.
 */
static void read_ahead(struct modules *modules, const struct entry *entry)
{
	const struct stack_copy *copy = entry->copy;
	size_t left = copy->mappings.count / MAPPINGS_PER_READ_AHEAD;

	for (size_t i = 0; left && i < copy->mappings.count; i++) {
		const struct mapping *mapping = &copy->mappings.items[i];
		struct module *module = modules_find(modules, frame_file(mapping->first_frame));

		if (!module || !module_is_unread_below(module, SMALL_FILE_SIZE))
			continue;
		modules_want(modules, module, &entry->sample.event.task, mapping);
		left--;
	}
}

static const struct stored_table *find_table(void *context, const struct mapping *mapping)
{
	static const struct stored_table no_table;
	struct attempt *attempt = context;
	struct module *module =
		modules_find(attempt->pending->modules, frame_file(mapping->first_frame));

	if (!is_ready(attempt, module, mapping))
		return NULL;
	return module ? &module->table : &no_table;
}

static bool may_hold_runtime(void *context, const struct mapping *mapping)
{
	const struct attempt *attempt = context;
	const struct module *module =
		modules_find(attempt->pending->modules, frame_file(mapping->first_frame));

	return module && (module->state == MODULE_READY ? module->table.runtime.id
							: module->file->is_awaited);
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
static void charge(struct pending_samples *pending, struct entry *entry)
{
	struct raw_stack *user = entry->sample.user;
	size_t bytes = sizeof(*entry) + (entry->copy ? stack_copy_bytes(entry->copy) : 0);

	if (user && !user->key && !entry->copy) {
		entry->sample.user = duplicate(user, user->count);
		raw_stack_unref(user);
		user = entry->sample.user;
	}
	if (user && user->references <= 2)
		bytes += sizeof(*user) +
			 ((entry->copy ? WALK_MAX_FRAMES : user->count) + user->runtime.words) *
				 sizeof(u64);
	pending->bytes += bytes - entry->bytes;
	*share_of(pending, entry) += bytes - entry->bytes;
	entry->bytes = bytes;
}

static bool can_be_named(struct attempt *attempt, const struct raw_stack *stack)
{
	struct modules *modules = attempt->pending->modules;

	for (size_t i = 0; stack && i < stack->count; i++)
		if (!is_ready(attempt, modules_find(modules, frame_file(stack->frames[i])), NULL))
			return false;
	attempt->entry->awaited = AWAITS_RUNTIME;
	return runtimes_are_ready(modules_runtimes(modules), stack,
				  attempt->entry->sample.event.time_ns);
}

/* Takes a sample as far as it can go; true if it can be named. */
static bool advance(struct pending_samples *pending, struct entry *entry)
{
	struct attempt attempt = { pending, entry, &entry->sample.event.task };
	struct raw_stack *user = entry->sample.user;

	if (entry->copy) {
		copy_walk(entry->copy, user,
			  &(struct table_source){ find_table, may_hold_runtime, &attempt });
		if (user->end == WALK_NEEDS_TABLE &&
		    fullness(pending, entry) < MAX_BYTES_WITH_COPIES)
			return false;
		if (user->end == WALK_NEEDS_TABLE && user->count < WALK_MAX_FRAMES)
			user->frames[user->count++] = stack_copy_frame(entry->copy);
		if (user->end == WALK_NEEDS_TABLE)
			user->end = WALK_NO_ROOM_FOR_COPY;
		stack_copy_free(TAKE_PTR(entry->copy));
	}
	if (!can_be_named(&attempt, user))
		return false;
	attempt.task = &entry->sample.event.wall.waker;
	return can_be_named(&attempt, entry->sample.waker_user);
}

static void release(struct entry *entry)
{
	raw_stack_unref(entry->sample.user);
	raw_stack_unref(entry->sample.kernel);
	raw_stack_unref(entry->sample.waker);
	raw_stack_unref(entry->sample.waker_user);
	stack_copy_free(entry->copy);
}

static void remove_entry(struct pending_samples *pending, struct entry *entry)
{
	TAILQ_REMOVE(&pending->entries, entry, link);
	pending->bytes -= entry->bytes;
	*share_of(pending, entry) -= entry->bytes;
	release(entry);
	free(entry);
}

void pending_samples_admit(struct pending_samples *pending, const struct raw_sample *sample,
			   struct stack_copy *copy)
{
	struct entry entry = { .sample = *sample, .copy = copy };

	entry.sample.user =
		copy ? duplicate(sample->user, WALK_MAX_FRAMES) : raw_stack_ref(sample->user);
	raw_stack_ref(entry.sample.kernel);
	raw_stack_ref(entry.sample.waker);
	raw_stack_ref(entry.sample.waker_user);

	if (advance(pending, &entry)) {
		pending->sink->add(pending->sink->context, &entry.sample);
	} else if (fullness(pending, &entry) > MAX_BYTES) {
		pending->sink->lose(pending->sink->context, &sample->event, LOSS_BACKLOG);
	} else {
		struct entry *kept = memcpy(xcalloc(1, sizeof(entry)), &entry, sizeof(entry));

		if (kept->copy)
			read_ahead(pending->modules, kept);
		TAILQ_INSERT_TAIL(&pending->entries, kept, link);
		charge(pending, kept);
		return;
	}
	release(&entry);
}

static bool is_wanted(const struct pending_samples *pending, const struct entry *entry)
{
	return pending->sink->has_session(pending->sink->context, entry->sample.event.session);
}

static void on_module_ready(void *context, u32 id)
{
	struct pending_samples *pending = context;

	for (struct entry *entry = TAILQ_FIRST(&pending->entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		if (entry->awaited != id || !is_wanted(pending, entry))
			continue;

		bool had_copy = entry->copy;

		if (!advance(pending, entry)) {
			if (had_copy)
				charge(pending, entry);
			continue;
		}
		pending->sink->add(pending->sink->context, &entry->sample);
		remove_entry(pending, entry);
	}
}

static void on_runtime_read(void *context)
{
	on_module_ready(context, AWAITS_RUNTIME);
}

static void mark_in_use(const struct pending_samples *pending, u64 frame, u64 now)
{
	struct module *module = modules_find(pending->modules, frame_file(frame));

	if (module)
		module->last_used_ns = now;
}

static void mark_stack_in_use(const struct pending_samples *pending, const struct raw_stack *stack,
			      u64 now)
{
	for (size_t i = 0; stack && i < stack->count; i++)
		mark_in_use(pending, stack->frames[i], now);
}

void pending_samples_sweep(struct pending_samples *pending, u64 now)
{
	for (struct entry *entry = TAILQ_FIRST(&pending->entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		if (!is_wanted(pending, entry)) {
			remove_entry(pending, entry);
			continue;
		}
		mark_stack_in_use(pending, entry->sample.user, now);
		mark_stack_in_use(pending, entry->sample.waker_user, now);
		for (size_t i = 0; entry->copy && i < entry->copy->mappings.count; i++)
			mark_in_use(pending, entry->copy->mappings.items[i].first_frame, now);
	}
}

struct pending_samples *pending_samples_new(struct modules *modules, const struct sample_sink *sink)
{
	struct pending_samples *pending = xcalloc(1, sizeof(*pending));

	pending->modules = modules;
	pending->sink = sink;
	TAILQ_INIT(&pending->entries);
	modules_on_ready(modules, on_module_ready, pending);
	runtimes_on_read(modules_runtimes(modules), on_runtime_read, pending);
	return pending;
}

void pending_samples_free(struct pending_samples *pending)
{
	if (!pending)
		return;
	modules_on_ready(pending->modules, NULL, NULL);
	runtimes_on_read(modules_runtimes(pending->modules), NULL, NULL);
	for (struct entry *entry = TAILQ_FIRST(&pending->entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		remove_entry(pending, entry);
	}
	free(pending);
}
