/*
 * A command line as a table. One row for each option gives its parsing, its line in --help, its
 * line in a settings file, and what the shells complete.
 */
#pragma once

#include <getopt.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"

struct option_spec;

typedef VECTOR(const char *) text_list;

/*
 * Stores `value`, which is NULL for an option that takes none, in `field`. It returns 0 or a
 * negative errno. The message is then "NAME takes ..., not VALUE", from the row's `takes` or
 * `choices`, unless the parser sets `error` to the words that are to follow NAME.
 */
typedef int option_parser(const struct option_spec *option, void *field, const char *value,
			  struct error *error);

enum option_flag {
	OPTION_SETTING = 1 << 0,   /* a settings file may have it */
	OPTION_FILE_ONLY = 1 << 1, /* and the command line may not */
	OPTION_REPEATS = 1 << 2,   /* its values add up; otherwise the last one counts */
	OPTION_ONCE = 1 << 3,	   /* a second one is refused */
	OPTION_NOT_EMPTY = 1 << 4,
	OPTION_ANY_CASE = 1 << 5, /* of its choices */
};

/* What a shell offers for a value that has no `choices`. */
enum completion {
	COMPLETE_NOTHING,
	COMPLETE_FILE,
	COMPLETE_DIRECTORY,
	COMPLETE_COMMAND,
	COMPLETE_TIME,
	COMPLETE_UNIT,
	COMPLETE_PROCESS_NAME,
	COMPLETE_PID,
	COMPLETE_TID,
	COMPLETE_RECORDED_PID,
	COMPLETE_RECORDED_TID,
};

/* A row begins with its first three members and INTO(). An empty row ends a table. */
struct option_spec {
	const char *name;
	const char *value; /* its placeholder in --help; NULL if it takes none */
	const char *help;  /* which is wrapped to fit */
	option_parser *parse;
	size_t offset, size;

	char letter;
	unsigned int flags;
	const char *takes;	    /* what a right value is, in words */
	const char *const *choices; /* up to a NULL */
	u64 min, max;		    /* of a number; no `max` is no limit */
	int constant;		    /* see option_constant() and option_choice() */
	enum completion complete;
	const char *one_of; /* options with the same word, such as "format", exclude each other */
};

/* The member of a struct that an option fills in, and its parser. */
#define INTO(type, member, parser)                                                                 \
	.parse = (parser), .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)

/* For a parser whose `field` is the whole struct. */
#define PARSED_BY(parser) .parse = (parser)

#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

/* A table, which several commands may share. */
struct option_section {
	const char *title; /* "" goes on with the section before; NULL is left out of --help */
	const struct option_spec *options;
	size_t offset; /* of the table's struct in the command's */
};

#define SECTIONS(...) .sections = ((const struct option_section[]){ __VA_ARGS__, {} })

enum operands {
	OPERANDS_NONE,
	OPERANDS_WORDS,
	OPERANDS_FILES,
	OPERANDS_COMMAND, /* the options end at its first word */
};

struct command_line {
	const char *name;     /* of a subcommand; NULL for a program that has none */
	const char *summary;  /* for the list of commands */
	const char *synopsis; /* what follows the name in "Usage:" */
	const char *about, *notes, *examples; /* before and after the options; whole lines */
	const struct option_section *sections;
	enum operands operands;
	const char *operand_hint; /* for a word that OPERANDS_NONE refuses */
	const char *version;	  /* what --version prints, if it has that */
	/*
	 * The options of the first release, with blanks between. An abbreviation that was unique
	 * among them keeps its meaning whatever is added, so this list never changes.
	 */
	const char *released;
};

/* What options_parse() and the checks after it return if the command is to run. */
#define OPTIONS_OK (-1)

/*
 * Fills in `request`, and leaves the operands from argv[optind] on. Returns OPTIONS_OK, or the
 * exit status after it has printed the help or logged what is wrong.
 */
int options_parse(const struct command_line *line, void *request, int argc, char **argv);

/* Applies one OPTION_SETTING; 0, or -EINVAL and a message that begins with the name. */
int options_set(const struct command_line *line, void *request, const char *name, const char *value,
		struct error *error);

/* Applies a settings file, whose `manual` messages point to; 0, or a logged negative errno. */
int options_read_settings(const struct command_line *line, void *request, const char *path,
			  bool may_be_missing, const char *manual);

/* Logs a message that ends in the way to the help of `command`, or NULL; returns EXIT_USAGE. */
int usage_error(const char *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints --help. */
void options_print_help(const struct command_line *line);

/* Prints the table for the scripts in completions/, which describe its fields. */
void options_print_completions(const struct command_line *line);

/* Parsers. Those of whole numbers store them in a bool, an enum or an integer of any size. */
option_parser option_flag;	 /* true */
option_parser option_constant;	 /* the row's `constant` */
option_parser option_number;	 /* from `min` to `max` */
option_parser option_duration;	 /* likewise, in ns */
option_parser option_size;	 /* likewise, in bytes */
option_parser option_choice;	 /* the index in `choices`, plus `constant` */
option_parser option_choice_set; /* u32: a bit for each of the `choices`, with commas between */
option_parser option_text;	 /* const char *; not for a setting, whose text does not last */
option_parser option_texts;	 /* text_list; likewise */
option_parser option_copy;	 /* char *, to be freed */
option_parser option_buffer;	 /* char[] */
