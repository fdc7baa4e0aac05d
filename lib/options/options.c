#include "lib/options/options.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "lib/base/settings_file.h"

/* getopt_long() returns this, plus the index of the row, for a long option. */
#define FIRST_ROW 256

struct row {
	const struct option_spec *option;
	void *field;
	bool given;
};

/* The rows of all sections, and what getopt_long() needs of them. */
struct parser {
	const struct command_line *line;
	VECTOR(struct row) rows;
	VECTOR(struct option) long_options;
	VECTOR(char) letters;
};

int usage_error(const char *command, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return log_error(EXIT_USAGE, "%s; see \"%s%s%s --help\"", text,
			 program_invocation_short_name, command ? " " : "", command ?: "");
}

/* Such as "self, total or calls"; to be freed. */
static char *list_choices(const char *const *choices)
{
	char *list = xstrdup(choices[0]);

	for (size_t i = 1; choices[i]; i++) {
		AUTO_FREE char *start = list;

		list = xasprintf("%s%s%s", start, choices[i + 1] ? ", " : " or ", choices[i]);
	}
	return list;
}

/* `name` is the option as it was written. */
static int apply(const struct option_spec *option, void *field, const char *name, const char *value,
		 struct error *error)
{
	struct error cause = {};

	if ((option->flags & OPTION_NOT_EMPTY) && value && !value[0])
		return error_set(error, -EINVAL, "%s is empty", name);
	if (option->parse(option, field, value, &cause) == 0)
		return 0;
	if (cause.text[0])
		return error_set(error, -EINVAL, "%s %s", name, cause.text);

	AUTO_FREE char *choices = option->choices ? list_choices(option->choices) : NULL;

	return error_set(error, -EINVAL, "%s takes %s, not \"%.200s\"", name,
			 option->takes ?: choices ?: option->value, value);
}

int options_set(const struct command_line *line, void *request, const char *name, const char *value,
		struct error *error)
{
	for (const struct option_section *section = line->sections; section->options; section++)
		for (const struct option_spec *option = section->options; option->name; option++)
			if ((option->flags & OPTION_SETTING) && strcmp(option->name, name) == 0)
				return apply(option,
					     (char *)request + section->offset + option->offset,
					     name, value, error);
	return error_set(error, -EINVAL, "there is no setting \"%.40s\"", name);
}

struct settings {
	const struct command_line *line;
	void *request;
};

static int set_from_file(void *context, const char *name, const char *value, struct error *error)
{
	const struct settings *settings = context;

	return options_set(settings->line, settings->request, name, value, error);
}

int options_read_settings(const struct command_line *line, void *request, const char *path,
			  bool may_be_missing, const char *manual)
{
	struct settings settings = { line, request };
	struct settings_reader reader = { set_from_file, &settings, manual };

	return settings_file_read(&reader, path, may_be_missing);
}

static void add_option(struct parser *parser, const char *name, char letter, bool has_value, int id)
{
	VECTOR_PUSH(&parser->long_options, (struct option){ xstrdup(name), has_value, NULL, id });
	if (letter)
		VECTOR_PUSH(&parser->letters, letter);
	if (letter && has_value)
		VECTOR_PUSH(&parser->letters, ':');
}

/* Whether `name`, and no other of the released options, begins with its first `length` bytes. */
static bool was_abbreviation(const char *released, const char *name, size_t length)
{
	bool is_released = false;

	for (const char *word = released; *word; word += strspn(word, " ")) {
		size_t word_length = strcspn(word, " ");

		if (word_length == strlen(name) && strncmp(word, name, word_length) == 0)
			is_released = true;
		else if (strncmp(word, name, length) == 0)
			return false;
		word += word_length;
	}
	return is_released;
}

/* getopt_long() takes the first exact match, so a later option of just that name still wins. */
static void add_released_abbreviations(struct parser *parser)
{
	for (size_t i = 0, count = parser->long_options.count; i < count; i++) {
		struct option option = parser->long_options.items[i];
		AUTO_FREE char *prefix = xstrdup(option.name);

		for (size_t length = strlen(prefix) - 1;
		     length && was_abbreviation(parser->line->released, option.name, length);
		     length--) {
			prefix[length] = '\0';
			add_option(parser, prefix, 0, option.has_arg, option.val);
		}
	}
}

