#include "lib/profile/excerpt.h"

#include <string.h>

/* By an id of the source: its id in the copy, or 0 until it has one. */
typedef VECTOR(u32) id_map;

struct excerpt {
	const struct profile *from;
	struct profile *to;
	u32 viewer;
	id_map functions, frames, stacks, threads;
	id_map path; /* the stacks that are being copied, innermost first */
	u32 kernel_frame;
};

struct excerpt *excerpt_new(const struct profile *from, struct profile *to, u32 viewer)
{
	struct excerpt *excerpt = xcalloc(1, sizeof(*excerpt));

	excerpt->from = from;
	excerpt->to = to;
	excerpt->viewer = viewer;
	return excerpt;
}

void excerpt_free(struct excerpt *excerpt)
{
	if (!excerpt)
		return;
	free(excerpt->functions.items);
	free(excerpt->frames.items);
	free(excerpt->stacks.items);
	free(excerpt->threads.items);
	free(excerpt->path.items);
	free(excerpt);
}

static void extend(id_map *map, size_t count)
{
	map->items = grow_array(map->items, &map->capacity, count, sizeof(u32));
	memset(map->items + map->count, 0, (map->capacity - map->count) * sizeof(u32));
	map->count = map->capacity;
}

static inline u32 *slot_of(id_map *map, u32 id)
{
	if (id >= map->count)
		extend(map, (size_t)id + 1);
	return &map->items[id];
}

static u32 copy_string(struct excerpt *excerpt, u32 id)
{
	return profile_add_string(excerpt->to, profile_string(excerpt->from, id));
}

static bool is_closed(const struct excerpt *excerpt, const struct profile_module *module)
{
	return excerpt->viewer && module->flags & MODULE_PRIVATE &&
	       module->owner != excerpt->viewer;
}

static u32 copy_module(struct excerpt *excerpt, u32 id)
{
	struct profile_module module = *profile_module(excerpt->from, id);

	if (is_closed(excerpt, &module))
		module = (struct profile_module){
			.path = module.name,
			.name = module.name,
			.flags = MODULE_UNREADABLE | MODULE_STRIPPED,
		};
	module.path = copy_string(excerpt, module.path);
	module.name = copy_string(excerpt, module.name);
	module.build_id = copy_string(excerpt, module.build_id);
	module.go_build_id = copy_string(excerpt, module.go_build_id);
	return profile_add_module(excerpt->to, &module);
}

static u32 copy_function(struct excerpt *excerpt, u32 id)
{
	u32 *copy = slot_of(&excerpt->functions, id);
	struct profile_function function = *profile_function(excerpt->from, id);

	if (*copy)
		return *copy;
	function.name = copy_string(excerpt, function.name);
	function.file = copy_string(excerpt, function.file);
	function.module = copy_module(excerpt, function.module);
	return *copy = profile_add_function(excerpt->to, &function);
}

/* Even where a function starts is known only from the file, so each address stands alone. */
static u32 add_nameless(struct excerpt *excerpt, u32 module, u64 address)
{
	const struct profile *from = excerpt->from;
	AUTO_FREE char *name = xasprintf(
		"%s+0x%llx", profile_string(from, profile_module(from, module)->name), address);
	struct profile_function function = {
		.name = profile_add_string(excerpt->to, name),
		.module = copy_module(excerpt, module),
		.flags = FUNCTION_UNNAMED,
	};

	return profile_add_function(excerpt->to, &function);
}

static u32 add_kernel_frame(struct profile *to)
{
	u32 name = profile_add_string(to, WHOLE_KERNEL);
	struct profile_function function = {
		.name = name,
		.module = profile_add_module(
			to, &(struct profile_module){ .path = name, .name = name }),
		.kind = FUNCTION_KERNEL,
	};

	return profile_add_frame(
		to, &(struct profile_frame){ .function = profile_add_function(to, &function) });
}

