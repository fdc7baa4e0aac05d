/*
 * The verifier skips a branch that a constant rules out, but spends half of its time on passes that
 * take all the code. libbpf leaves out a function only if nothing calls it. So the calls are
 * pointed at one that returns 0.
 */
#include "daemon/monitor/unneeded.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

#define STAND_IN "do_nothing"

/* Global functions. With these needs or fewer, each is not reached or would return 0. */
static const struct {
	const char *name;
	enum needs needs;
} unneeded[] = {
	{ "weigh_clock_sample", NEEDS_CPU },
	{ "send_last_reading", NEEDS_CPU },
	{ "announce_own_title", NEEDS_CPU },
	{ "within_cgroup", NEEDS_CPU },
	{ "within_unit", NEEDS_CPU },
	{ "process_name_matches", NEEDS_CPU },
	{ "announce_interpreters", NEEDS_NATIVE },
	{ "is_listing_due", NEEDS_NATIVE },
	{ "remember_program", NEEDS_NATIVE },
	{ "recall_generator", NEEDS_NATIVE },
	{ "walk_met_runtimes", NEEDS_NATIVE },
	{ "hotspot_begin", NEEDS_NATIVE },
	{ "unwind_go_cfa", NEEDS_NATIVE },
	{ "notice_jvm", NEEDS_NATIVE },
	{ "walk_own_java", NEEDS_NATIVE },
	{ "php_step_generated", NEEDS_NATIVE },
	{ "ruby_step_generated", NEEDS_NATIVE },
	{ "v8_step_generated", NEEDS_NATIVE },
};

static const Elf64_Shdr *sections_of(const u8 *image)
{
	return (const Elf64_Shdr *)(image + ((const Elf64_Ehdr *)image)->e_shoff);
}

/* Its number in the symbol table, or 0. */
static u64 find_function(const u8 *image, const Elf64_Shdr *table, const char *name)
{
	const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
	const char *names = (const char *)image + sections_of(image)[table->sh_link].sh_offset;

	for (u64 i = 0; i < table->sh_size / sizeof(*symbols); i++)
		if (symbols[i].st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC) &&
		    strcmp(names + symbols[i].st_name, name) == 0)
			return i;
	return 0;
}

static void redirect_calls(u8 *image, u64 from, u64 to)
{
	for (int i = 0; i < ((const Elf64_Ehdr *)image)->e_shnum; i++) {
		const Elf64_Shdr *section = &sections_of(image)[i];
		Elf64_Rel *entries = (Elf64_Rel *)(image + section->sh_offset);
		u64 count = section->sh_type == SHT_REL ? section->sh_size / sizeof(*entries) : 0;

		for (Elf64_Rel *entry = entries; entry < entries + count; entry++)
			if (ELF64_R_SYM(entry->r_info) == from)
				entry->r_info = ELF64_R_INFO(to, ELF64_R_TYPE(entry->r_info));
	}
}

int leave_out_unneeded(u8 *image, enum needs needs)
{
	const Elf64_Shdr *table = sections_of(image);

	while (table->sh_type != SHT_SYMTAB)
		table++;

	u64 stand_in = find_function(image, table, STAND_IN);

	for (size_t i = 0; i < ARRAY_SIZE(unneeded); i++) {
		u64 function = find_function(image, table, unneeded[i].name);

		if (!function || !stand_in)
			return -ENOENT;
		if (needs >= unneeded[i].needs)
			redirect_calls(image, function, stand_in);
	}
	return 0;
}
