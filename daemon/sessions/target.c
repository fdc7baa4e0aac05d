#include "daemon/sessions/target.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "daemon/sessions/descendants.h"
#include "daemon/sessions/name_pattern.h"
#include "daemon/sessions/thread_scan.h"
#include "lib/base/pool.h"
#include "lib/protocol/message.h"
#include "lib/protocol/unit.h"

struct wanted {
	u32 id;
	const struct thread_event *thread; /* with that tid */
	bool process_lives;
};

static struct wanted *find_wanted(const struct pool *wanted, u32 id)
{
	u32 at = pool_find(wanted, &id);

	return at == POOL_NONE ? NULL : pool_at(wanted, at);
}

static int check_found(const struct wanted *wanted, const struct target *target,
		       struct error *error)
{
	const struct thread_event *thread = wanted->thread;
	enum target_kind kind = target->kind;

	/* The same words whether it exists or not, which /proc may be set to hide. */
	if (!thread && target->viewer)
		return error_set(
			error, -EPERM,
			"permission denied: no %s of yours has the id %u; those of other users, and setuid or undumpable ones, take sudo or the group " ACCESS_GROUP,
			kind == TARGET_THREADS ? "thread" : "process", wanted->id);
	if (kind == TARGET_THREADS && (!thread || thread->flags & THREAD_EXITING))
		return error_set(error, -ESRCH,
				 "no thread has the tid %u; \"ps -eLo pid,tid,comm\" lists them",
				 wanted->id);
	if (kind == TARGET_THREADS)
		return 0;
	if (!thread)
		return error_set(error, -ESRCH,
				 "no process has the pid %u; find it with pgrep, or use --name",
				 wanted->id);
	if (thread->task.pid != wanted->id)
		return error_set(
			error, -EINVAL,
			"%u is a thread of process %u, not a process; use --tid %u or --pid %u",
			wanted->id, thread->task.pid, wanted->id, thread->task.pid);
	if (!wanted->process_lives)
		return error_set(error, -ESRCH,
				 "process %u has exited, and only waits to be reaped", wanted->id);
	return 0;
}

/* The filter takes global ids with start times, so a reused id never matches. */
static int install_ids(const struct target *target, const struct target_handles *bpf, u32 session,
		       size_t *children_left_out, struct error *error)
{
	AUTO_POOL struct pool wanted = { .key_size = sizeof(u32),
					 .item_size = sizeof(struct wanted) };
	CLEANUP(thread_scan_release) struct thread_scan scan;
	u32 role = target->kind != TARGET_DESCENDANTS ? ROLE_MEMBER
		   : target->is_launched	      ? ROLE_LAUNCHED
						      : ROLE_LAUNCHER;
	int r = thread_scan_run(&scan, &bpf->scan, 0);

	if (r < 0)
		return error_set(error, r, "cannot list the threads: %s", strerror(-r));
	for (size_t i = 0; i < target->ids.count; i++)
		pool_intern(&wanted, &target->ids.items[i]);
	for (size_t i = 0; i < scan.count; i++) {
		const struct thread_event *thread = &scan.threads[i];
		struct wanted *itself = find_wanted(&wanted, thread->task.tid);
		struct wanted *process = find_wanted(&wanted, thread->task.pid);

		if (target->viewer && thread->task.owner != target->viewer)
			continue;
		if (itself)
			itself->thread = thread;
		if (process && !(thread->flags & THREAD_EXITING))
			process->process_lives = true;
	}
	for (u32 i = 0; i < wanted.count; i++) {
		const struct wanted *one = pool_at(&wanted, i);

		r = check_found(one, target, error);
		if (r < 0)
			return r;

		struct target_key key = { session, one->thread->global_tid,
					  one->thread->task.start_ns };

		r = bpf_map_update_elem(bpf->map, &key, &role, BPF_ANY);
		if (r < 0)
			return error_set(error, r, "cannot add %u to the kernel's filter: %s",
					 one->id, strerror(-r));
	}
	if (target->children)
		return descendants_install(bpf, session, error);
	if (target->kind == TARGET_PROCESSES)
		*children_left_out =
			descendants_count_children(bpf, session, target->viewer, &scan);
	return 0;
}

static int install_unit(const struct target *target, struct unit_pattern *pattern,
			struct error *error)
{
	const char *name = target->unit, *suffix = unit_template_suffix(name);

	if (!name[0] || strlen(name) > MAX_UNIT_LENGTH)
		return error_set(error, -EINVAL, "a unit target needs a name of up to %d bytes",
				 MAX_UNIT_LENGTH);
	pattern->system_only = target->system_only;
	pattern->prefix_length = suffix ? (size_t)(suffix - name) : strlen(name) + 1;
	memcpy(pattern->prefix, name, pattern->prefix_length);
	for (; suffix && *suffix; suffix++) {
		pattern->suffix = pattern->suffix << 8 | (u8)*suffix;
		pattern->suffix_mask = pattern->suffix_mask << 8 | 0xff;
	}
	return 0;
}

int target_install(const struct target *target, const struct target_handles *bpf, u32 session,
		   size_t *children_left_out, struct error *error)
{
	struct session_state *state = &bpf->sessions[session % MAX_SESSIONS];

	state->kind = target->kind;
	state->viewer = target->viewer;
	state->cgroup = target->cgroup;
	state->follows_forks = target->children || target->kind == TARGET_DESCENDANTS;
	if (target->kind == TARGET_UNIT)
		return install_unit(target, &state->unit, error);
	if (target->kind == TARGET_NAME && !name_pattern_compile(target->glob, &state->pattern))
		return error_set(error, -EINVAL,
				 "no name can match \"%s\": the kernel keeps only %d bytes of one",
				 target->glob, TASK_NAME_SIZE - 1);
	return target->ids.count ? install_ids(target, bpf, session, children_left_out, error) : 0;
}

void target_remove(const struct target_handles *bpf, u32 session)
{
	VECTOR(struct target_key) keys = {};
	struct target_key key;

	/* When BPF deletes the key in hand, the listing starts over. */
	for (const void *previous = NULL; bpf_map_get_next_key(bpf->map, previous, &key) == 0;
	     previous = &key)
		if (key.session == session)
			VECTOR_PUSH(&keys, key);
	for (size_t i = 0; i < keys.count; i++)
		bpf_map_delete_elem(bpf->map, &keys.items[i]);
	free(keys.items);
}
