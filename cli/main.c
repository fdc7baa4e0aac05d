#include <errno.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "lib/base/log.h"
#include "lib/base/standard_streams.h"

#define LIST_COMMAND(name) &command_##name,
static const struct command *const commands[] = { COMMANDS(LIST_COMMAND) NULL };

static void print_help(FILE *out)
{
	fputs("Usage: thprofctl [--socket PATH] COMMAND [OPTION]...\n"
	      "Show what each thread is doing, and why.\n\nCommands:\n",
	      out);
	for (size_t i = 0; commands[i]; i++)
		fprintf(out, "  %-10s %s\n", commands[i]->line->name, commands[i]->line->summary);
	fputs("\n\"thprofctl COMMAND --help\" lists a command's options; --version prints the version.\n"
	      "\nExamples:\n"
	      "  thprofctl record --pid 1234 --per-thread\n"
	      "  thprofctl export --folded > out.folded\n"
	      "  thprofctl record -- make -j8\n",
	      out);
}

/* A result that did not reach stdout is a failure, whichever command wrote it. */
static int finish(int status)
{
	errno = 0;
	if ((fflush(stdout) == 0 && !ferror(stdout)) || status != EXIT_SUCCESS)
		return status;
	return log_error(EXIT_FAILURE, "cannot write to standard output: %s",
			 strerror(errno ?: EIO));
}

int main(int argc, char **argv)
{
	if (standard_streams_reserve() < 0)
		return EXIT_FAILURE;
	if (argc > 2 && strcmp(argv[1], "--socket") == 0) {
		setenv("THPROF_SOCKET", argv[2], 1);
		argc -= 2, argv += 2;
	} else if (argc > 1 && strncmp(argv[1], "--socket=", 9) == 0) {
		setenv("THPROF_SOCKET", argv[1] + 9, 1);
		argc--, argv++;
	}
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_help(stdout);
		return finish(EXIT_SUCCESS);
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("thprofctl " THPROF_VERSION);
		return finish(EXIT_SUCCESS);
	}
	for (size_t i = 0; commands[i]; i++) {
		if (strcmp(argv[1], commands[i]->line->name) == 0)
			return finish(commands[i]->run(argc - 1, argv + 1));
		if (argc == 3 && strcmp(argv[1], "--completions") == 0 &&
		    strcmp(argv[2], commands[i]->line->name) == 0) {
			options_print_completions(commands[i]->line);
			return finish(EXIT_SUCCESS);
		}
	}
	return log_error(EXIT_USAGE, "unknown command \"%s\"; \"thprofctl --help\" lists them",
			 argv[1]);
}
