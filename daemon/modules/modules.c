#include "daemon/modules/modules.h"

#include <bpf/bpf.h>
#include <string.h>

#include "daemon/ipc/file_path.h"
#include "lib/base/io.h"

#define BUCKETS 4096

/* Files held open in case they are needed, and for how long. */
#define MAX_IDLE_FILES 256
#define IDLE_FILE_NS (2 * NS_PER_SEC)

/* How long an unused module is kept: as a rule, and when there are too many or they are too large.
 */
#define KEEP_NS (600 * NS_PER_SEC)
#define KEEP_UNDER_PRESSURE_NS (3 * NS_PER_SEC)
#define PRESSURE_COUNT (MAX_FILES / 2)
#define PRESSURE_BYTES (128 * MIB)

/* A file that cannot be opened is tried through other processes, and then left for a while. */
#define OPEN_ATTEMPTS 3
#define OPEN_PAUSE_NS (10 * NS_PER_SEC)
#define REMEMBERED_FAILURES 64

/* A file that gets no memory is logged once, however often it is tried again. */
#define REMEMBERED_REFUSALS 256

/* How often the debug file of a stripped module in use is sought again. */
#define RECHECK_NS (60 * NS_PER_SEC)

/* After BPF has forgotten a module, its last samples may still be on their way. */
#define GRACE_NS (2 * NS_PER_SEC)

struct modules {
	const struct module_handles *bpf;
	struct arenas *arenas;
	struct loader *loader;
	struct runtimes *runtimes;
	struct quota quota;
	void (*ready)(void *context, u32 id);
	void *ready_context;

	LIST_HEAD(, module) all, buckets[BUCKETS];
	size_t idle_files;
	struct file_key failures[REMEMBERED_FAILURES];
	size_t failure_count;
	struct file_key refusals[REMEMBERED_REFUSALS];
	size_t refusal_count;
	u64 evictions;
};

struct module *modules_find(const struct modules *modules, u32 id)
{
	struct module *module;

	LIST_FOREACH (module, &modules->buckets[id % BUCKETS], in_bucket)
		if (module->id == id)
			return module;
	return NULL;
}

static size_t event_size(const struct file_event *event)
{
	return offsetof(struct file_event, path) + event->path_size;
}

/* Whether BPF knows the module's file by the module's id. Two CPUs may have announced it. */
static bool is_current(const struct modules *modules, const struct module *module)
{
	struct file_state state;

	return bpf_map_lookup_elem(modules->bpf->files, &module->file->key, &state) == 0 &&
	       state.id == module->id;
}

static void retire(struct modules *modules, struct module *module, u64 now)
{
	if (is_current(modules, module)) {
		bpf_map_delete_elem(modules->bpf->files, &module->file->key);
		*modules->bpf->files_full = false;
		++*modules->bpf->files_changed;
	}
	module->retired_ns = now;
}

static void publish(struct modules *modules, const struct module *module,
		    const struct file_state *state)
{
	if (module->retired_ns || !is_current(modules, module))
		return;
	bpf_map_update_elem(modules->bpf->files, &module->file->key, state, BPF_EXIST);
	++*modules->bpf->files_changed;
}

static void on_recognised(void *context, u32 id, const struct runtime_file *runtime)
{
	struct module *module = modules_find(context, id);

	module->is_recognised = true;
	publish(context, module, &(struct file_state){ .id = id, .runtime = *runtime });
}

static void become_ready(struct modules *modules, struct module *module)
{
	struct file_state state = { .id = module->id,
				    .ready = true,
				    .table = module->table.table,
				    .runtime = module->binary->runtime };

	module->state = MODULE_READY;
	publish(modules, module, &state);
	if (modules->ready)
		modules->ready(modules->ready_context, module->id);
}

static void give_up(struct modules *modules, struct module *module)
{
	const struct file_key *key = &module->file->key;
	int attempts = 0;

	modules->failures[modules->failure_count++ % REMEMBERED_FAILURES] = *key;
	for (int i = 0; i < REMEMBERED_FAILURES; i++)
		attempts += memcmp(&modules->failures[i], key, sizeof(*key)) == 0;
	if (attempts < OPEN_ATTEMPTS)
		retire(modules, module, now_ns());
	module->retire_at_ns = now_ns() + OPEN_PAUSE_NS;
	module->binary = binary_unreadable();
	become_ready(modules, module);
}

