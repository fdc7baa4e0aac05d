#include "daemon/monitor/wall_programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <thprof.skel.h>

#include "daemon/monitor/bpf_object.h"
#include "lib/base/text.h"

/* Each channel has a thread, and the worker may ask on any. */
static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;

/* Those that consume come before those that produce for them. The iterator is last. */
static struct bpf_program *wall_program(const struct thprof_bpf *object, u32 number)
{
	struct bpf_program *programs[WALL_HOOKS + 1] = {
		object->progs.on_resumed,  object->progs.on_last_interval, object->progs.on_switch,
		object->progs.on_waking,   object->progs.on_new_thread,	   object->progs.on_exec,
		object->progs.on_new_name, object->progs.inspect,
	};

	return programs[number];
}

void wall_programs_select(struct thprof_bpf *object, bool selected)
{
	struct bpf_program *program;

	bpf_object__for_each_program (program, object->obj)
		bpf_program__set_autoload(program, !selected);
	for (u32 number = 0; number <= WALL_HOOKS; number++)
		bpf_program__set_autoload(wall_program(object, number), selected);
}

static int share_maps(struct thprof_bpf *object, const struct thprof_bpf *first)
{
	struct bpf_map *map, *loaded = NULL;
	int r = 0;

	bpf_object__for_each_map (map, object->obj) {
		loaded = bpf_object__next_map(first->obj, loaded);
		r = r ?: bpf_map__reuse_fd(map, bpf_map__fd(loaded));
	}
	return r;
}

static int load(const struct kernel *kernel, struct error *error)
{
	struct thprof_bpf *object = bpf_object_open();

	if (!object)
		return error_set(error, -ENOMEM, "cannot open the BPF object: %s", strerror(errno));

	int r = share_maps(object, kernel->object);

	if (r == 0) {
		wall_programs_select(object, true);
		r = bpf_object__load(object->obj);
	}
	if (r == 0) {
		object->links.inspect = bpf_program__attach(object->progs.inspect);
		r = object->links.inspect ? 0 : -errno;
	}
	if (r == 0) {
		__atomic_store_n(kernel->wall_object, object, __ATOMIC_RELEASE);
		return 0;
	}
	bpf_object_explain(error, "this kernel refuses the BPF programs for wall time", r);
	thprof_bpf__destroy(object);
	return r;
}

int wall_programs_load(const struct kernel *kernel, struct error *error)
{
	if (!kernel->wall_object)
		return -EINVAL;
	pthread_mutex_lock(&load_lock);

	int r = *kernel->wall_object ? 0 : load(kernel, error);
	const struct thprof_bpf *object = *kernel->wall_object;

	pthread_mutex_unlock(&load_lock);
	if (!object)
		return r;

	int link = fcntl(bpf_link__fd(object->links.inspect), F_DUPFD_CLOEXEC, 0);

	return link < 0 ? -errno : link;
}

int open_wall_hook(const struct kernel *kernel, u32 number)
{
	const struct thprof_bpf *object =
		kernel->wall_object ? __atomic_load_n(kernel->wall_object, __ATOMIC_ACQUIRE) : NULL;

	if (!object || number >= WALL_HOOKS)
		return -EINVAL;

	const struct bpf_program *program = wall_program(object, number);
	const char *section = bpf_program__section_name(program);

	/* The others were loaded for their tracepoint. */
	return bpf_raw_tracepoint_open(text_starts_with(section, "raw_tp/") ? text_basename(section)
									    : NULL,
				       bpf_program__fd(program));
}
