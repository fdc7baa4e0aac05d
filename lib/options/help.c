/* A table of options as text: for people, and for the shells' completion. */
#include <errno.h>
#include <string.h>

#include "lib/options/options.h"

#define HELP_COLUMN 24
#define LINE_WIDTH 80

static void print_wrapped(int column, const char *text)
{
	if (column > HELP_COLUMN - 2) {
		putchar('\n');
		column = 0;
	}
	while (*text) {
		int length = (int)strcspn(text, " ");

		if (column > HELP_COLUMN && column + 1 + length > LINE_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, text);
		text += length + strspn(text + length, " ");
	}
	putchar('\n');
}

static void print_option(const struct option_spec *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("%6s", "");

	column += printf("--%s%s%s", option->name, option->value ? " " : "", option->value ?: "");
	print_wrapped(column, option->help);
}

void options_print_help(const struct command_line *line)
{
	printf("Usage: %s%s%s %s\n%s", program_invocation_short_name, line->name ? " " : "",
	       line->name ?: "", line->synopsis, line->about);
	for (const struct option_section *section = line->sections; section->options; section++) {
		if (!section->title)
			continue;
		if (section->title[0])
			printf("\n%s:\n", section->title);
		for (const struct option_spec *option = section->options; option->name; option++)
			if (!(option->flags & OPTION_FILE_ONLY))
				print_option(option);
	}
	if (line->version)
		print_option(&(struct option_spec){ "version", NULL, "print the version",
						    .letter = 'V' });
	if (line->notes)
		printf("\n%s", line->notes);
	printf("\nExamples:\n%s", line->examples);
}

static void print_completion(const struct option_spec *option)
{
	static const char *const completions[] = {
		[COMPLETE_NOTHING] = "",
		[COMPLETE_FILE] = "file",
		[COMPLETE_DIRECTORY] = "directory",
		[COMPLETE_COMMAND] = "command",
		[COMPLETE_TIME] = "time",
		[COMPLETE_UNIT] = "unit",
		[COMPLETE_PROCESS_NAME] = "process",
		[COMPLETE_PID] = "pid",
		[COMPLETE_TID] = "tid",
		[COMPLETE_RECORDED_PID] = "recorded-pid",
		[COMPLETE_RECORDED_TID] = "recorded-tid",
	};

	printf("%s;%.1s;%s;%s;", option->name, &option->letter, option->value ?: "",
	       completions[option->complete]);
	for (size_t i = 0; option->choices && option->choices[i]; i++)
		printf("%s%s", i ? " " : "", option->choices[i]);
	printf(";%s;%s;%s\n", option->flags & OPTION_REPEATS ? "*" : "", option->one_of ?: "",
	       option->help);
}

void options_print_completions(const struct command_line *line)
{
	for (const struct option_section *section = line->sections; section->options; section++)
		for (const struct option_spec *option = section->options; option->name; option++)
			if (section->title && !(option->flags & OPTION_FILE_ONLY))
				print_completion(option);
	print_completion(&(struct option_spec){ "help", NULL, "list the options", .letter = 'h' });
	if (line->operands == OPERANDS_FILES)
		print_completion(
			&(struct option_spec){ "", "FILE", "", .complete = COMPLETE_FILE });
	if (line->operands == OPERANDS_COMMAND)
		print_completion(
			&(struct option_spec){ "", "COMMAND", "", .complete = COMPLETE_COMMAND });
}
