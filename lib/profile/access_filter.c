#include "lib/profile/access_filter.h"

#include <string.h>

/* By an id of the source: its id in the copy, or 0 until it has one. */
typedef VECTOR(u32) id_map;

struct access_filter {
	const struct profile *from;
	struct profile *to;
	u32 viewer;
	bool keeps_owners, drops_titles;
	id_map functions, frames, stacks, threads, attribute_sets;
	id_map path; /* the stacks that are being copied, innermost first */
	u32 kernel_frame;
};

struct access_filter *access_filter_new(const struct profile *from, struct profile *to, u32 viewer)
{
	struct access_filter *access_filter = xcalloc(1, sizeof(*access_filter));

	access_filter->from = from;
	access_filter->to = to;
	access_filter->viewer = viewer;
	return access_filter;
}

struct access_filter *access_filter_new_copy(const struct profile *from, struct profile *to)
{
	struct access_filter *access_filter = access_filter_new(from, to, 0);

	access_filter->keeps_owners = true;
	return access_filter;
}

void access_filter_drop_titles(struct access_filter *access_filter)
{
	access_filter->drops_titles = true;
}

void access_filter_free(struct access_filter *access_filter)
{
	if (!access_filter)
		return;
	free(access_filter->functions.items);
	free(access_filter->frames.items);
	free(access_filter->stacks.items);
	free(access_filter->threads.items);
	free(access_filter->attribute_sets.items);
	free(access_filter->path.items);
	free(access_filter);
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

static u32 copy_string(struct access_filter *access_filter, u32 id)
{
	return profile_add_string(access_filter->to, profile_string(access_filter->from, id));
}

static bool is_closed(const struct access_filter *access_filter,
		      const struct profile_module *module)
{
	return access_filter->viewer && module->flags & MODULE_PRIVATE &&
	       module->owner != access_filter->viewer;
}

static u32 copy_module(struct access_filter *access_filter, u32 id)
{
	struct profile_module module = *profile_module(access_filter->from, id);

	if (is_closed(access_filter, &module))
		module = (struct profile_module){
			.path = module.name,
			.name = module.name,
			.flags = MODULE_UNREADABLE | MODULE_STRIPPED,
		};
	module.path = copy_string(access_filter, module.path);
	module.name = copy_string(access_filter, module.name);
	module.build_id = copy_string(access_filter, module.build_id);
	module.go_build_id = copy_string(access_filter, module.go_build_id);
	module.unknown_runtime = copy_string(access_filter, module.unknown_runtime);
	return profile_add_module(access_filter->to, &module);
}

static u32 copy_function(struct access_filter *access_filter, u32 id)
{
	u32 *copy = slot_of(&access_filter->functions, id);
	struct profile_function function = *profile_function(access_filter->from, id);

	if (*copy)
		return *copy;
	function.name = copy_string(access_filter, function.name);
	function.file = copy_string(access_filter, function.file);
	function.module = copy_module(access_filter, function.module);
	return *copy = profile_add_function(access_filter->to, &function);
}

/* Even where a function starts is known only from the file, so each address stands alone. */
static u32 add_nameless(struct access_filter *access_filter, u32 module, u64 address)
{
	const struct profile *from = access_filter->from;
	AUTO_FREE char *name = xasprintf(
		"%s+0x%llx", profile_string(from, profile_module(from, module)->name), address);
	struct profile_function function = {
		.name = profile_add_string(access_filter->to, name),
		.module = copy_module(access_filter, module),
		.flags = FUNCTION_UNNAMED,
	};

	return profile_add_function(access_filter->to, &function);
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

static u32 copy_frame(struct access_filter *access_filter, u32 id)
{
	u32 *copy = slot_of(&access_filter->frames, id);

	if (*copy)
		return *copy;

	struct profile_frame frame = *profile_frame(access_filter->from, id);
	const struct profile_function *function =
		profile_function(access_filter->from, frame.function);

	if (access_filter->viewer && function->kind == FUNCTION_KERNEL)
		return *copy = access_filter->kernel_frame = add_kernel_frame(access_filter->to);
	if (is_closed(access_filter, profile_module(access_filter->from, function->module)))
		frame.function = add_nameless(access_filter, function->module, frame.address);
	else
		frame.function = copy_function(access_filter, frame.function);
	return *copy = profile_add_frame(access_filter->to, &frame);
}

static u32 copy_stack(struct access_filter *access_filter, u32 id)
{
	const u32 *copies = slot_of(&access_filter->stacks, id) - id;

	for (; id && !copies[id]; id = profile_stack(access_filter->from, id)->parent)
		VECTOR_PUSH(&access_filter->path, id);

	u32 copy = copies[id];

	while (access_filter->path.count) {
		id = access_filter->path.items[--access_filter->path.count];

		u32 frame =
			copy_frame(access_filter, profile_stack(access_filter->from, id)->frame);

		if (!frame || frame != access_filter->kernel_frame ||
		    profile_stack(access_filter->to, copy)->frame != frame)
			copy = profile_add_stack(access_filter->to, copy, frame);
		access_filter->stacks.items[id] = copy;
	}
	return copy;
}

/* What stands for no thread, such as a timer that woke one, is nobody's secret. */
static bool may_see(const struct access_filter *access_filter, u32 id)
{
	const struct profile_thread *thread = profile_thread(access_filter->from, id);

	return !access_filter->viewer || thread->owner == access_filter->viewer ||
	       (!thread->tid && !thread->pid && !thread->process_start_ns);
}

static u32 copy_thread(struct access_filter *access_filter, u32 id)
{
	u32 *copy = slot_of(&access_filter->threads, id);

	if (*copy || !id)
		return *copy;

	struct profile_thread thread = *profile_thread(access_filter->from, id);

	if (may_see(access_filter, id)) {
		thread.name = copy_string(access_filter, thread.name);
		thread.process = copy_string(access_filter, thread.process);
		thread.owner = access_filter->keeps_owners ? thread.owner : 0;
		thread.cgroup = copy_string(access_filter, thread.cgroup);
		thread.title =
			access_filter->drops_titles ? 0 : copy_string(access_filter, thread.title);
	} else {
		u32 name = profile_add_string(access_filter->to, WAKER_HIDDEN);

		thread = (struct profile_thread){ .name = name, .process = name };
	}
	return *copy = profile_add_thread(access_filter->to, &thread);
}

static bool may_see_attribute(const struct access_filter *access_filter,
			      const struct attribute_set *set, const struct attribute_info *info)
{
	if (!access_filter->viewer || info->access == ACCESS_ALWAYS)
		return true;
	return profile_thread(access_filter->from, set->values[info->of_thread])->owner ==
	       access_filter->viewer;
}

static u32 copy_value(struct access_filter *access_filter, enum attribute_type type, u32 value)
{
	switch (type) {
	case ATTRIBUTE_STRING:
		return copy_string(access_filter, value);
	case ATTRIBUTE_THREAD:
		return copy_thread(access_filter, value);
	case ATTRIBUTE_STACK:
		return copy_stack(access_filter, value);
	default:
		return value;
	}
}

static u32 copy_attributes(struct access_filter *access_filter, u32 id)
{
	u32 *copy = slot_of(&access_filter->attribute_sets, id);

	if (*copy || !id)
		return *copy;

	const struct attribute_set *set = profile_attributes(access_filter->from, id);
	struct attribute_set seen = {};

	for (int i = 0; i < ATTRIBUTES; i++)
		if (set->values[i] && may_see_attribute(access_filter, set, &attribute_table[i]))
			seen.values[i] =
				copy_value(access_filter, attribute_table[i].type, set->values[i]);
	return *copy = profile_add_attributes(access_filter->to, &seen);
}

struct profile_sample access_filter_translate(struct access_filter *access_filter,
					      struct profile_sample sample)
{
	sample.thread = copy_thread(access_filter, sample.thread);
	sample.attributes = copy_attributes(access_filter, sample.attributes);
	sample.stack = copy_stack(access_filter, sample.stack);
	return sample;
}

bool access_filter_add_sample(struct access_filter *access_filter, struct profile_sample sample)
{
	if (!may_see(access_filter, sample.thread))
		return false;
	sample = access_filter_translate(access_filter, sample);
	profile_add_sample(access_filter->to, &sample);
	return true;
}

void access_filter_add_incident(struct access_filter *access_filter,
				struct profile_incident incident)
{
	if (!may_see(access_filter, incident.example.thread))
		return;
	incident.example = access_filter_translate(access_filter, incident.example);
	incident.cgroup = copy_string(access_filter, incident.cgroup);
	VECTOR_PUSH(&access_filter->to->incidents, incident);
}

void access_filter_add_usage(struct access_filter *access_filter, struct profile_usage usage)
{
	if (!may_see(access_filter, usage.thread))
		return;
	usage.thread = copy_thread(access_filter, usage.thread);
	profile_add_usage(access_filter->to, &usage);
}

void access_filter_add_thread(struct access_filter *access_filter, u32 thread)
{
	if (may_see(access_filter, thread))
		copy_thread(access_filter, thread);
}

void access_filter_move_all(struct access_filter *access_filter, struct profile *from)
{
	access_filter->to->start_ns = from->start_ns;
	access_filter->to->end_ns = from->end_ns;
	for (size_t i = 0; i < from->samples.count; i++)
		access_filter_add_sample(access_filter, from->samples.items[i]);
	for (size_t i = 0; i < from->usage.count; i++)
		access_filter_add_usage(access_filter, from->usage.items[i]);
	for (size_t i = 0; i < from->usage_times.count; i++)
		profile_add_usage_time(access_filter->to, from->usage_times.items[i]);
	for (u32 i = 0; i < from->counters.count; i++)
		profile_count(access_filter->to,
			      profile_string(from, profile_counter(from, i)->name),
			      profile_counter(from, i)->value);
	from->samples.count = from->usage.count = from->usage_times.count = 0;
	pool_release(&from->counters);
}
