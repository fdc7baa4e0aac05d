/*
 * The files that BPF has met. Each is opened at once, while its process lives, but read only when
 * a sample needs it, and closed within seconds either way.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/base/config.h"
#include "daemon/base/loop.h"
#include "daemon/ipc/bpf_handles.h"
#include "daemon/modules/loader.h"
#include "daemon/runtimes/runtimes.h"

enum module_state {
	MODULE_CLOSED,
	MODULE_OPENING,
	MODULE_OPEN,
	MODULE_LOADING,
	MODULE_READY, /* for good, if only as unreadable */
};

struct module {
	u32 id;
	enum module_state state;
	char *path;
	u64 last_used_ns;
	/* Once it is ready: */
	struct binary *binary;
	struct stored_table table;

	/* The rest is the registry's own. */
	LIST_ENTRY(module) in_bucket, in_all;
	struct file_event *file;
	bool wanted, is_recognised;
	struct opened_file opened;
	u32 payer; /* the user whose quota it counts against, or 0 */
	u64 charged_bytes;
	u64 retire_at_ns; /* when BPF is to forget it, or 0 for when it falls out of use */
	u64 retired_ns;
	struct debug_lookup *lookup; /* while it is stripped, and no thread is looking again */
	u64 checked_ns;
	bool is_outdated; /* a debug file has come since it was read */
};

struct modules_statistics {
	size_t known, loaded, open;
	size_t table_bytes, arena_bytes, symbol_bytes;
	u64 evictions;
};

struct modules;

/* An empty registry that knows the vDSO; NULL, with the cause logged, if it cannot start. */
struct modules *modules_new(sd_event *loop, const struct module_handles *bpf, const int *channels,
			    struct quarantine *quarantine, const struct config *config);

/* Frees a registry, or NULL. */
void modules_free(struct modules *modules);

/* What names the code that is in no file. */
struct runtimes *modules_runtimes(const struct modules *modules);

/* Sets what to call when a module has become ready. */
void modules_on_ready(struct modules *modules, void (*ready)(void *context, u32 id), void *context);

/* Takes note of a new file, from an event of `size` bytes. */
void modules_announce(struct modules *modules, const struct file_event *event, size_t size);

/* The module with an id, or NULL. */
struct module *modules_find(const struct modules *modules, u32 id);

/*
 * Sees to it that a module becomes ready, later. `task` has it mapped, at `mapping` unless that
 * is NULL: the way to it if it has to be opened again.
 */
void modules_want(struct modules *modules, struct module *module, const struct task_id *task,
		  const struct mapping *mapping);

/* Whether nothing has asked for a module yet, and its file is smaller than `size`. */
static inline bool module_is_unread_below(const struct module *module, u64 size)
{
	return !module->wanted && module->state < MODULE_LOADING && module->file->key.size < size;
}

/* Whether a file that may hold a runtime is still to be recognised. */
bool modules_await_runtime(const struct modules *modules);

/* Looks again for the debug files of stripped modules. One that has gained its own is read anew. */
void modules_recheck(struct modules *modules);

/* Closes and forgets what has fallen out of use; false if nothing is left for a later sweep. */
bool modules_sweep(struct modules *modules, u64 now);

/* Calls `visit` for each module that is ready, and not outdated. */
void modules_visit(const struct modules *modules, void (*visit)(const struct module *, void *),
		   void *context);

/* Sums up the registry. */
struct modules_statistics modules_statistics(const struct modules *modules);

/* One of those figures, without going through the registry. */
size_t modules_arena_bytes(const struct modules *modules);
