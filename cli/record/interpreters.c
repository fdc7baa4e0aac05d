#include "cli/record/interpreters.h"

#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <string.h>
#include <sys/mman.h>

#include "bpf/shared/interpreter_names.h"
#include "cli/record/libraries.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define MAX_WORDS 64
#define SHEBANG_SIZE 256
#define MAX_DYNAMIC_SIZE (64 * KIB)

static bool may_be_interpreter(const char *path)
{
	const char *name = text_basename(path);
	u64 words[NAME_HINT_SIZE / sizeof(u64)] = {};

	memcpy(words, name, strnlen(name, sizeof(words)));
	return is_named_like_interpreter(words);
}

/* Returns its descriptor, or -1. */
static int map_code(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		closep(&fd);
	return fd;
}

/* The dynamic loader would know better, but the program chooses that, and it may never be run. */
static void map_library(const char *program, const char *search_path, const char *name)
{
	AUTO_FREE char *first = allocated(strndup(search_path, strcspn(search_path, ":")));
	AUTO_FREE char *pattern = xasprintf("{%s,{%.*s..,/usr}/lib{,64,/*-linux-*}}/%s", first,
					    (int)(text_basename(program) - program), program, name);
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
		int fd = map_code(found.gl_pathv[0]);

		closep(&fd);
	}
	globfree(&found);
}

static void map_libraries(const char *program, Elf *elf)
{
	const char *search_path = "", *library = NULL;
	GElf_Shdr header;
	GElf_Dyn entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC ||
		    header.sh_size > MAX_DYNAMIC_SIZE)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			const char *text = elf_strptr(elf, header.sh_link, entry.d_un.d_val) ?: "";

			if (entry.d_tag == DT_NEEDED && may_be_interpreter(text))
				library = text;
			if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
				search_path = text;
		}
	}
	if (library)
		map_library(program, search_path, library);
}

static void map_program(const char *program)
{
	AUTO_CLOSE int fd = program ? map_code(program) : -1;
	GElf_Ehdr header;

	/* With 0 there, a file can claim billions of sections, for which libelf makes room. */
	if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header) || !header.e_shnum)
		return;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	map_libraries(program, elf);
	elf_end(elf);
}

/* Any word may be the program, as in "timeout 5 python3 app.py" or after "sh -c". */
static void map_words(char *line, size_t *left)
{
	for (char *word; *left && (word = strsep(&line, " \t;&|(")); --*left) {
		AUTO_FREE char *program = may_be_interpreter(word) ? find_on_path(word) : NULL;

		map_program(program);
	}
}

void map_interpreters(char *const *command)
{
	AUTO_FREE char *program = find_on_path(command[0]);
	AUTO_CLOSE int fd = program ? open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	char start[SHEBANG_SIZE] = "";
	size_t left = MAX_WORDS;

	map_program(program); /* it may embed one */
	if (fd >= 0 && pread(fd, start, sizeof(start) - 1, 0) > 0 &&
	    text_starts_with(start, "#!")) {
		*strchrnul(start, '\n') = '\0';
		map_words(start + strlen("#!"), &left);
	}
	for (; *command; command++) {
		AUTO_FREE char *line = xstrdup(*command);

		map_words(line, &left);
	}
}
