/*
 * build_table table|binary FILE: builds a file's unwind table, alone or with all else that the
 * daemon reads of it, and moves it to an arena. Prints its size, and the time and memory that took.
 */
#include <fcntl.h>
#include <string.h>

#include "daemon/runtimes/table.h"
#include "daemon/elf/unwind/compile.h"
#include "lib/base/io.h"

static u64 status_bytes(const char *field)
{
	char text[4096];

	read_short_file("/proc/self/status", text, sizeof(text));

	const char *line = strstr(text, field);

	return line ? strtoull(line + strlen(field), NULL, 10) * KIB : 0;
}

static struct binary *read_table_alone(const struct elf_file *file)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));

	table_builder_init(&binary->unwind);
	symbol_table_init(&binary->symbols, file->code.items[0].address);
	unwind_compile(file, NULL, NULL, &binary->symbols, &binary->unwind);
	return binary;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_USAGE;

	u64 resident = status_bytes("RssAnon:"), start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	AUTO_CLOSE int fd = open(argv[2], O_RDONLY | O_CLOEXEC);
	CLEANUP(elf_file_freep) struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd);

	if (!file || !file->code.count)
		return EXIT_FAILURE;

	CLEANUP(binary_freep)
	struct binary *binary = strcmp(argv[1], "table") == 0
					? read_table_alone(file)
					: binary_read(file, NULL, &runtime_hooks);
	size_t cells = table_builder_cells(&binary->unwind);
	AUTO_FREE union unwind_cell *arena = xcalloc(cells, sizeof(*arena));

	table_builder_write(&binary->unwind, arena, 0);
	printf("{\"rows\": %zu, \"bytes\": %zu, \"symbol_bytes\": %zu, \"cpu_ns\": %llu, \"peak_bytes\": %llu}\n",
	       binary->unwind.rows.count, cells * sizeof(*arena),
	       binary->symbols.symbols.count * sizeof(struct symbol) + binary->symbols.names.size,
	       clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns,
	       status_bytes("VmHWM:") - status_bytes("RssFile:") - resident);
	return EXIT_SUCCESS;
}
