#include "lib/profile/profile.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/base/text.h"

const struct value_info value_table[VALUE_TYPES] = {
	[VALUE_CPU] = { "cpu", "nanoseconds" },
	[VALUE_WALL] = { "wall", "nanoseconds" },
	[VALUE_MEMORY] = { "memory", "bytes" },
};

int value_type_named(const char *name)
{
	for (int type = 0; type < VALUE_TYPES; type++)
		if (strcmp(value_table[type].name, name) == 0)
			return type;
	return -ENOENT;
}

int value_type_find(const char *name, const char *unit)
{
	int type = value_type_named(name);

	return type >= 0 && strcmp(value_table[type].unit, unit) == 0 ? type : -ENOENT;
}

struct profile *profile_new(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->modules = POOL_OF(struct profile_module);
	profile->functions = POOL_OF(struct profile_function);
	profile->frames = POOL_OF(struct profile_frame);
	profile->stacks = POOL_KEYED(struct profile_stack, depth);
	profile->threads = POOL_OF(struct profile_thread);
	profile->attribute_sets = POOL_OF(struct attribute_set);
	profile->counters = POOL_KEYED(struct profile_counter, zero);
	profile->calls = POOL_KEYED(struct profile_calls, count);
	profile->merged_samples = POOL_OF(u32[3]); /* thread, stack and attributes */
	profile->merged_usage = POOL_OF(u32);

	profile_add_string(profile, "");
	profile_add_module(profile, &(struct profile_module){});
	profile_add_function(profile, &(struct profile_function){});
	profile_add_frame(profile, &(struct profile_frame){});
	profile_add_thread(profile, &(struct profile_thread){});
	pool_intern(&profile->attribute_sets, &(struct attribute_set){});
	pool_intern(&profile->stacks, &(struct profile_stack){});
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	string_pool_release(&profile->strings);
	pool_release(&profile->modules);
	pool_release(&profile->functions);
	pool_release(&profile->frames);
	pool_release(&profile->stacks);
	pool_release(&profile->threads);
	pool_release(&profile->attribute_sets);
	pool_release(&profile->counters);
	pool_release(&profile->calls);
	pool_release(&profile->namesakes);
	pool_release(&profile->merged_samples);
	pool_release(&profile->merged_usage);
	free(profile->merged_sets.items);
	free(profile->samples.items);
	free(profile->waits.items);
	free(profile->incidents.items);
	free(profile->usage.items);
	free(profile->usage_times.items);
	free(profile);
}

u32 profile_add_string(struct profile *profile, const char *text)
{
	return string_pool_intern(&profile->strings, text, strlen(text));
}

u32 profile_add_module(struct profile *profile, const struct profile_module *module)
{
	return pool_intern(&profile->modules, module);
}

u32 profile_add_function(struct profile *profile, const struct profile_function *function)
{
	return pool_intern(&profile->functions, function);
}

u32 profile_add_frame(struct profile *profile, const struct profile_frame *frame)
{
	return pool_intern(&profile->frames, frame);
}

u32 profile_add_stack(struct profile *profile, u32 parent, u32 frame)
{
	u32 id = parent + 1, depth = profile_stack(profile, parent)->depth + 1;

	/* A stack's frames arrive in a row, so most lie right behind their parent. */
	if (id < profile->stacks.count && profile_stack(profile, id)->parent == parent &&
	    profile_stack(profile, id)->frame == frame)
		return id;
	id = profile->repeat_stacks ? pool_append(&profile->stacks)
				    : pool_intern(&profile->stacks, (u32[]){ parent, frame });
	if (id)
		*(struct profile_stack *)pool_at(&profile->stacks, id) =
			(struct profile_stack){ parent, frame, depth };
	return id;
}

u32 profile_add_thread(struct profile *profile, const struct profile_thread *thread)
{
	return pool_intern(&profile->threads, thread);
}

u32 profile_add_attributes(struct profile *profile, const struct attribute_set *set)
{
	return pool_intern(&profile->attribute_sets, set);
}

void sample_set(struct profile *profile, struct profile_sample *sample, enum attribute attribute,
		u32 value)
{
	struct attribute_set set = *profile_attributes(profile, sample->attributes);

	if (set.values[attribute] == value)
		return;
	set.values[attribute] = value;
	sample->attributes = profile_add_attributes(profile, &set);
}

u32 profile_drop_details(struct profile *profile, u32 id)
{
	while (profile->merged_sets.count <= id)
		VECTOR_PUSH(&profile->merged_sets, 0);
	if (!profile->merged_sets.items[id]) {
		struct attribute_set set = *profile_attributes(profile, id);

		for (int i = 0; i < ATTRIBUTES; i++)
			if (attribute_table[i].is_detail &&
			    !(profile->kept_details & ATTRIBUTE_BIT(i)))
				set.values[i] = 0;
		profile->merged_sets.items[id] = 1 + profile_add_attributes(profile, &set);
	}
	return profile->merged_sets.items[id] - 1;
}

u32 profile_add_marker(struct profile *profile, const char *name)
{
	struct profile_function function = {
		.name = profile_add_string(profile, name),
		.kind = FUNCTION_MARKER,
	};
	struct profile_frame frame = { .function = profile_add_function(profile, &function) };

	return profile_add_frame(profile, &frame);
}

u32 profile_add_waker(struct profile *profile, const char *name)
{
	u32 string = profile_add_string(profile, name);

	return profile_add_thread(profile,
				  &(struct profile_thread){ .name = string, .process = string });
}

