#include <string.h>

#include "daemon/elf/arch/arch.h"
#include "lib/elf/loaded.h"
#include "daemon/runtimes/php/layouts.h"

/* A build's id has its API's number. That of a threaded or a debug build ends otherwise. */
#define BUILD_ID_FORMAT "API%u,NTS"
#define BUILD_ID_START "API20"
#define BUILD_ID_SIZE sizeof("API20220829,NTS")

#define SEARCH_STEP (256 * KIB)
#define MAX_SEARCHED (256 * MIB)

/* Only the hybrid VM has its handlers within execute_ex(), and lets compiled code run there. */
#define SMALLEST_HYBRID_EVALUATOR (16 * KIB)
#define MAX_PROLOGUE 512

/*
 * Neither Debian nor conda-forge has 8.3 to generate this from. BPF checks the type of all that
 * these offsets lead to. It cannot check the time of a request, which is therefore left out.
 */
static const struct php_version version_8_3 = {
	.api = 20230831,
	.layout = { .globals_frame = 488,
		    .globals_bailout = 416,
		    .function_op_count = 76,
		    .function_ops = 80,
		    .function_file = 144,
		    .function_first_line = 152,
		    .generator_frame = 56,
		    .generator_parent = 152,
		    .generator_placeholder = 184 },
};

static const struct php_version *version_of_build(const u8 *id)
{
	for (size_t i = 0; i <= ARRAY_SIZE(php_versions); i++) {
		const struct php_version *version =
			i < ARRAY_SIZE(php_versions) ? &php_versions[i] : &version_8_3;
		AUTO_FREE char *wanted = xasprintf(BUILD_ID_FORMAT, version->api);

		if (memcmp(id, wanted, BUILD_ID_SIZE) == 0)
			return version;
	}
	return NULL;
}

static const struct php_version *search_build_id(const struct elf_file *file, u64 offset, u64 size)
{
	const struct php_version *version = NULL;
	AUTO_BUFFER struct buffer part = {};

	for (u64 done = 0; !version && done < MIN(size, MAX_SEARCHED); done += SEARCH_STEP) {
		if (!elf_file_read(file, offset + done,
				   MIN(SEARCH_STEP + BUILD_ID_SIZE, size - done), &part))
			break;

		const u8 *end = part.data + part.size;

		for (const u8 *at = part.data;
		     !version &&
		     (at = memmem(at, end - at, BUILD_ID_START, strlen(BUILD_ID_START)));
		     at++)
			version = at + BUILD_ID_SIZE <= end ? version_of_build(at) : NULL;
	}
	return version;
}

static const struct php_version *find_version(const struct elf_file *file)
{
	const struct elf_section *constants = elf_file_section(file, ".rodata");

	return constants ? search_build_id(file, constants->header.sh_offset,
					   constants->header.sh_size)
			 : search_build_id(file, 0, file->size);
}

/* Follows execute_ex() to where it first jumps to a handler; returns that address, or 0. */
static u64 measure_evaluator(const struct elf_file *file, const GElf_Sym *evaluator,
			     struct php_layout *layout)
{
	struct frame_shape frame = frame_at_entry();
	struct instruction instruction = {};
	AUTO_BUFFER struct buffer code = {};
	size_t at = 0;

	if (evaluator->st_size < SMALLEST_HYBRID_EVALUATOR ||
	    !elf_file_read(file, loaded_range(file, evaluator->st_value).offset, MAX_PROLOGUE,
			   &code))
		return 0;
	do {
		at += instruction.length;
		if (at >= code.size ||
		    !arch_run_instruction(code.data + at, code.size - at, &frame, &instruction) ||
		    instruction.flow == FLOW_JUMP || instruction.flow == FLOW_RETURN)
			return 0;
	} while (instruction.flow != FLOW_INDIRECT_JUMP);
	if (frame.height <= FRAME_EMPTY || frame.height > UINT16_MAX)
		return 0;
	if (frame_is_anchored(&frame))
		layout->evaluator_record = frame.height - frame.anchor_height;
	else if (!ARCH_RECORD_ENDS_FRAME)
		return 0;
	layout->evaluator_size = frame.height;
	return evaluator->st_value + at;
}

/* Sets `addresses` to those in the file; false if it lacks a variable. */
static bool find_variables(const struct elf_file *file, struct php_layout *layout, u64 *addresses)
{
	GElf_Sym executor, sapi, frameless = {};

	if (!elf_symbol_find(file, "executor_globals", &executor) ||
	    executor.st_size <= layout->globals_frame ||
	    (layout->first_frameless_opcode &&
	     !elf_symbol_find(file, "zend_flf_functions", &frameless)) ||
	    !elf_symbol_find(file, "sapi_globals", &sapi) || sapi.st_size < layout->request_time)
		return false;

	u64 slot = loaded_find_got_slot(file, executor.st_value);

	layout->has_globals_in_got = slot != 0;
	addresses[PHP_GLOBALS] = slot ?: executor.st_value;
	addresses[PHP_REQUEST_TIME] = sapi.st_value + sapi.st_size - layout->request_time;
	addresses[PHP_FRAMELESS_FUNCTIONS] = frameless.st_value;
	return true;
}

void php_identify(const struct elf_file *file, struct binary *binary)
{
	GElf_Sym evaluator, caller;

	if (!elf_symbol_find(file, PHP_EVALUATOR_NAME, &evaluator) ||
	    !elf_symbol_find(file, PHP_CALLER_NAME, &caller))
		return;

	const struct php_version *version =
		elf_file_is_for(file, ARCH_ELF_MACHINE) ? find_version(file) : NULL;
	struct php_layout layout = version ? version->layout : (struct php_layout){};
	struct runtime_file runtime = { .id = RUNTIME_PHP };

	if (!version || !find_variables(file, &layout, runtime.addresses)) {
		binary->flags |= MODULE_UNKNOWN_RUNTIME;
		return;
	}
	runtime.addresses[PHP_EVALUATOR] = measure_evaluator(file, &evaluator, &layout);
	for (int i = 0; i < RUNTIME_ADDRESSES; i++)
		runtime.addresses[i] -= elf_file_base(file);
	memcpy(runtime.offsets, &layout, sizeof(layout));
	binary->flags |= MODULE_INTERPRETER;
	binary->runtime = runtime;
}

void php_identify_opcache(const struct elf_file *file, struct binary *binary)
{
	GElf_Sym entry;

	if (elf_symbol_find(file, "zend_extension_entry", &entry))
		binary->flags |= MODULE_INTERPRETER;
}
