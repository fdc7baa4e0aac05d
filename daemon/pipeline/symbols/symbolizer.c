#include "daemon/pipeline/symbols/symbolizer.h"

#include <string.h>

#include "daemon/pipeline/symbols/evaluators.h"
#include "daemon/pipeline/symbols/generated_frames.h"
#include "daemon/pipeline/symbols/id_cache.h"
#include "daemon/pipeline/symbols/kernel_names.h"
#include "daemon/pipeline/symbols/plain_functions.h"
#include "daemon/pipeline/symbols/runtime_frames.h"
#include "daemon/pipeline/symbols/stack_index.h"
#include "daemon/pipeline/symbols/title_quota.h"
#include "daemon/runtimes/table.h"
#include "lib/base/demangle.h"
#include "lib/base/text.h"

/* Of one stack. A word may stand for many, which are inlined. */
#define MAX_RUNTIME_FRAMES 4096

struct by_task {
	struct task_id task;
	u32 id; /* 0 until it is known */
	u32 title_stamp;
	bool has_runtime_name;
};

struct symbolizer {
	struct profile *profile;
	const struct kallsyms_handles *kallsyms;
	const struct modules *modules;
	struct thread_details details;
	struct title_quota title_quota;
	struct pool threads;
	struct id_cache stacks, user_frames, user_functions, user_modules, kernel_frames;
	struct id_cache passing_frames; /* kernel frames that are not permanent */
	struct runtime_frames runtime_frames;
	struct stack_index index;
	u32 names_version; /* of the runtimes' names for threads, when they were last looked at */
	VECTOR(u32) path;  /* the frames of the stack that is being named, outermost first */
};

struct symbolizer *symbolizer_new(struct profile *profile, const struct kallsyms_handles *kallsyms,
				  const struct modules *modules)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->profile = profile;
	symbolizer->kallsyms = kallsyms;
	symbolizer->modules = modules;
	symbolizer->threads = POOL_KEYED(struct by_task, id);
	title_quota_init(&symbolizer->title_quota);
	stack_index_init(&symbolizer->index, profile);
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	pool_release(&symbolizer->threads);
	title_quota_release(&symbolizer->title_quota);
	id_cache_release(&symbolizer->stacks);
	id_cache_release(&symbolizer->user_frames);
	id_cache_release(&symbolizer->user_functions);
	id_cache_release(&symbolizer->user_modules);
	id_cache_release(&symbolizer->kernel_frames);
	id_cache_release(&symbolizer->passing_frames);
	runtime_frames_release(&symbolizer->runtime_frames);
	stack_index_release(&symbolizer->index);
	free(symbolizer->path.items);
	free(symbolizer);
}

size_t symbolizer_memory(const struct symbolizer *symbolizer)
{
	return pool_memory(&symbolizer->threads) + id_cache_memory(&symbolizer->stacks) +
	       id_cache_memory(&symbolizer->user_frames) +
	       id_cache_memory(&symbolizer->user_functions) +
	       id_cache_memory(&symbolizer->user_modules) +
	       id_cache_memory(&symbolizer->kernel_frames) +
	       runtime_frames_memory(&symbolizer->runtime_frames) +
	       stack_index_memory(&symbolizer->index);
}

void symbolizer_set_details(struct symbolizer *symbolizer, const struct thread_details *details)
{
	symbolizer->details = *details;
}

void symbolizer_expire(struct symbolizer *symbolizer)
{
	id_cache_release(&symbolizer->passing_frames);
}

static struct profile_thread thread_of(struct symbolizer *symbolizer, const struct task_id *task,
				       u32 name)
{
	struct profile *profile = symbolizer->profile;
	struct profile_thread thread = {
		.start_ns = task->start_ns,
		.process_start_ns = task->process_start_ns,
		.pid = task->pid,
		.tid = task->tid,
		.name = name,
		.process =
			string_pool_intern(&profile->strings, task->process, sizeof(task->process)),
	};

	AUTO_FREE char *path = cgroups_path(symbolizer->details.cgroups, task->cgroup);

	thread.owner = symbolizer->details.has_owners ? task->owner : 0;
	thread.cgroup = profile_add_string(profile, path);
	return thread;
}

static u32 add_thread(struct symbolizer *symbolizer, const struct by_task *entry, u32 name)
{
	struct profile_thread thread = thread_of(symbolizer, &entry->task, name);

	thread.title = profile_thread(symbolizer->profile, entry->id)->title;
	return profile_add_thread(symbolizer->profile, &thread);
}

static struct by_task *find_entry(const struct symbolizer *symbolizer, const struct task_id *task)
{
	struct task_id key = *task;

	key.title = 0;

	u32 id = pool_find(&symbolizer->threads, &key);

	return id == POOL_NONE ? NULL : pool_at(&symbolizer->threads, id);
}

