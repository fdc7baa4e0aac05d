#include "cli/record/libraries.h"

#include <fcntl.h>
#include <gelf.h>
#include <paths.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/sources/program.h"
#include "lib/base/alloc.h"

char *find_on_path(const char *command)
{
	AUTO_FREE char *path = xstrdup(getenv("PATH") ?: _PATH_DEFPATH);
	struct stat status;

	if (strchr(command, '/'))
		return realpath(command, NULL);
	for (char *rest = path, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *candidate = xasprintf("%s/%s", folder[0] ? folder : ".", command);

		if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode) &&
		    access(candidate, X_OK) == 0)
			return realpath(candidate, NULL);
	}
	return NULL;
}

/* Reads the path of a program's loader, which is empty for a static one; false if it is no ELF. */
static bool read_loader(const char *program, char loader[PATH_MAX])
{
	AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	GElf_Phdr segment;

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool is_elf = elf_kind(elf) == ELF_K_ELF;

	memset(loader, 0, PATH_MAX);
	for (int i = 0; is_elf && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP &&
		    pread(fd, loader, MIN(segment.p_filesz, PATH_MAX - 1),
			  (off_t)segment.p_offset) < 0)
			loader[0] = '\0';
	elf_end(elf);
	return is_elf;
}

/* The loader lists lines of "NAME => /PATH (ADDRESS)" or "/PATH (ADDRESS)". */
static void add_listed(json_t *files, FILE *list)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, list) > 0) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
		char *start = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t ");

		if (!end || end <= start)
			continue;
		end[-1] = '\0';

		AUTO_FREE char *path = strchr(start, '/') ? realpath(start, NULL) : NULL;

		if (path)
			json_array_append_new(files, message_text(path));
	}
}

static void add_libraries(json_t *files, char *loader, char *program)
{
	char *const arguments[] = { loader, "--list", program, NULL };
	struct program list;

	if (program_start(&list, arguments, environ, -1, false) < 0)
		return;
	add_listed(files, list.output);
	program_finish(&list);
}

json_t *program_files(const char *command)
{
	AUTO_FREE char *program = find_on_path(command);
	char loader[PATH_MAX];

	if (!program || !read_loader(program, loader)) {
		log_info(
			"cannot count calls in \"%s\": %s", command,
			program ? "it is no binary; name the program itself, or start it and use --pid"
				: "there is no such program");
		return NULL;
	}

	json_t *files = json_pack("[o]", message_text(program));

	if (loader[0])
		add_libraries(files, loader, program);
	return files;
}