/* A file counts against whoever could make more of them, not against who happens to run it first.
 */
static u32 payer_of(const struct module *module)
{
	const struct file_facts *facts = &module->opened.facts;

	return facts->is_fuse || !module->file->uid ? module->file->uid : facts->owner;
}

static void start_loading(struct modules *modules, struct module *module)
{
	module->state = MODULE_LOADING;
	module->payer = payer_of(module);
	loader_read(modules->loader, module->file, module->opened, module->payer);
	module->opened.fd = -1;
}

static void start_opening(struct modules *modules, struct module *module)
{
	module->state = MODULE_OPENING;
	loader_open(modules->loader, module->file, module->wanted);
}

static void close_file(struct modules *modules, struct module *module)
{
	loader_close(modules->loader, module->file, take_fd(&module->opened.fd));
	module->state = MODULE_CLOSED;
}

static void on_opened(void *context, u32 id, struct opened_file opened)
{
	struct modules *modules = context;
	struct module *module = modules_find(modules, id);

	module->opened = opened;
	if (module->wanted && opened.is_no_binary) {
		module->binary = binary_unreadable();
		become_ready(modules, module);
	} else if (module->wanted && opened.fd < 0) {
		give_up(modules, module);
	} else if (module->wanted) {
		start_loading(modules, module);
	} else if (opened.fd >= 0 && modules->idle_files < MAX_IDLE_FILES) {
		module->state = MODULE_OPEN;
		modules->idle_files++;
	} else {
		close_file(modules, module);
	}
}

static size_t table_bytes(const struct module *module)
{
	return module->table.cells * sizeof(union unwind_cell);
}

static size_t symbol_bytes(const struct module *module)
{
	const struct symbol_table *table = &module->binary->symbols,
				  *variables = &module->binary->variables.table;

	return table->names.size + variables->names.size +
	       (table->symbols.count + variables->symbols.count) * sizeof(struct symbol);
}

static void log_refusal(struct modules *modules, const struct module *module,
			enum shortage shortage)
{
	const struct file_key *key = &module->file->key;

	for (size_t i = 0; i < MIN(modules->refusal_count, REMEMBERED_REFUSALS); i++)
		if (memcmp(&modules->refusals[i], key, sizeof(*key)) == 0)
			return;
	modules->refusals[modules->refusal_count++ % REMEMBERED_REFUSALS] = *key;
	log_warning("%s of the user %u gets no names: %s", module->path, module->payer,
		    shortage_describe(shortage));
}

/* It is tried again later, unless it could never fit. */
static void refuse(struct modules *modules, struct module *module, enum shortage shortage,
		   u64 bytes, u64 allowance)
{
	log_refusal(modules, module, shortage);
	arenas_remove(modules->arenas, &module->table);
	binary_free(module->binary);
	module->table = (struct stored_table){};
	module->binary = binary_unreadable();
	module->binary->flags |=
		shortage == SHORTAGE_OF_ALL ? MODULE_OVER_MEMORY : MODULE_OVER_USER_MEMORY;
	if (bytes <= quota_limit(&modules->quota, module->payer, allowance))
		module->retire_at_ns = now_ns() + OPEN_PAUSE_NS;
}

static void charge(struct modules *modules, struct module *module)
{
	u64 bytes = table_bytes(module) + symbol_bytes(module);
	enum shortage shortage;

	if (quota_charge(&modules->quota, module->payer, bytes, &shortage))
		module->charged_bytes = bytes;
	else
		refuse(modules, module, shortage, bytes, 0);
}

