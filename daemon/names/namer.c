#include "daemon/names/namer.h"

#include <string.h>

#include "daemon/names/kernel_names.h"
#include "lib/base/demangle.h"
#include "lib/base/text.h"

#define ANONYMOUS_NAME "[anonymous]"
#define UNKNOWN_NAME "[unknown]"

/* Entries of the caches: an id in the profile, which is 0 until it is known. */
struct by_word {
	u64 key;
	u32 id;
};

struct by_pair {
	u64 user, kernel;
	u32 id;
};

struct by_task {
	struct task_id task;
	u32 id;
};

struct namer {
	struct profile *profile;
	const struct kernel *kernel;
	const struct modules *modules;
	const struct cgroups *origins;
	struct pool threads, stacks;
	struct pool user_frames, user_functions, kernel_frames;
	struct pool passing_frames; /* kernel frames that are not permanent */
};

struct namer *namer_new(struct profile *profile, const struct kernel *kernel,
			const struct modules *modules)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	namer->profile = profile;
	namer->kernel = kernel;
	namer->modules = modules;
	namer->threads = POOL_KEYED(struct by_task, id);
	namer->stacks = POOL_KEYED(struct by_pair, id);
	namer->user_frames = namer->user_functions = POOL_KEYED(struct by_word, id);
	namer->kernel_frames = namer->passing_frames = POOL_KEYED(struct by_word, id);
	return namer;
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	pool_release(&namer->threads);
	pool_release(&namer->stacks);
	pool_release(&namer->user_frames);
	pool_release(&namer->user_functions);
	pool_release(&namer->kernel_frames);
	pool_release(&namer->passing_frames);
	free(namer);
}

size_t namer_memory(const struct namer *namer)
{
	return pool_memory(&namer->threads) + pool_memory(&namer->stacks) +
	       pool_memory(&namer->user_frames) + pool_memory(&namer->user_functions) +
	       pool_memory(&namer->kernel_frames);
}

void namer_keep_origins(struct namer *namer, const struct cgroups *cgroups)
{
	namer->origins = cgroups;
}

void namer_expire(struct namer *namer)
{
	pool_release(&namer->passing_frames);
}

static u32 add_thread(struct namer *namer, const struct task_id *task, u32 name)
{
	struct profile *profile = namer->profile;
	struct profile_thread thread = {
		.start_ns = task->start_ns,
		.process_start_ns = task->process_start_ns,
		.pid = task->pid,
		.tid = task->tid,
		.name = name,
		.process =
			string_pool_intern(&profile->strings, task->process, sizeof(task->process)),
	};

	if (namer->origins) {
		AUTO_FREE char *path = cgroups_path(namer->origins, task->cgroup);

		thread.owner = task->owner;
		thread.cgroup = profile_add_string(namer->profile, path);
	}
	return profile_add_thread(profile, &thread);
}

u32 namer_thread(struct namer *namer, const struct task_id *task)
{
	struct by_task *entry = pool_get(&namer->threads, task);
	struct profile *profile = namer->profile;

	if (!entry->id)
		entry->id = add_thread(
			namer, task,
			string_pool_intern(&profile->strings, task->name, sizeof(task->name)));
	return entry->id;
}

bool namer_adopt_name(struct namer *namer, const struct task_id *task, const struct raw_stack *user)
{
	u32 name = runtimes_add_thread_name(modules_runtimes(namer->modules), namer->profile, user);

	if (!name)
		return false;

	struct by_task *entry = pool_get(&namer->threads, task);

	if (entry->id && profile_thread(namer->profile, entry->id)->name == name)
		return false;
	entry->id = add_thread(namer, task, name);
	return true;
}

/* A module that is no file. */
static u32 add_plain_module(struct profile *profile, const char *name, u32 flags)
{
	u32 text = profile_add_string(profile, name);

	return profile_add_module(
		profile, &(struct profile_module){ .path = text, .name = text, .flags = flags });
}

static u32 add_file_module(struct profile *profile, const char *path, const struct binary *binary)
{
	struct elf_range text = binary->code.count ? binary->code.items[0] : (struct elf_range){};
	struct profile_module entry = {
		.path = profile_add_string(profile, path),
		.name = profile_add_string(profile, text_basename(path)),
		.build_id = profile_add_string(profile, binary->build_id),
		.flags = binary->flags,
		.text_address = text.address,
		.text_offset = text.offset,
		.text_size = text.size,
		.owner = binary->owner,
	};

	return profile_add_module(profile, &entry);
}

static u32 add_function(struct profile *profile, u32 module, const char *name,
			enum function_kind kind, bool named)
{
	struct profile_function function = {
		.name = profile_add_string(profile, name),
		.module = module,
		.kind = kind,
		.flags = named ? 0 : FUNCTION_UNNAMED,
	};

	return profile_add_function(profile, &function);
}

u32 namer_function(struct namer *namer, const char *path, const struct binary *binary,
		   const char *name)
{
	return add_function(namer->profile, add_file_module(namer->profile, path, binary), name,
			    FUNCTION_NATIVE, true);
}

static u32 user_function(struct namer *namer, const struct module *module, u64 address)
{
	const struct symbol_table *symbols = &module->binary->symbols;
	const struct symbol *symbol = symbol_table_find(symbols, address);
	const char *linker_name = symbol ? symbol_name(symbols, symbol) : NULL;
	u64 start = symbol ? symbols->base + symbol->start : address;
	u64 key = (u64)module->id << FRAME_OFFSET_BITS | frame_offset(start - symbols->base);
	struct by_word *entry = pool_get(&namer->user_functions, &key);

	if (entry->id)
		return entry->id;

	AUTO_FREE char *name = linker_name
				       ? demangle(linker_name)
				       : xasprintf("%s+0x%llx", text_basename(module->path), start);

	return entry->id =
		       add_function(namer->profile,
				    add_file_module(namer->profile, module->path, module->binary),
				    name, FUNCTION_NATIVE, linker_name);
}

