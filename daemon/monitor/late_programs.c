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

/* Those that consume come before those that produce for them. NULL past the last. */
static struct bpf_program *hook_of(const struct thprof_bpf *object, u32 set, u32 number)
{
	struct bpf_program *wall[WALL_HOOKS] = {
		object->progs.on_resumed,  object->progs.on_last_interval, object->progs.on_switch,
		object->progs.on_waking,   object->progs.on_new_thread,	   object->progs.on_exec,
		object->progs.on_new_name,
	};

	if (set == PROGRAMS_WALL && number < WALL_HOOKS)
		return wall[number];
	return set == PROGRAMS_MEMORY && number < MEMORY_HOOKS ? object->progs.on_rss_change : NULL;
}

struct iterator {
	struct bpf_program *program;
	struct bpf_link **link;
};

static struct iterator iterator_of(struct thprof_bpf *object, enum program_set set)
{
	const struct iterator iterators[PROGRAM_SETS] = {
		[PROGRAMS_WALL] = { object->progs.inspect, &object->links.inspect },
		[PROGRAMS_SWEEP] = { object->progs.sweep, &object->links.sweep },
		[PROGRAMS_TITLES] = { object->progs.scan_titles, &object->links.scan_titles },
		[PROGRAMS_MEMORY] = { object->progs.scan_memory, &object->links.scan_memory },
	};

	return iterators[set];
}

static void select_set(struct thprof_bpf *object, enum program_set set, bool selected)
{
	if (set == PROGRAMS_CALLS) {
		struct bpf_program *multiple = object->progs.on_call_multiple;

		bpf_program__set_autoload(object->progs.on_call, selected);
		bpf_program__set_autoload(multiple, selected && has_multiple_probes());
		bpf_program__set_expected_attach_type(multiple, ATTACH_UPROBE_MULTI);
		return;
	}
	bpf_program__set_autoload(iterator_of(object, set).program, selected);
	for (u32 number = 0; hook_of(object, set, number); number++)
		bpf_program__set_autoload(hook_of(object, set, number), selected);
	if (set == PROGRAMS_MEMORY)
		bpf_program__set_autoload(object->progs.on_fault_done,
					  selected && needs_fault_events());
}

void late_programs_leave_out(struct thprof_bpf *object)
{
	for (u32 set = 0; set < PROGRAM_SETS; set++)
		select_set(object, set, false);
}

/* The programs for memory can be interrupted by the others, so they share no scratch memory. */
static int share_maps(struct thprof_bpf *object, const struct thprof_bpf *first,
		      enum program_set set)
{
	struct bpf_map *map, *loaded = NULL;
	int r = 0;

	bpf_object__for_each_map (map, object->obj) {
		loaded = bpf_object__next_map(first->obj, loaded);
		if (set != PROGRAMS_MEMORY || bpf_map__type(map) != BPF_MAP_TYPE_PERCPU_ARRAY)
			r = r ?: bpf_map__reuse_fd(map, bpf_map__fd(loaded));
	}
	return r;
}

static int load(const struct kernel *kernel, enum program_set set, struct error *error)
{
	static const char *const refusals[PROGRAM_SETS] = {
		[PROGRAMS_WALL] = "this kernel refuses the BPF programs for wall time",
		[PROGRAMS_SWEEP] = "this kernel refuses the BPF program for the sweep",
		[PROGRAMS_TITLES] = "this kernel refuses the BPF program for titles",
		[PROGRAMS_MEMORY] = "this kernel refuses the BPF programs for --memory",
		[PROGRAMS_CALLS] = "this kernel refuses the BPF programs for --count",
	};
	struct thprof_bpf *object = bpf_object_open(NEEDS_ALL);
	struct bpf_program *program;

	if (!object)
		return error_set(error, -ENOMEM, "cannot open the BPF object: %s", strerror(errno));

	int r = share_maps(object, kernel->object, set);

	if (r == 0) {
		bpf_object__for_each_program (program, object->obj)
			bpf_program__set_autoload(program, false);
		select_set(object, set, true);
		r = bpf_object__load(object->obj);
	}
	if (r == 0 && set != PROGRAMS_CALLS) {
		struct iterator iterator = iterator_of(object, set);

		*iterator.link = bpf_program__attach(iterator.program);
		r = *iterator.link ? 0 : -errno;
	}
	if (r == 0) {
		__atomic_store_n(&kernel->late_objects[set], object, __ATOMIC_RELEASE);
		return 0;
	}
	bpf_object_explain(error, refusals[set], r);
	thprof_bpf__destroy(object);
	return r;
}

static const struct thprof_bpf *loaded_set(const struct kernel *kernel, u32 set)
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

	struct thprof_bpf *object = (struct thprof_bpf *)loaded_set(kernel, set);
	struct iterator iterator = iterator_of(object, set);

	if (!iterator.link)
		return -EINVAL;

	int link = fcntl(bpf_link__fd(*iterator.link), F_DUPFD_CLOEXEC, 0);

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
	const struct thprof_bpf *object = loaded_set(kernel, request->set);
	const struct bpf_program *program =
		object ? hook_of(object, request->set, request->number) : NULL;

	if (!program)
		return -EINVAL;

	const char *section = bpf_program__section_name(program);

	/* The others were loaded for their tracepoint. */
	return bpf_raw_tracepoint_open(text_starts_with(section, "raw_tp/") ? text_basename(section)
									    : NULL,
				       bpf_program__fd(program));
}