static void on_read(void *context, u32 id, struct read_file read)
{
	struct modules *modules = context;
	struct module *module = modules_find(modules, id);

	if (!read.binary) {
		give_up(modules, module);
		return;
	}
	module->binary = read.binary;
	module->lookup = read.lookup;
	module->checked_ns = now_ns();
	module->table = read.table;
	module->table.runtime = read.binary->runtime;
	if (read.refused_bytes)
		refuse(modules, module, read.shortage, read.refused_bytes, read.allowance);
	else
		charge(modules, module);
	become_ready(modules, module);
}

static void recheck(struct modules *modules, struct module *module, u64 now)
{
	if (!module->lookup || module->retired_ns)
		return;
	module->checked_ns = now;
	loader_recheck(modules->loader, module->file, TAKE_PTR(module->lookup));
}

/* Once BPF has forgotten the file, its next sample announces it, and it is read anew. */
static void on_rechecked(void *context, u32 id, struct debug_lookup *lookup, bool has_news)
{
	struct module *module = modules_find(context, id);

	if (!module) {
		debug_lookup_free(lookup);
		return;
	}
	module->lookup = lookup;
	module->is_outdated = has_news;
	if (has_news && !module->retired_ns)
		retire(context, module, now_ns());
}

void modules_recheck(struct modules *modules)
{
	struct module *module;
	u64 now = now_ns();

	LIST_FOREACH (module, &modules->all, in_all)
		if (module->id != FILE_ID_VDSO)
			recheck(modules, module, now);
}

static struct module *add_module(struct modules *modules, const struct file_event *event,
				 const char *path)
{
	struct module *module = xcalloc(1, sizeof(*module));

	module->id = event->id;
	module->path = xstrdup(path);
	module->last_used_ns = now_ns();
	module->opened.fd = -1;
	module->wanted = event->is_awaited;
	module->file = memcpy(xcalloc(1, sizeof(*event)), event, event_size(event));
	LIST_INSERT_HEAD(&modules->buckets[module->id % BUCKETS], module, in_bucket);
	LIST_INSERT_HEAD(&modules->all, module, in_all);
	return module;
}

void modules_announce(struct modules *modules, const struct file_event *event, size_t size)
{
	char path[PATH_MAX];

	if (size < offsetof(struct file_event, path) || size != event_size(event) ||
	    size > sizeof(*event) || modules_find(modules, event->id))
		return;
	file_event_path(event, event->path_size, path);
	start_opening(modules, add_module(modules, event, path));
}

void modules_want(struct modules *modules, struct module *module, const struct task_id *task,
		  const struct mapping *mapping)
{
	module->wanted = true;
	if (module->state == MODULE_OPEN) {
		modules->idle_files--;
		start_loading(modules, module);
	} else if (module->state == MODULE_CLOSED) {
		module->file->pid = task->pid;
		module->file->tid = task->tid;
		if (mapping) {
			module->file->start = mapping->start;
			module->file->end = mapping->end;
		}
		start_opening(modules, module);
	}
}

static void module_free(struct modules *modules, struct module *module)
{
	LIST_REMOVE(module, in_bucket);
	LIST_REMOVE(module, in_all);
	arenas_remove(modules->arenas, &module->table);
	binary_free(module->binary);
	quota_refund(&modules->quota, module->payer, module->charged_bytes);
	debug_lookup_free(module->lookup);
	closep(&module->opened.fd);
	free(module->file);
	free(module->path);
	free(module);
}

/* Returns whether it has freed the module. */
static bool sweep_module(struct modules *modules, struct module *module, u64 now, u64 keep_ns)
{
	if (module->state == MODULE_OPEN && now > module->last_used_ns + IDLE_FILE_NS) {
		close_file(modules, module);
		modules->idle_files--;
	}
	if (module->id == FILE_ID_VDSO ||
	    (module->state != MODULE_CLOSED && module->state != MODULE_READY))
		return false;
	/* Samples wait for any other file to be read again, but have no frames of a script. */
	if (module->state == MODULE_READY && module->file->is_awaited && module->table.runtime.id)
		keep_ns = KEEP_NS;
	if (module->charged_bytes && quota_is_short(&modules->quota, module->payer))
		keep_ns = KEEP_UNDER_PRESSURE_NS;
	if (!module->retired_ns) {
		if (now > (module->retire_at_ns ?: module->last_used_ns + keep_ns))
			retire(modules, module, now);
		else if (module->last_used_ns > module->checked_ns + RECHECK_NS)
			recheck(modules, module, now);
		return false;
	}
	if (now < MAX(module->retired_ns, module->last_used_ns) + GRACE_NS)
		return false;
	module_free(modules, module);
	return true;
}