static u32 add_nameless(struct profile *profile, const char *name, u32 flags)
{
	u32 module = add_plain_module(profile, name, MODULE_STRIPPED | MODULE_NO_UNWIND | flags);

	return add_function(profile, module, name, FUNCTION_NATIVE, false);
}

/* It is not remembered: other code may be at the address the next time. */
static u32 generated_frame(struct namer *namer, const struct runtime_part *process, u64 address)
{
	const struct perf_maps *maps = modules_runtimes(namer->modules)->perf_maps;
	struct profile_frame frame = {
		.function = perf_maps_add_function(maps, namer->profile, process, address),
		.address = address,
	};

	if (!frame.function)
		frame.function =
			add_nameless(namer->profile, ANONYMOUS_NAME,
				     perf_maps_exist(maps, process) ? 0 : MODULE_NO_PERF_MAP);
	return profile_add_frame(namer->profile, &frame);
}

static u32 user_frame(struct namer *namer, u64 raw)
{
	struct by_word *entry = pool_get(&namer->user_frames, &raw);

	if (entry->id)
		return entry->id;

	const struct module *module = modules_find(namer->modules, frame_file(raw));
	struct profile_frame frame = { .address = frame_offset(raw) };

	if (module) {
		binary_address(module->binary, frame_offset(raw), &frame.address);
		frame.function = user_function(namer, module, frame.address);
	} else {
		frame.function = add_nameless(namer->profile, UNKNOWN_NAME, 0);
	}
	return entry->id = profile_add_frame(namer->profile, &frame);
}

/* An interpreter's frames stand under the native frame that executes them. */
static u32 add_user_frames(struct namer *namer, u32 stack, const struct raw_stack *user)
{
	interpreted_frames frames = {};
	size_t next = 0, i = user->count;

	runtimes_add_frames(modules_runtimes(namer->modules), namer->profile, user, &frames);
	if (user->runtime.flags & RUNTIME_TOO_DEEP && frames.count)
		i = frames.items[0].anchor;
	for (;;) {
		for (; next < frames.count && frames.items[next].anchor >= i; next++)
			stack = profile_add_stack(namer->profile, stack, frames.items[next].frame);
		if (!i)
			break;

		u64 raw = user->frames[--i];

		stack = profile_add_stack(
			namer->profile, stack,
			raw & FRAME_ANONYMOUS
				? generated_frame(namer, &user->runtime, frame_offset(raw))
				: user_frame(namer, raw));
	}
	free(frames.items);
	return stack;
}

static u32 cached(const struct pool *cache, u64 key)
{
	u32 at = pool_find(cache, &key);

	return at == POOL_NONE ? 0 : ((const struct by_word *)pool_at(cache, at))->id;
}

/* The frame keeps no address: that would give away where the kernel is loaded. */
static u32 kernel_frame(struct namer *namer, u64 address, bool *permanent)
{
	u32 id = cached(&namer->kernel_frames, address);

	if (id)
		return id;
	id = cached(&namer->passing_frames, address);
	if (id) {
		*permanent = false;
		return id;
	}

	struct kernel_name name = kernel_name_of(namer->kernel, address);
	struct profile_frame frame = {
		.function = add_function(
			namer->profile, add_plain_module(namer->profile, name.module, 0),
			name.function ?: UNKNOWN_NAME, FUNCTION_KERNEL, name.function),
	};
	struct by_word *entry =
		pool_get(name.permanent ? &namer->kernel_frames : &namer->passing_frames, &address);

	*permanent &= name.permanent;
	return entry->id = profile_add_frame(namer->profile, &frame);
}

enum walk_end stack_end(const struct raw_stack *user, const struct raw_stack *kernel)
{
	if (kernel && kernel->end != WALK_WHOLE)
		return kernel->end;
	if (user && user->runtime.flags & RUNTIME_TOO_DEEP)
		return WALK_TOO_DEEP;
	return user ? user->end : WALK_WHOLE;
}

static struct by_pair pair_of(const struct raw_stack *user, const struct raw_stack *kernel)
{
	return (struct by_pair){ .user = user ? user->key : 0, .kernel = kernel ? kernel->key : 0 };
}

u32 namer_known_stack(const struct namer *namer, const struct raw_stack *user,
		      const struct raw_stack *kernel)
{
	struct by_pair pair = pair_of(user, kernel);
	u32 at = pool_find(&namer->stacks, &pair);

	return at == POOL_NONE ? at : ((const struct by_pair *)pool_at(&namer->stacks, at))->id;
}

u32 namer_stack(struct namer *namer, const struct raw_stack *user, const struct raw_stack *kernel)
{
	struct profile *profile = namer->profile;
	struct by_pair pair = pair_of(user, kernel);
	bool permanent = !user || (user->key && !stack_has_generated_code(user));
	u32 stack = 0;

	if (stack_end(user, kernel) != WALK_WHOLE)
		stack = profile_add_stack(profile, 0,
					  profile_add_marker(profile, MARKER_TRUNCATED));
	/* The user frames did not call the outermost of a kernel stack that was cut short. */
	if (user && stack_end(NULL, kernel) == WALK_WHOLE)
		stack = add_user_frames(namer, stack, user);
	for (size_t i = kernel ? kernel->count : 0; i--;)
		stack = profile_add_stack(
			profile, stack,
			kernel_frame(namer, kernel->frames[i] - (i > 0), &permanent));
	if (permanent)
		((struct by_pair *)pool_get(&namer->stacks, &pair))->id = stack;
	return stack;
}