/* A lock's holder may be in a cgroup that BPF announces only later, with its first sample. */
static struct by_task *get_entry(struct symbolizer *symbolizer, const struct task_id *task)
{
	struct by_task *entry = find_entry(symbolizer, task);
	struct task_id key = *task;

	if (entry)
		return entry;
	key.title = 0;
	key.cgroup = cgroups_has(symbolizer->details.cgroups, key.cgroup) ? key.cgroup : 0;
	return pool_get(&symbolizer->threads, &key);
}

u32 symbolizer_minor_threads(struct symbolizer *symbolizer, const struct task_id *task)
{
	struct profile_thread thread = thread_of(symbolizer, task, 0);

	return profile_add_minor_threads(symbolizer->profile, &thread);
}

u32 symbolizer_known_thread(const struct symbolizer *symbolizer, const struct task_id *task)
{
	const struct by_task *entry = find_entry(symbolizer, task);

	return entry ? entry->id : 0;
}

/* True if that is a new name for the task. */
static bool take_name(struct symbolizer *symbolizer, struct by_task *entry, u32 name)
{
	entry->has_runtime_name = true;
	if (entry->id && profile_thread(symbolizer->profile, entry->id)->name == name)
		return false;
	entry->id = add_thread(symbolizer, entry, name);
	return true;
}

static bool take_listed_name(struct symbolizer *symbolizer, struct by_task *entry)
{
	const char *name =
		runtimes_find_thread_name(modules_runtimes(symbolizer->modules), &entry->task);

	return name && take_name(symbolizer, entry, profile_add_string(symbolizer->profile, name));
}

bool symbolizer_lacks_title(const struct symbolizer *symbolizer, const struct task_id *task)
{
	const struct titles *titles = symbolizer->details.titles;
	const struct by_task *entry = titles ? find_entry(symbolizer, task) : NULL;
	u32 stamp = entry ? titles_latest(titles, task) : 0;

	return stamp && stamp != entry->title_stamp;
}

static void take_title(struct symbolizer *symbolizer, struct by_task *entry, u32 stamp)
{
	const char *title = titles_text(symbolizer->details.titles, stamp);

	if (!title || stamp == entry->title_stamp)
		return;

	struct profile_thread thread = *profile_thread(symbolizer->profile, entry->id);

	thread.title = title_quota_admit(&symbolizer->title_quota, symbolizer->profile,
					 &entry->task, title);
	entry->id = profile_add_thread(symbolizer->profile, &thread);
	entry->title_stamp = stamp;
}

u32 symbolizer_thread(struct symbolizer *symbolizer, const struct task_id *task)
{
	struct by_task *entry = get_entry(symbolizer, task);
	const struct titles *titles = symbolizer->details.titles;
	struct profile *profile = symbolizer->profile;

	if (!entry->id && !take_listed_name(symbolizer, entry))
		entry->id = add_thread(
			symbolizer, entry,
			string_pool_intern(&profile->strings, task->name, sizeof(task->name)));
	if (titles)
		take_title(symbolizer, entry, task->title ?: titles_latest(titles, task));
	return entry->id;
}

bool symbolizer_adopt_name(struct symbolizer *symbolizer, const struct task_id *task,
			   const struct raw_stack *user)
{
	u32 name = runtimes_add_thread_name(modules_runtimes(symbolizer->modules),
					    symbolizer->profile, user);

	return name && take_name(symbolizer, get_entry(symbolizer, task), name);
}

void symbolizer_adopt_listed_names(struct symbolizer *symbolizer, id_list *renamed)
{
	u32 version = modules_runtimes(symbolizer->modules)->thread_names.version;

	for (u32 id = 0; version != symbolizer->names_version && id < symbolizer->threads.count;
	     id++) {
		struct by_task *entry = pool_at(&symbolizer->threads, id);

		if (!entry->has_runtime_name && take_listed_name(symbolizer, entry))
			VECTOR_PUSH(renamed, entry->id);
	}
	symbolizer->names_version = version;
}

static u32 add_file_module(struct profile *profile, const char *path, const struct binary *binary)
{
	struct elf_range text = binary->code.count ? binary->code.items[0] : (struct elf_range){};
	struct profile_module entry = {
		.path = profile_add_string(profile, path),
		.name = profile_add_string(profile, text_basename(path)),
		.build_id = profile_add_string(profile, binary->build_id),
		.go_build_id = profile_add_string(profile, binary->go_build_id),
		.unknown_runtime = profile_add_string(profile, binary->unknown_runtime ?: ""),
		.flags = binary->flags,
		.text_address = text.address,
		.text_offset = text.offset,
		.text_size = text.size,
		.owner = binary->owner,
	};

	return profile_add_module(profile, &entry);
}

