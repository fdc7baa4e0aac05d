#include "lib/profile/library.h"

#include <string.h>

#include "lib/base/text.h"

static const char *const module_prefixes[] = {
	"libc.so",    "libc-2.",   "libc.musl", "libpthread", "librt.",	   "ld-linux",	"ld-musl",
	"ld-2.",      "libstdc++", "libc++",	"libgcc_s",   "libgomp",   "libomp",	"libasan",
	"libtsan",    "[vdso]",	   "_queue.",	"libjava.so", "libjli.so", "libnio.so", "libnet.so",
	"monitor.so", "_socket.",  "select.",	"_ssl.",      "libuv.",	   NULL,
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
	/* Java, from a perf map */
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

static const char *const builtin_files[] = { "node:", "<internal:", "<frozen ", NULL };

static const char *const installed_paths[] = {
	"/lib/python",	  "/lib64/python", "/site-packages/",
	"/node_modules/", "/vendor/",	   "/share/php/",
	"/gems/",	  "/lib/ruby/",	   NULL,
};

static bool contains(const char *text, const char *part)
{
	return strstr(text, part);
}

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
			   function_kinds[function->kind].library_files) ||
		       any(text_starts_with, name, function_kinds[function->kind].library_prefixes);

	const struct profile_module *module = profile_module(profile, function->module);

	return module->flags & MODULE_INTERPRETER ||
	       any(text_starts_with, profile_string(profile, module->name), module_prefixes) ||
	       any(text_starts_with, name, name_prefixes) || any(is_equal, name, whole_names);
}

bool function_is_scripted(const struct profile *profile, u32 id)
{
	const struct profile_function *function = profile_function(profile, id);
	const char *file = profile_string(profile, function->file);

	/* A Java method may lack its file, and is no builtin for that. */
	return kind_is_script(function->kind) && function->kind != FUNCTION_JAVA && *file &&
	       !any(text_starts_with, file, builtin_files) && !function_is_library(profile, id);
}

bool function_is_installed(const struct profile *profile, u32 id)
{
	return any(contains, profile_string(profile, profile_function(profile, id)->file),
		   installed_paths);
}

u32 stack_without_library(const struct profile *profile, u32 stack)
{
	while (stack && function_is_library(profile, stack_function(profile, stack)))
		stack = profile_stack(profile, stack)->parent;
	return stack;
}
