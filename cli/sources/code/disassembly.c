#include "cli/sources/code/disassembly.h"

#include <errno.h>
#include <gelf.h>
#include <string.h>

#include "cli/sources/program.h"
#include "lib/base/io.h"

#define MAX_FUNCTION_SIZE (4 * MIB)

void instruction_list_release(instruction_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].text);
	free(list->items);
}

struct debug_elf *binary_open(const struct profile *profile, const struct profile_module *module,
			      struct error *error)
{
	const char *path = profile_string(profile, module->path);
	const char *wanted = profile_string(profile, module->build_id ?: module->go_build_id);
	struct error cause;

	if (!*wanted) {
		error_format(error, "%s has no build id to check a file against; %s", path,
			     way_to_build_id(profile));
		return NULL;
	}

	int fd = open_regular(path);
	CLEANUP(debug_elf_freep)
	struct debug_elf *file = fd < 0 ? NULL : debug_elf_open(fd, &cause);

	if (!file) {
		error_format(error, "cannot read %s: %s; restore it", path,
			     fd < 0 ? open_regular_error(fd) : cause.text);
		return NULL;
	}

	AUTO_FREE char *id = module->build_id ? debug_elf_id(file) : debug_elf_go_id(file);

	if (strcmp(id, wanted) == 0)
		return TAKE_PTR(file);
	error_format(error, "%s is not of the recorded build %s; restore that build", path, wanted);
	return NULL;
}

static bool find_symbol(Elf *elf, u64 address, struct code_range *range)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
			    address - symbol.st_value >= symbol.st_size)
				continue;
			*range = (struct code_range){ symbol.st_value,
						      symbol.st_value + symbol.st_size };
			return true;
		}
	}
	return false;
}

static bool find_unwind_rule(Elf *elf, u64 address, struct code_range *range)
{
	Dwarf_CFI *rules = dwarf_getcfi_elf(elf);
	AUTO_FREE Dwarf_Frame *rule = NULL;
	Dwarf_Addr start = 0, end = 0;

	if (dwarf_cfi_addrframe(rules, address, &rule) == 0)
		dwarf_frame_info(rule, &start, &end, NULL);
	dwarf_cfi_end(rules);
	*range = (struct code_range){ start, end };
	return start <= address && address < end;
}

bool binary_find_function(const struct debug_elf *binary, const struct debug_file *debug,
			  u64 address, struct code_range *range)
{
	return find_symbol(binary->elf, address, range) ||
	       (debug && find_symbol(debug->own->elf, address, range)) ||
	       find_unwind_rule(binary->elf, address, range);
}

/* An instruction is "  1a40:<tab>mov ...". All else is a heading, or a complaint. */
static bool add_instruction(instruction_list *list, const char *line, struct code_range range)
{
	char *rest;
	u64 address = strtoull(line, &rest, 16);

	if (rest == line || *rest != ':' || address < range.start || address >= range.end ||
	    (list->count && address <= list->items[list->count - 1].address))
		return false;
	rest += 1 + strspn(rest + 1, " \t");
	VECTOR_PUSH(list, (struct instruction){ address, xstrdup(rest) });
	return true;
}

int disassemble(const char *objdump, const struct debug_elf *binary, struct code_range range,
		instruction_list *list, struct error *error)
{
	AUTO_FREE char *start = xasprintf("--start-address=0x%llx", range.start);
	AUTO_FREE char *stop = xasprintf("--stop-address=0x%llx", range.end);
	/* It reads the very file that was checked, and has no DEBUGINFOD_URLS to wait for. */
	char *const arguments[] = { (char *)objdump, "-d", "-z",	 "-C", "--no-show-raw-insn",
				    start,	     stop, "/dev/stdin", NULL };
	char *const environment[] = { "LC_ALL=C", NULL };
	AUTO_FREE char *line = NULL, *complaint = NULL;
	size_t known = list->count, capacity = 0;
	struct program program;

	if (range.end - range.start > MAX_FUNCTION_SIZE)
		return error_set(error, -EFBIG, "the function has more than %llu MiB of code",
				 MAX_FUNCTION_SIZE / MIB);

	int r = program_start(&program, arguments, environment, binary->fd, true);

	if (r < 0)
		return error_set(
			error, r,
			"cannot run %s: %s; install binutils, or name another with --objdump",
			objdump, strerror(-r));
	while (getline(&line, &capacity, program.output) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!add_instruction(list, line, range) && *line) {
			free(complaint);
			complaint = xstrdup(line);
		}
	}
	if (program_finish(&program) && list->count > known)
		return 0;
	return error_set(
		error, -ENOEXEC,
		"%s failed (%s); for a binary of another architecture, name one with --objdump",
		objdump, complaint ?: "without a word");
}