u32 symbolizer_function(struct symbolizer *symbolizer, const char *path,
			const struct binary *binary, const char *name)
{
	return add_function(symbolizer->profile, add_file_module(symbolizer->profile, path, binary),
			    name, FUNCTION_NATIVE, true);
}

static u32 user_module(struct symbolizer *symbolizer, const struct module *module)
{
	u32 id = id_cache_find(&symbolizer->user_modules, module->id);

	if (id)
		return id;
	id = add_file_module(symbolizer->profile, module->path, module->binary);
	id_cache_add(&symbolizer->user_modules, module->id, id);
	return id;
}

static u32 user_function(struct symbolizer *symbolizer, const struct module *module, u64 address)
{
	const struct symbol_table *symbols = &module->binary->symbols;
	const struct symbol *symbol = symbol_table_find(symbols, address);
	const char *linker_name = symbol ? symbol_name(symbols, symbol) : NULL;
	u64 start = symbol ? symbols->base + symbol->start : address;
	u64 key = (u64)module->id << FRAME_OFFSET_BITS | frame_offset(start - symbols->base);
	u32 id = id_cache_find(&symbolizer->user_functions, key);

	if (id)
		return id;

	AUTO_FREE char *name = linker_name
				       ? symbol_source_name(symbols, symbol)
				       : xasprintf("%s+0x%llx", text_basename(module->path), start);

	id = add_function(symbolizer->profile, user_module(symbolizer, module), name,
			  FUNCTION_NATIVE, linker_name);
	id_cache_add(&symbolizer->user_functions, key, id);
	return id;
}

static u32 user_frame(struct symbolizer *symbolizer, u64 raw)
{
	u32 id = id_cache_find(&symbolizer->user_frames, raw);

	if (id)
		return id;

	const struct module *module = modules_find(symbolizer->modules, frame_file(raw));
	struct profile_frame frame = { .address = frame_offset(raw) };

	if (raw == FRAME_GENERATED) {
		frame.function = generated_code_function(symbolizer->profile);
	} else if (module) {
		binary_address(module->binary, frame_offset(raw), &frame.address);
		frame.function = user_function(symbolizer, module, frame.address);
	} else {
		frame.function = add_nameless(symbolizer->profile, UNKNOWN_NAME,
					      raw == FRAME_SCRIPT ? MODULE_NO_PERF_MAP : 0);
	}
	id = profile_add_frame(symbolizer->profile, &frame);
	id_cache_add(&symbolizer->user_frames, raw, id);
	return id;
}

/* Lists the runtime's frames, after it has found their anchors if BPF has left that to it. */
static void list_runtime_frames(struct symbolizer *symbolizer, const struct raw_stack *user)
{
	const struct runtime *runtime = runtime_with_id(user->runtime.walker);
	const u64 *anchored = user->words;
	u64 words[RUNTIME_MAX_WORDS];
	u32 frames[WALK_MAX_FRAMES];

	if (runtime && runtime->find_anchors && user->runtime.words <= RUNTIME_MAX_WORDS &&
	    user->count <= WALK_MAX_FRAMES) {
		for (size_t i = 0; i < user->count; i++)
			frames[i] = user->frames[i] > FRAME_GENERATED
					    ? 0
					    : user_frame(symbolizer, user->frames[i]);
		memcpy(words, user->words, user->runtime.words * sizeof(u64));
		runtime->find_anchors(symbolizer->profile, user, frames, words);
		anchored = words;
	}
	runtime_frames_list(&symbolizer->runtime_frames, modules_runtimes(symbolizer->modules),
			    symbolizer->profile, user, anchored);
}

/* An interpreter's frames stand under the native frame that executes them. */
static void add_user_frames(struct symbolizer *symbolizer, const struct raw_stack *user)
{
	struct runtime_frames *frames = &symbolizer->runtime_frames;
	size_t next = 0, i = raw_stack_sure_frames(user);

	for (size_t at = 0; at < user->count; at++)
		id_cache_prefetch(&symbolizer->user_frames, user->frames[at]);
	list_runtime_frames(symbolizer, user);
	if (user->runtime.flags & RUNTIME_UNANCHORED)
		tie_to_evaluators(frames, symbolizer->modules, user);

	const struct anchored_frame *items = frames->of_stack.items;
	size_t count = frames->of_stack.count;

	if (count > MAX_RUNTIME_FRAMES) {
		next = count - MAX_RUNTIME_FRAMES;
		if (!symbolizer->path.count)
			VECTOR_PUSH(&symbolizer->path,
				    profile_add_marker(symbolizer->profile, MARKER_TRUNCATED));
	}
	if (next || (user->runtime.flags & RUNTIME_TOO_DEEP && count))
		i = items[next].anchor;
	for (;;) {
		for (; next < count && items[next].anchor >= i; next++)
			VECTOR_PUSH(&symbolizer->path, items[next].frame);
		if (!i)
			break;

		u64 raw = user->frames[--i];

		if (raw == FRAME_SCRIPT && next < count && items[next].anchor == i)
			continue;
		VECTOR_PUSH(&symbolizer->path,
			    raw > FRAME_GENERATED ? generated_frame(symbolizer->profile,
								    symbolizer->modules, user, i)
						  : user_frame(symbolizer, raw));
	}
}

