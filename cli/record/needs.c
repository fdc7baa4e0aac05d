#include "cli/record/needs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "cli/record/libraries.h"
#include "lib/elf/loaded.h"

/* Parts of the names by which a program runs or loads another. Any interpreter has some. */
static bool names_a_way_out(const struct buffer *names)
{
	static const char *const parts[] = { "exec",	"spawn", "popen",  "wordexp", "dlopen",
					     "dlmopen", "dlsym", "dlvsym", "syscall" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (memmem(names->data, names->size, parts[i], strlen(parts[i])))
			return true;
	return memmem(names->data, names->size, "system", sizeof("system"));
}

/* The libraries of C and C++, which run no program unless they are asked to. */
static bool needs_only_standard_libraries(const struct buffer *dynamic, const struct buffer *names)
{
	static const char standard[] = "@(lib@(c|m|pthread|rt|gcc_s|stdc++)|ld-linux-*).so.[0-9]";
	const Elf64_Dyn *entries = (const Elf64_Dyn *)dynamic->data;

	for (size_t i = 0; i < dynamic->size / sizeof(*entries); i++) {
		u64 name = entries[i].d_un.d_val;

		if (entries[i].d_tag == DT_NEEDED &&
		    (name >= names->size ||
		     fnmatch(standard, (const char *)names->data + name, FNM_EXTMATCH) != 0))
			return false;
	}
	return true;
}

/* A static program, or one in Go, makes its own system calls, so its imports tell nothing. */
static bool stays_native(const char *command)
{
	AUTO_FREE char *path = find_on_path(command);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	CLEANUP(elf_file_freep) struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd);
	AUTO_BUFFER struct buffer dynamic = {}, names = {};

	if (!file || elf_file_address_size(file) != 8 || !loaded_segment(file, PT_INTERP) ||
	    elf_file_section(file, ".gopclntab") || elf_file_section(file, ".go.buildinfo"))
		return false;
	return elf_file_read_section(file, elf_file_section(file, ".dynamic"), &dynamic) &&
	       elf_file_read_section(file, elf_file_section(file, ".dynstr"), &names) &&
	       !names_a_way_out(&names) && needs_only_standard_libraries(&dynamic, &names);
}

static bool has_preloads(void)
{
	return getenv("LD_PRELOAD") || getenv("LD_AUDIT") ||
	       access("/etc/ld.so.preload", F_OK) == 0;
}

enum needs record_needs(const struct record_options *options)
{
	const struct target_options *target = &options->target;

	if (record_value_type(options) != VALUE_CPU || options->titles || options->globs.count)
		return NEEDS_ALL;
	if (target->command)
		return !has_preloads() && stays_native(target->command[0]) ? NEEDS_NATIVE
									   : NEEDS_CPU;
	return target->option == TARGET_OPTION_PID || target->option == TARGET_OPTION_TID ||
			       target->option == TARGET_OPTION_ALL
		       ? NEEDS_CPU
		       : NEEDS_ALL;
}
