#include "daemon/monitor/late_programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <thprof.skel.h>

#include "daemon/monitor/bpf_object.h"
#include "daemon/monitor/hooks.h"
#include "lib/base/text.h"

/* Each channel has a thread, and the worker may ask on any. */
static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;

#define MAX_HOOKS WALL_HOOKS

/* What a set has in one copy of the object. Any of its programs may be NULL. */
struct set {
	const char *purpose;
	struct bpf_program *iterator;
	struct bpf_link **link; /* of the iterator */
	/* For tracepoints. Those that consume come before those that produce for them. */
	struct bpf_program *hooks[MAX_HOOKS];
	struct bpf_program *for_events; /* for a probe or a perf event */
	struct bpf_program *optional;	/* only some kernels have or need it */
	bool (*wants_optional)(void);
	bool has_own_scratch; /* since the other programs can interrupt it */
};

#define ITERATOR(name) .iterator = object->progs.name, .link = &object->links.name

static struct set set_in(struct thprof_bpf *object, enum program_set number)
{
	const struct set sets[PROGRAM_SETS] = {
		[PROGRAMS_WALL] = { "wall time", ITERATOR(inspect),
				    .hooks = { object->progs.on_resumed,
					       object->progs.on_last_interval,
					       object->progs.on_switch, object->progs.on_waking,
					       object->progs.on_new_thread, object->progs.on_exec,
					       object->progs.on_new_name } },
		[PROGRAMS_SWEEP] = { "the sweep", ITERATOR(sweep) },
		[PROGRAMS_TITLES] = { "titles", ITERATOR(scan_titles) },
		[PROGRAMS_MEMORY] = { "--memory", ITERATOR(scan_memory),
				      .hooks = { object->progs.on_rss_change },
				      .optional = object->progs.on_fault_done,
				      .wants_optional = needs_fault_events,
				      .has_own_scratch = true },
		[PROGRAMS_CALLS] = { "--count", .for_events = object->progs.on_call,
				     .optional = object->progs.on_call_multiple,
				     .wants_optional = has_multiple_probes },
	};

	return sets[number];
}

static void select_program(struct bpf_program *program, bool selected)
{
	if (program)
		bpf_program__set_autoload(program, selected);
}

static void select_set(const struct set *set, bool selected)
{
	select_program(set->iterator, selected);
	for (int i = 0; i < MAX_HOOKS; i++)
		select_program(set->hooks[i], selected);
	select_program(set->for_events, selected);
	select_program(set->optional, selected && set->optional && set->wants_optional());
}

void late_programs_leave_out(struct thprof_bpf *object)
{
	for (u32 number = 0; number < PROGRAM_SETS; number++) {
		struct set set = set_in(object, number);

		select_set(&set, false);
	}
}

static int share_maps(struct thprof_bpf *object, const struct thprof_bpf *first,
		      const struct set *set)
{
	struct bpf_map *map, *loaded = NULL;
	int r = 0;

	bpf_object__for_each_map (map, object->obj) {
		loaded = bpf_object__next_map(first->obj, loaded);
		if (!set->has_own_scratch || bpf_map__type(map) != BPF_MAP_TYPE_PERCPU_ARRAY)
			r = r ?: bpf_map__reuse_fd(map, bpf_map__fd(loaded));
	}
	return r;
}

static int load(const struct kernel *kernel, enum program_set number, struct error *error)
{
	struct thprof_bpf *object = bpf_object_open(NEEDS_ALL);
	struct bpf_program *program;

	if (!object)
		return error_set(error, -ENOMEM, "cannot open the BPF object: %s", strerror(errno));

	struct set set = set_in(object, number);
	int r = share_maps(object, kernel->object, &set);

	bpf_object__for_each_program (program, object->obj)
		bpf_program__set_autoload(program, false);
	select_set(&set, true);
	bpf_program__set_expected_attach_type(object->progs.on_call_multiple, ATTACH_UPROBE_MULTI);
	r = r ?: bpf_object__load(object->obj);
	if (r == 0 && set.iterator) {
		*set.link = bpf_program__attach(set.iterator);
		r = *set.link ? 0 : -errno;
	}
	if (r == 0) {
		__atomic_store_n(&kernel->late_objects[number], object, __ATOMIC_RELEASE);
		return 0;
	}

	AUTO_FREE char *refusal =
		xasprintf("this kernel refuses the BPF programs for %s", set.purpose);

	bpf_object_explain(error, refusal, r);
	thprof_bpf__destroy(object);
	return r;
}

static struct thprof_bpf *loaded_set(const struct kernel *kernel, u32 set)
{
	return kernel->late_objects && set < PROGRAM_SETS
		       ? __atomic_load_n(&kernel->late_objects[set], __ATOMIC_ACQUIRE)
		       : NULL;
}

static int load_once(const struct kernel *kernel, u32 set, struct error *error)
{
	if (!kernel->late_objects || set >= PROGRAM_SETS)
		return -EINVAL;
	pthread_mutex_lock(&load_lock);

	/* An object that is replaced stays, since another thread may be using it. */
	bool lacks_faults =
		set == PROGRAMS_MEMORY && late_fault_program(kernel) < 0 && needs_fault_events();
	int r = kernel->late_objects[set] && !lacks_faults ? 0 : load(kernel, set, error);

	pthread_mutex_unlock(&load_lock);
	return r;
}

int late_programs_load(const struct kernel *kernel, u32 set, struct error *error)
{
	int r = load_once(kernel, set, error);

	if (r < 0)
		return r;

	struct bpf_link **own = set_in(loaded_set(kernel, set), set).link;

	if (!own)
		return -EINVAL;

	int link = fcntl(bpf_link__fd(*own), F_DUPFD_CLOEXEC, 0);

	return link < 0 ? -errno : link;
}

int late_call_program(const struct kernel *kernel, bool for_multiple, struct error *error)
{
	int r = load_once(kernel, PROGRAMS_CALLS, error);

	if (r < 0)
		return r;

	const struct thprof_bpf *object = loaded_set(kernel, PROGRAMS_CALLS);

	r = bpf_program__fd(for_multiple ? object->progs.on_call_multiple : object->progs.on_call);
	return r < 0 ? -EOPNOTSUPP : r;
}

int late_fault_program(const struct kernel *kernel)
{
	const struct thprof_bpf *object = loaded_set(kernel, PROGRAMS_MEMORY);

	return object ? bpf_program__fd(object->progs.on_fault_done) : -EINVAL;
}

int open_late_hook(const struct kernel *kernel, const struct hook_request *request)
{
	struct thprof_bpf *object = loaded_set(kernel, request->set);
	const struct bpf_program *program =
		object && request->number < MAX_HOOKS
			? set_in(object, request->set).hooks[request->number]
			: NULL;

	if (!program)
		return -EINVAL;

	const char *section = bpf_program__section_name(program);

	/* The others were loaded for their tracepoint. */
	return bpf_raw_tracepoint_open(text_starts_with(section, "raw_tp/") ? text_basename(section)
									    : NULL,
				       bpf_program__fd(program));
}