/* The frame keeps no address: that would give away where the kernel is loaded. */
static u32 kernel_frame(struct symbolizer *symbolizer, u64 address, bool *permanent)
{
	u32 id = id_cache_find(&symbolizer->kernel_frames, address);

	if (id)
		return id;
	id = id_cache_find(&symbolizer->passing_frames, address);
	if (id) {
		*permanent = false;
		return id;
	}

	struct kernel_name name = kernel_name_of(symbolizer->kallsyms, address);
	AUTO_FREE char *function = demangle(name.function ?: UNKNOWN_NAME);
	struct profile_frame frame = {
		.function = add_function(symbolizer->profile,
					 add_plain_module(symbolizer->profile, name.module, 0),
					 function, FUNCTION_KERNEL, name.function),
	};

	id = profile_add_frame(symbolizer->profile, &frame);
	id_cache_add(name.permanent ? &symbolizer->kernel_frames : &symbolizer->passing_frames,
		     address, id);
	*permanent &= name.permanent;
	return id;
}

enum walk_end stack_end(const struct raw_stack *user, const struct raw_stack *kernel)
{
	if (kernel && kernel->end != WALK_WHOLE)
		return kernel->end;
	if (user && user->runtime.flags & RUNTIME_TOO_DEEP)
		return WALK_TOO_DEEP;
	if (user && raw_stack_sure_frames(user) < user->count)
		return WALK_NO_FRAME_POINTERS;
	return user ? user->end : WALK_WHOLE;
}

/* Each key is a secret hash of its stack, and so this is one of both. */
static u64 key_of_pair(const struct raw_stack *user, const struct raw_stack *kernel)
{
	return (user ? user->key : 0) ^ (kernel ? hash_word(0, kernel->key) : 0);
}

u32 symbolizer_known_stack(const struct symbolizer *symbolizer, const struct raw_stack *user,
			   const struct raw_stack *kernel)
{
	return id_cache_find(&symbolizer->stacks, key_of_pair(user, kernel)) ?: POOL_NONE;
}

u32 symbolizer_stack(struct symbolizer *symbolizer, const struct raw_stack *user,
		     const struct raw_stack *kernel)
{
	bool permanent = !user || (user->key && !stack_has_generated_code(user));

	symbolizer->path.count = 0;
	if (stack_end(user, kernel) != WALK_WHOLE)
		VECTOR_PUSH(&symbolizer->path,
			    profile_add_marker(symbolizer->profile, MARKER_TRUNCATED));
	/* The user frames did not call the outermost of a kernel stack that was cut short. */
	if (user && stack_end(NULL, kernel) == WALK_WHOLE)
		add_user_frames(symbolizer, user);
	for (size_t i = kernel ? kernel->count : 0; i--;)
		VECTOR_PUSH(&symbolizer->path,
			    kernel_frame(symbolizer, kernel->frames[i] - (i > 0), &permanent));
	if (kernel && kernel->count > 1 && ARCH_IS_LINK_FRAME(kernel->frames[1])) {
		const u32 *last = &symbolizer->path.items[symbolizer->path.count - 1];

		symbolizer->path.count -= last[0] == last[-1];
	}

	u32 stack = stack_index_add(&symbolizer->index, 0, symbolizer->path.items,
				    symbolizer->path.count);

	if (permanent)
		id_cache_add(&symbolizer->stacks, key_of_pair(user, kernel), stack);
	return stack;
}

u32 symbolizer_marked_stack(struct symbolizer *symbolizer, u32 stack, const char *marker)
{
	u32 frame = profile_add_marker(symbolizer->profile, marker);

	return stack_index_add(&symbolizer->index, stack, &frame, 1);
}

u32 symbolizer_stack_under(struct symbolizer *symbolizer, const char *marker, u32 stack)
{
	const struct profile *profile = symbolizer->profile;
	size_t depth = 0;

	for (u32 id = stack; id; id = profile_stack(profile, id)->parent)
		depth++;

	AUTO_FREE u32 *frames = xcalloc(depth + 1, sizeof(*frames));

	frames[0] = profile_add_marker(symbolizer->profile, marker);
	for (size_t at = depth; at; at--, stack = profile_stack(profile, stack)->parent)
		frames[at] = profile_stack(profile, stack)->frame;
	return stack_index_add(&symbolizer->index, 0, frames, depth + 1);
}