static u32 copy_frame(struct excerpt *excerpt, u32 id)
{
	u32 *copy = slot_of(&excerpt->frames, id);

	if (*copy)
		return *copy;

	struct profile_frame frame = *profile_frame(excerpt->from, id);
	const struct profile_function *function = profile_function(excerpt->from, frame.function);

	if (excerpt->viewer && function->kind == FUNCTION_KERNEL)
		return *copy = excerpt->kernel_frame = add_kernel_frame(excerpt->to);
	if (is_closed(excerpt, profile_module(excerpt->from, function->module)))
		frame.function = add_nameless(excerpt, function->module, frame.address);
	else
		frame.function = copy_function(excerpt, frame.function);
	return *copy = profile_add_frame(excerpt->to, &frame);
}

static u32 copy_stack(struct excerpt *excerpt, u32 id)
{
	const u32 *copies = slot_of(&excerpt->stacks, id) - id;

	for (; id && !copies[id]; id = profile_stack(excerpt->from, id)->parent)
		VECTOR_PUSH(&excerpt->path, id);

	u32 copy = copies[id];

	while (excerpt->path.count) {
		id = excerpt->path.items[--excerpt->path.count];

		u32 frame = copy_frame(excerpt, profile_stack(excerpt->from, id)->frame);

		if (!frame || frame != excerpt->kernel_frame ||
		    profile_stack(excerpt->to, copy)->frame != frame)
			copy = profile_add_stack(excerpt->to, copy, frame);
		excerpt->stacks.items[id] = copy;
	}
	return copy;
}

/* What stands for no thread, such as a timer that woke one, is nobody's secret. */
static bool may_see(const struct excerpt *excerpt, u32 id)
{
	const struct profile_thread *thread = profile_thread(excerpt->from, id);

	return !excerpt->viewer || !thread->tid || thread->owner == excerpt->viewer;
}

static u32 copy_thread(struct excerpt *excerpt, u32 id)
{
	u32 *copy = slot_of(&excerpt->threads, id);

	if (*copy || !id)
		return *copy;

	struct profile_thread thread = *profile_thread(excerpt->from, id);

	if (may_see(excerpt, id)) {
		thread.name = copy_string(excerpt, thread.name);
		thread.process = copy_string(excerpt, thread.process);
		thread.owner = thread.cgroup = 0;
	} else {
		u32 name = profile_add_string(excerpt->to, WAKER_HIDDEN);

		thread = (struct profile_thread){ .name = name, .process = name };
	}
	return *copy = profile_add_thread(excerpt->to, &thread);
}

bool excerpt_add_sample(struct excerpt *excerpt, struct profile_sample sample)
{
	if (!may_see(excerpt, sample.thread))
		return false;
	sample.thread = copy_thread(excerpt, sample.thread);
	sample.waker = copy_thread(excerpt, sample.waker);
	sample.stack = copy_stack(excerpt, sample.stack);
	profile_add_sample(excerpt->to, &sample);
	return true;
}

void excerpt_add_usage(struct excerpt *excerpt, struct profile_usage usage)
{
	if (!may_see(excerpt, usage.thread))
		return;
	usage.thread = copy_thread(excerpt, usage.thread);
	profile_add_usage(excerpt->to, &usage);
}

void excerpt_add_thread(struct excerpt *excerpt, u32 thread)
{
	if (may_see(excerpt, thread))
		copy_thread(excerpt, thread);
}

void excerpt_move_all(struct excerpt *excerpt, struct profile *from)
{
	excerpt->to->start_ns = from->start_ns;
	excerpt->to->end_ns = from->end_ns;
	for (size_t i = 0; i < from->samples.count; i++)
		excerpt_add_sample(excerpt, from->samples.items[i]);
	for (size_t i = 0; i < from->usage.count; i++)
		excerpt_add_usage(excerpt, from->usage.items[i]);
	for (size_t i = 0; i < from->censuses.count; i++)
		profile_add_census(excerpt->to, from->censuses.items[i]);
	for (u32 i = 0; i < from->counters.count; i++)
		profile_count(excerpt->to, profile_string(from, profile_counter(from, i)->name),
			      profile_counter(from, i)->value);
	from->samples.count = from->usage.count = from->censuses.count = 0;
	pool_release(&from->counters);
}
