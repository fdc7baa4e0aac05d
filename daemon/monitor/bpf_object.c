#include "daemon/monitor/bpf_object.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "bpf/shared/events.h"
/* It needs those types. */
#include <thprof.skel.h>

#include "daemon/monitor/kernel_types.h"
#include "daemon/monitor/unneeded.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"

/* The first program or map that libbpf has complained of since this was emptied. */
static char refused[64];

/* libbpf's warnings, the verifier's log among them, are pages long and meant for developers. */
PRINTF_LIKE(2, 0)
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;
	char name[32];

	if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0)
		return 0;
	if (!refused[0] && sscanf(text, "libbpf: %*s '%31[^']", name) == 1)
		snprintf(refused, sizeof(refused), " (at %s)", name);
	return getenv("THPROF_DEBUG") ? fputs(text, stderr) : 0;
}

/* Like thprof_bpf__open_opts(). libbpf reads the image only while it opens it. */
static struct thprof_bpf *open_needed(const struct bpf_object_open_opts *options, enum needs needs)
{
	struct thprof_bpf *object = xcalloc(1, sizeof(*object));
	AUTO_FREE u8 *copy = NULL;
	int r = thprof_bpf__create_skeleton(object);

	if (r == 0 && needs != NEEDS_ALL) {
		struct bpf_object_skeleton *skeleton = object->skeleton;

		copy = xreallocarray(NULL, skeleton->data_sz, 1);
		skeleton->data = memcpy(copy, skeleton->data, skeleton->data_sz);
		r = leave_out_unneeded(copy, needs);
	}
	r = r ?: bpf_object__open_skeleton(object->skeleton, options);
	if (r == 0)
		return object;
	thprof_bpf__destroy(object);
	errno = -r;
	return NULL;
}

struct thprof_bpf *bpf_object_open(enum needs needs)
{
	static int kernel_types = -1; /* for all later objects too */
	AUTO_CLOSE int fresh = kernel_types < 0 ? memfd_create("btf", MFD_CLOEXEC) : -1;
	char path[32];

	/*
	 * Without a path, libbpf would also seek a type that the kernel lacks (backing_file,
	 * on 6.1) in the modules' BTF, and listing that takes CAP_SYS_ADMIN.
	 */
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);

	if (kernel_types < 0 && fresh < 0)
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", MAX(kernel_types, fresh));
	refused[0] = '\0';
	libbpf_set_print(print_libbpf);

	struct thprof_bpf *object = open_needed(&options, needs);

	if (!object || fresh < 0)
		return object;

	int r = kernel_types_extract(bpf_object__btf(object->obj), fresh);

	if (r == 0) {
		kernel_types = take_fd(&fresh);
		return object;
	}
	thprof_bpf__destroy(object);
	errno = -r;
	return NULL;
}

static const char *advice(int error)
{
	char lockdown[128];

	read_short_file("/sys/kernel/security/lockdown", lockdown, sizeof(lockdown));
	if (strstr(lockdown, "[confidentiality]"))
		return "the kernel is in lockdown for confidentiality; boot with lockdown=integrity";
	if (error == EMFILE)
		return "raise the limit on open files (ulimit -n, or LimitNOFILE=)";
	if (error == EPERM)
		return "in a container, thprofd needs the host's user namespace and the bpf system call";
	return "thprof needs the BPF features of Linux 6.1; THPROF_DEBUG=1 shows the kernel's reason";
}

void bpf_object_explain(struct error *error, const char *what, int result)
{
	error_format(error, "%s%s: %s; %s", what, refused, strerror(-result), advice(-result));
}
