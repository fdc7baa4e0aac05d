#include "daemon/pipeline/symbols/kernel_names.h"

#include <string.h>

#include "lib/base/text.h"

/* A program's name is this, 16 digits of its hash, and then its own name if it has one. */
#define BPF_PREFIX "bpf_prog_"
#define BPF_HASH_DIGITS 16

static bool is_bpf_program(const char *name)
{
	return (text_starts_with(name, BPF_PREFIX) &&
		strspn(name + strlen(BPF_PREFIX), "0123456789abcdef") == BPF_HASH_DIGITS) ||
	       (text_starts_with(name, "bpf_trampoline_") && strpbrk(name, "0123456789"));
}

/* The kernel writes "function", "function [module]", or the address if it has no symbol. */
struct kernel_name kernel_name_of(const struct kallsyms_handles *kallsyms, u64 address)
{
	char *text = kallsyms->query->name;

	kallsyms->query->address = address;
	if (run_bpf_program(kallsyms->program) <= 0 || text_starts_with(text, "0x"))
		return (struct kernel_name){ .module = "[kernel]" };
	text[KERNEL_NAME_SIZE - 1] = '\0';

	char *space = strchr(text, ' ');

	if (space) {
		*space = '\0';
		return (struct kernel_name){ text, space + 1, false };
	}
	if (is_bpf_program(text))
		return (struct kernel_name){ text, "[bpf]", false };
	return (struct kernel_name){ text, "[kernel]", true };
}