u32 profile_add_minor_threads(struct profile *profile, const struct profile_thread *thread)
{
	struct profile_thread brief = *thread;

	brief.name = profile_add_string(profile, MINOR_THREADS);
	brief.tid = brief.title = 0;
	if (thread->pid == thread->tid || !thread->pid) {
		brief.pid = 0;
		brief.process_start_ns = 1 + thread->owner;
		for (const char *at = profile_string(profile, thread->process); *at; at++)
			brief.process_start_ns = brief.process_start_ns % INT32_MAX * 257 + (u8)*at;
	}
	/* Threads are told apart by their tid and start, also from one segment to the next. */
	brief.start_ns = brief.process_start_ns;
	return profile_add_thread(profile, &brief);
}

bool profile_has_titles(const struct profile *profile)
{
	for (u32 id = 1; id < profile->threads.count; id++)
		if (profile_thread(profile, id)->title)
			return true;
	return false;
}

bool profile_stack_is_lost(const struct profile *profile, u32 stack)
{
	if (profile_stack(profile, stack)->depth != 1)
		return false;

	u32 frame = profile_stack(profile, stack)->frame;
	const struct profile_function *function =
		profile_function(profile, profile_frame(profile, frame)->function);

	return function->kind == FUNCTION_MARKER &&
	       strcmp(profile_string(profile, function->name), MARKER_LOST) == 0;
}

void profile_add_sample(struct profile *profile, const struct profile_sample *sample)
{
	struct profile_sample row = *sample;
	size_t at = profile->samples.count;

	if (profile->count_stacks && profile_is_wall(profile))
		row.count = row.stack != 0;
	if (profile->count_stacks && profile_is_memory(profile))
		profile->merge_samples = false;
	if (profile->merge_samples) {
		row.time_ns = 0;
		row.attributes = profile_drop_details(profile, row.attributes);
		at = pool_intern(&profile->merged_samples,
				 (u32[]){ row.thread, row.stack, row.attributes });
	}
	if (at == profile->samples.count) {
		VECTOR_PUSH(&profile->samples, row);
	} else {
		profile->samples.items[at].value += row.value;
		profile->samples.items[at].count += row.count;
	}
}

void profile_add_usage(struct profile *profile, const struct profile_usage *usage)
{
	size_t at = profile->merge_samples ? pool_intern(&profile->merged_usage, &usage->thread)
					   : profile->usage.count;

	if (at == profile->usage.count)
		VECTOR_PUSH(&profile->usage, *usage);
	else
		profile_usage_add(&profile->usage.items[at], usage);
}

void profile_usage_add(struct profile_usage *sum, const struct profile_usage *usage)
{
	if (usage->span_ns || sum->span_ns)
		sum->span_ns = MAX(sum->time_ns, usage->time_ns) -
			       MIN(sum->time_ns ? sum->time_ns - sum->span_ns : UINT64_MAX,
				   usage->time_ns - usage->span_ns);
	if (usage->time_ns >= sum->time_ns)
		sum->gone = usage->gone;
	sum->time_ns = MAX(sum->time_ns, usage->time_ns);
	sum->cpu_ns += usage->cpu_ns;
	sum->runqueue_ns += usage->runqueue_ns;
	sum->voluntary_switches += usage->voluntary_switches;
	sum->involuntary_switches += usage->involuntary_switches;
}

static void scale(u64 *figure, double share)
{
	*figure = share < 1 ? (u64)round((double)*figure * share) : *figure;
}

void profile_usage_scale(struct profile_usage *usage, double cpu_share, double share)
{
	scale(&usage->cpu_ns, cpu_share);
	scale(&usage->runqueue_ns, share);
	scale(&usage->voluntary_switches, share);
	scale(&usage->involuntary_switches, share);
}

void profile_add_usage_time(struct profile *profile, u64 time_ns)
{
	size_t count = profile->usage_times.count;

	if (!profile->merge_samples && (!count || time_ns > profile->usage_times.items[count - 1]))
		VECTOR_PUSH(&profile->usage_times, time_ns);
}

void profile_add_calls(struct profile *profile, u32 thread, u32 function, u64 count)
{
	struct profile_calls *calls =
		pool_get(&profile->calls, &(struct profile_calls){ thread, function, 0 });

	calls->count += count;
}

void profile_count(struct profile *profile, const char *name, u64 amount)
{
	u32 key = profile_add_string(profile, name);
	struct profile_counter *counter = pool_get(&profile->counters, &key);

	counter->value += amount;
}

u64 profile_counter_sum(const struct profile *profile, const char *prefix)
{
	u64 sum = 0;

	for (u32 i = 0; i < profile->counters.count; i++) {
		const struct profile_counter *counter = profile_counter(profile, i);

		if (text_starts_with(profile_string(profile, counter->name), prefix))
			sum += counter->value;
	}
	return sum;
}

size_t profile_memory(const struct profile *profile)
{
	const struct pool *pools[] = {
		&profile->modules,	  &profile->functions,	    &profile->frames,
		&profile->stacks,	  &profile->threads,	    &profile->counters,
		&profile->merged_usage,	  &profile->merged_samples, &profile->calls,
		&profile->attribute_sets,
	};
	/* A string costs a pointer, an index slot or two and malloc's header besides its bytes. */
	size_t bytes = profile->strings.bytes + profile->strings.strings.count * 40;

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++)
		bytes += pool_memory(pools[i]);
	return bytes +
	       (profile->samples.count + profile->waits.count) * sizeof(struct profile_sample) +
	       profile->incidents.count * sizeof(struct profile_incident) +
	       profile->usage.count * sizeof(struct profile_usage) +
	       profile->usage_times.count * sizeof(u64);
}
