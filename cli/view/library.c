#include "cli/view/library.h"

#include <string.h>

#include "cli/view/names.h"
#include "cli/view/waits.h"
#include "lib/base/text.h"

static const char *const module_prefixes[] = {
	"libc.so", "libc-2.", "libc.musl", "libpthread", "librt.",   "ld-linux",
	"ld-musl", "ld-2.",   "libstdc++", "libc++",	 "libgcc_s", "libgomp",
	"libomp",  "libasan", "libtsan",   "[vdso]",	 "_queue.",  NULL,
};

static const char *const name_prefixes[] = {
	/* C */
	"__",
	"pthread_",
	"futex_",
	"lll_",
	"_IO_",
	"sem_wait",
	"sem_post",
	"sem_timedwait",
	/* C++ and Rust */
	"std::",
	"<std::",
	"core::",
	"<core::",
	"alloc::",
	"<alloc::",
	"parking_lot",
	/* Go */
	"runtime.",
	"runtime/",
	"syscall.",
	"internal/",
	"sync.",
	/* Java */
	"java.",
	"jdk.",
	"sun.",
	NULL,
};

/* What a static program has of the C library under plain names. */
static const char *const whole_names[] = {
	"_start",    "start_thread", "clone",	   "clone3",
	"syscall",   "read",	     "write",	   "readv",
	"writev",    "recv",	     "recvfrom",   "recvmsg",
	"send",	     "sendto",	     "sendmsg",	   "accept",
	"accept4",   "connect",	     "poll",	   "ppoll",
	"select",    "pselect",	     "epoll_wait", "epoll_pwait",
	"sleep",     "usleep",	     "nanosleep",  "clock_nanosleep",
	"pause",     "waitpid",	     "wait4",	   "fsync",
	"fdatasync", "flock",	     NULL,
};

static bool is_equal(const char *text, const char *other)
{
	return strcmp(text, other) == 0;
}

static bool any(bool (*test)(const char *, const char *), const char *text, const char *const *list)
{
	while (*list && !test(text, *list))
		list++;
	return *list;
}

bool function_is_library(const struct profile *profile, u32 id)
{
	const struct profile_function *function = profile_function(profile, id);
	const char *name = profile_string(profile, function->name);

	if (function->kind == FUNCTION_KERNEL || function->kind == FUNCTION_MARKER)
		return true;
	if (kind_is_script(function->kind))
		return any(is_equal, text_basename(profile_string(profile, function->file)),
			   function_kinds[function->kind].waiting_files);
	return profile_module(profile, function->module)->flags & MODULE_INTERPRETER ||
	       any(text_starts_with, module_name(profile, id), module_prefixes) ||
	       any(text_starts_with, name, name_prefixes) || any(is_equal, name, whole_names);
}

u32 *stacks_without_library(const struct profile *profile)
{
	AUTO_FREE bool *is_library = xcalloc(profile->functions.count, sizeof(bool));
	u32 *own = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->functions.count; id++)
		is_library[id] = function_is_library(profile, id);
	for (u32 id = 1; id < profile->stacks.count; id++)
		own[id] = is_library[stack_function(profile, id)]
				  ? own[profile_stack(profile, id)->parent]
				  : id;
	return own;
}

u32 *stack_owners_in_program(const struct profile *profile)
{
	u32 *owners = stack_owners(profile);
	AUTO_FREE u32 *own = stacks_without_library(profile);

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 owner = own[id];

		if (!owner || stack_state(profile, id) == STATE_RUNNING)
			continue;
		/* An address in a stripped program says less than the function that it calls. */
		if (profile_function(profile, stack_function(profile, owner))->flags &
		    FUNCTION_UNNAMED)
			for (owner = id; profile_stack(profile, owner)->parent != own[id];)
				owner = profile_stack(profile, owner)->parent;
		owners[id] = owner;
	}
	return owners;
}
