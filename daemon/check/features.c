#include "daemon/check/features.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/alloc.h"

#define OWN_FUNCTION "thprof_check"
#define PERF_MAP "/tmp/perf-%d.map"

/* The functions that are looked for are libc's, since thprofd itself may be stripped. */
static int spin(UNUSED const void *a, UNUSED const void *b)
{
	for (volatile u64 turns = 1; turns; turns++)
		;
	return 0;
}

static void spin_under_libc(void)
{
	lfind("", "", &(size_t){ 1 }, 1, spin);
}

static void spin_in_kernel(void)
{
	while (getppid())
		;
}

static void sleep_long(void)
{
	for (;;)
		usleep(100000);
}

static void make_calls(void)
{
	for (int i = 0; i < COUNTED_CALLS; i++)
		getppid();
	sleep_long();
}

static void run_python(void)
{
	execlp("python3", "python3", "-Ic",
	       "def " OWN_FUNCTION "():\n while True: pass\n" OWN_FUNCTION "()", NULL);
}

static void run_generated_code(void)
{
#ifdef __aarch64__
	static const u32 jump_to_itself = 0x14000000;
#else
	static const u8 jump_to_itself[] = { 0xeb, 0xfe };
#endif
	const size_t size = sizeof(jump_to_itself);
	AUTO_FREE char *path = xasprintf(PERF_MAP, getpid());
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	unlink(path);

	AUTO_CLOSE int map = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (code == MAP_FAILED ||
	    dprintf(map, "%lx %zx " OWN_FUNCTION "\n", (uintptr_t)code, size) < 0)
		return;
	memcpy(code, &jump_to_itself, size);
	__builtin___clear_cache(code, code + size);
	if (mprotect(code, size, PROT_READ | PROT_EXEC) == 0)
		((void (*)(void))code)();
}

/* It waits for its input. */
static void run_go(void)
{
	execlp("gofmt", "gofmt", NULL);
}

void features_tidy(pid_t child)
{
	AUTO_FREE char *path = xasprintf(PERF_MAP, child);

	unlink(path);
}

static bool has_function(const struct profile *profile, u32 stack, enum function_kind kind,
			 const char *part_of_name)
{
	for (; stack; stack = profile_stack(profile, stack)->parent) {
		const struct profile_frame *frame =
			profile_frame(profile, profile_stack(profile, stack)->frame);
		const struct profile_function *function =
			profile_function(profile, frame->function);

		if (function->kind == kind &&
		    strstr(profile_string(profile, function->name), part_of_name))
			return true;
	}
	return false;
}

static bool has_whole_sample(const struct profile *profile, enum thread_state state,
			     enum function_kind kind, const char *part_of_name)
{
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (sample_state(profile, sample) == state &&
		    has_function(profile, sample->stack, kind, part_of_name) &&
		    !has_function(profile, sample->stack, FUNCTION_MARKER, MARKER_TRUNCATED))
			return true;
	}
	return false;
}

static bool shows_libc(const struct profile *profile)
{
	return has_whole_sample(profile, STATE_RUNNING, FUNCTION_NATIVE, "lfind");
}

static bool shows_kernel(const struct profile *profile)
{
	return has_whole_sample(profile, STATE_RUNNING, FUNCTION_KERNEL, "getppid");
}

static bool shows_sleep(const struct profile *profile)
{
	return has_whole_sample(profile, STATE_BLOCKED, FUNCTION_NATIVE, "nanosleep");
}

static bool shows_calls(const struct profile *profile)
{
	u64 count = 0;

	for (u32 i = 0; i < profile->calls.count; i++)
		count += ((const struct profile_calls *)pool_at(&profile->calls, i))->count;
	return count == COUNTED_CALLS;
}

static bool shows_python(const struct profile *profile)
{
	return has_whole_sample(profile, STATE_RUNNING, FUNCTION_PYTHON, OWN_FUNCTION);
}

/* Generated code has no unwind data, so its callers may be missing. */
static bool shows_generated_code(const struct profile *profile)
{
	for (size_t i = 0; i < profile->samples.count; i++)
		if (has_function(profile, profile->samples.items[i].stack, FUNCTION_JIT,
				 OWN_FUNCTION))
			return true;
	return false;
}

static bool shows_go(const struct profile *profile)
{
	return has_whole_sample(profile, STATE_BLOCKED, FUNCTION_NATIVE, "os.(*File).Read");
}

const struct feature features[] = {
	{
		.name = "sampling",
		.work = spin_under_libc,
		.is_shown = shows_libc,
		.lack = "no sample of a busy process had a whole stack with libc's names",
	},
	{
		.name = "kernel stacks",
		.work = spin_in_kernel,
		.is_shown = shows_kernel,
		.lack = "no sample of a system call had its name; the kernel needs CONFIG_KALLSYMS",
	},
	{
		.name = "wall time",
		.work = sleep_long,
		.wall = true,
		.is_shown = shows_sleep,
		.lack = "no wait of a sleeping process had a whole stack",
	},
	{
		.name = "counts",
		.work = make_calls,
		.counted = "getppid",
		.is_shown = shows_calls,
		.lack = "a probe was attached, but did not count each call once",
	},
	{
		.name = "Python",
		.program = "python3",
		.work = run_python,
		.is_shown = shows_python,
		.lack = "no sample of the python3 in the PATH had a Python frame; thprof may not know its version or build",
	},
	{
		.name = "perf maps",
		.work = run_generated_code,
		.is_shown = shows_generated_code,
		.lack = "generated code got no name from its map in /tmp",
	},
	{
		.name = "Go",
		.program = "gofmt",
		.work = run_go,
		.wall = true,
		.is_shown = shows_go,
		.lack = "no wait of the gofmt in the PATH had a whole stack; thprof may not know its version",
	},
};

const size_t feature_count = ARRAY_SIZE(features);