bool modules_sweep(struct modules *modules, u64 now)
{
	struct modules_statistics before = modules_statistics(modules);
	bool pressure = before.known > PRESSURE_COUNT ||
			before.table_bytes + before.symbol_bytes >
				MIN(PRESSURE_BYTES, modules->quota.bytes_for_all / 2);
	size_t freed = 0;

	loader_check(modules->loader);
	for (struct module *module = LIST_FIRST(&modules->all), *next; module; module = next) {
		next = LIST_NEXT(module, in_all);
		freed += sweep_module(modules, module, now,
				      pressure ? KEEP_UNDER_PRESSURE_NS : KEEP_NS);
	}
	modules->evictions += freed;
	if (freed)
		loader_trim(modules->loader);
	return before.known - freed > 1;
}

bool modules_await_runtime(const struct modules *modules)
{
	const struct module *module;

	LIST_FOREACH (module, &modules->all, in_all)
		if (module->file->is_awaited && !module->is_recognised &&
		    module->state != MODULE_READY)
			return true;
	return false;
}

void modules_visit(const struct modules *modules, void (*visit)(const struct module *, void *),
		   void *context)
{
	const struct module *module;

	LIST_FOREACH (module, &modules->all, in_all)
		if (module->state == MODULE_READY && !module->is_outdated)
			visit(module, context);
}

struct modules_statistics modules_statistics(const struct modules *modules)
{
	struct modules_statistics sum = {
		.open = modules->idle_files,
		.arena_bytes = arenas_bytes(modules->arenas),
		.evictions = modules->evictions,
	};
	const struct module *module;

	LIST_FOREACH (module, &modules->all, in_all) {
		sum.known++;
		if (module->state != MODULE_READY)
			continue;
		sum.loaded++;
		sum.table_bytes += table_bytes(module);
		sum.symbol_bytes += symbol_bytes(module);
	}
	return sum;
}

size_t modules_arena_bytes(const struct modules *modules)
{
	return arenas_bytes(modules->arenas);
}

struct runtimes *modules_runtimes(const struct modules *modules)
{
	return modules->runtimes;
}

void modules_on_ready(struct modules *modules, void (*ready)(void *context, u32 id), void *context)
{
	modules->ready = ready;
	modules->ready_context = context;
}

struct modules *modules_new(sd_event *loop, const struct module_handles *bpf, const int *channels,
			    struct quarantine *quarantine, const struct config *config)
{
	struct modules *modules = xcalloc(1, sizeof(*modules));
	struct file_event vdso = { .id = FILE_ID_VDSO };

	modules->bpf = bpf;
	modules->quota.bytes_per_user = config->user_memory;
	modules->quota.bytes_for_all = config->memory / 2;
	modules->arenas = arenas_new();
	modules->runtimes = runtimes_new(loop, bpf, channels);
	modules->loader = loader_new(loop, modules->arenas, &modules->quota, channels, quarantine,
				     &(struct loader_client){ on_opened, on_read, on_recognised,
							      on_rechecked, modules });
	if (!modules->runtimes || !modules->loader) {
		modules_free(modules);
		return NULL;
	}
	bpf_map_update_elem(bpf->files, &vdso.key, &(struct file_state){ .id = vdso.id }, BPF_ANY);
	start_loading(modules, add_module(modules, &vdso, "[vdso]"));
	return modules;
}

void modules_free(struct modules *modules)
{
	if (!modules)
		return;
	loader_free(modules->loader);
	for (struct module *module = LIST_FIRST(&modules->all), *next; module; module = next) {
		next = LIST_NEXT(module, in_all);
		module_free(modules, module);
	}
	runtimes_free(modules->runtimes);
	arenas_free(modules->arenas);
	quota_release(&modules->quota);
	free(modules);
}