static void parser_init(struct parser *parser, const struct command_line *line, void *request)
{
	*parser = (struct parser){ .line = line };
	if (line->operands == OPERANDS_COMMAND)
		VECTOR_PUSH(&parser->letters, '+');
	VECTOR_PUSH(&parser->letters, ':');
	for (const struct option_section *section = line->sections; section->options; section++) {
		for (const struct option_spec *option = section->options; option->name; option++) {
			void *field = (char *)request + section->offset + option->offset;

			if (option->flags & OPTION_FILE_ONLY)
				continue;
			add_option(parser, option->name, option->letter, option->value,
				   FIRST_ROW + (int)parser->rows.count);
			VECTOR_PUSH(&parser->rows, (struct row){ option, field, false });
		}
	}
	add_option(parser, "help", 'h', false, 'h');
	if (line->version)
		add_option(parser, "version", 'V', false, 'V');
	if (line->released)
		add_released_abbreviations(parser);
	VECTOR_PUSH(&parser->long_options, (struct option){});
	VECTOR_PUSH(&parser->letters, '\0');
}

static void parser_release(struct parser *parser)
{
	for (size_t i = 0; i < parser->long_options.count; i++)
		free((char *)parser->long_options.items[i].name);
	free(parser->long_options.items);
	free(parser->rows.items);
	free(parser->letters.items);
}

static int check_exclusion(const struct parser *parser, const struct option_spec *option)
{
	for (size_t i = 0; option->one_of && i < parser->rows.count; i++) {
		const struct option_spec *other = parser->rows.items[i].option;

		if (parser->rows.items[i].given && other != option && other->one_of &&
		    strcmp(other->one_of, option->one_of) == 0)
			return usage_error(parser->line->name,
					   "choose one of --%s and --%s, as there is only one %s",
					   other->name, option->name, option->one_of);
	}
	return OPTIONS_OK;
}

static int take_option(struct parser *parser, int id)
{
	struct row *row = parser->rows.items;
	struct error error;

	if (id >= FIRST_ROW)
		row += id - FIRST_ROW;
	else
		while (row->option->letter != id)
			row++;

	const struct option_spec *option = row->option;
	AUTO_FREE char *name =
		id >= FIRST_ROW ? xasprintf("--%s", option->name) : xasprintf("-%c", id);

	if (row->given && (option->flags & OPTION_ONCE))
		return usage_error(parser->line->name, "%s is given twice", name);
	if (check_exclusion(parser, option) != OPTIONS_OK)
		return EXIT_USAGE;
	row->given = true;
	if (apply(option, row->field, name, option->value ? optarg : NULL, &error) < 0)
		return usage_error(parser->line->name, "%s", error.text);
	return OPTIONS_OK;
}

static int take_word(struct parser *parser, int id, const char *word)
{
	const struct command_line *line = parser->line;

	switch (id) {
	case 'h':
		options_print_help(line);
		return EXIT_SUCCESS;
	case 'V':
		puts(line->version);
		return EXIT_SUCCESS;
	case ':':
		return usage_error(line->name, "%s needs a value", word);
	case '?':
		if (optopt && optopt < FIRST_ROW && strncmp(word, "--", 2) != 0)
			return usage_error(line->name, "unknown option -%c", optopt);
		return usage_error(line->name, "unknown or ambiguous option %s", word);
	default:
		return take_option(parser, id);
	}
}

int options_parse(const struct command_line *line, void *request, int argc, char **argv)
{
	CLEANUP(parser_release) struct parser parser;
	int id, status = OPTIONS_OK;

	parser_init(&parser, line, request);
	optind = 0;
	while (status == OPTIONS_OK && (id = getopt_long(argc, argv, parser.letters.items,
							 parser.long_options.items, NULL)) != -1)
		status = take_word(&parser, id, argv[optind - 1]);
	if (status == OPTIONS_OK && optind < argc && line->operands == OPERANDS_NONE)
		return usage_error(line->name, "unexpected \"%s\"%s%s", argv[optind],
				   line->operand_hint ? ": " : "", line->operand_hint ?: "");
	return status;
}
