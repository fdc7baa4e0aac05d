/* The VIEW options: where a profile comes from, which part of it counts, and how it is grouped. */
#pragma once

#include "cli/print/words.h"
#include "cli/sources/history/fetch.h"
#include "cli/sources/history/when.h"
#include "lib/options/options.h"
#include "lib/profile/profile.h"

enum unit {
	UNIT_DEFAULT, /* bytes of a memory profile, and samples of any other */
	UNIT_SAMPLES,
	UNIT_NS,
	UNIT_BYTES,
};

/* Which group the samples of a thread that changed its name are in. */
enum naming {
	NAMING_DEFAULT, /* by thread that of its last name, otherwise that of each name in its time
			 */
	NAMING_EACH,
	NAMING_LAST,
	/*
	 * Like the default. But a worker is born with its parent's name, which must not put it in
	 * the parent's pool, so there a brief name counts as the last.
	 */
	NAMING_LASTING,
};

/* How much of the stacks a command looks at, which decides what a large profile can do without. */
enum stack_use {
	USES_STACKS,
	USES_OUTLINES, /* see prune.h */
	USES_TOTALS,   /* those, and the total of each function in each group */
	USES_TREE,     /* a node for each frame of each group */
};

typedef text_list glob_list;

struct view;

/* All zero is the default. */
struct view_options {
	const char *input;
	struct history_options history; /* in place of the input, if it has a start */
	const char *event;		/* of perf's text: the one to show, or NULL */
	u64 period_ns;			/* what a count stands for, in input that has no times */

	const char *from, *to; /* as typed, or NULL */
	id_list pids, tids, cpus;
	glob_list threads, titles, focus, exclude;
	bool user_only, interpreter, expects_titles, drops_titles;
	bool active; /* waits for work are dropped */
	u32 states;  /* a bit for each enum thread_state; 0 for all */
	u32 reasons; /* likewise for each enum wait_reason */

	bool has_grouping;
	enum grouping grouping;

	bool lines, keep_empty;
	double normalize;
	const char *normalize_function; /* in its place: divide by the calls of this */
	enum unit unit;

	/* These are set by the command, for what it is going to write. */
	/*
	 * For what needs all threads' waits, such as following one to its cause. It sees the view
	 * before its filters, and returns 0 or a logged negative errno.
	 */
	int (*analyse)(struct view *view);
	/* Likewise, but only if the input happens to have such waits. It keeps all samples. */
	void (*annotate)(struct view *view);
	void *analysis;		 /* for its result */
	const char *analysed_by; /* the command or option, for messages */
	bool leads_with_work;	 /* groups are ordered by their running time first */
	bool keep_times;	 /* samples stay apart, each with its time */
	enum naming naming;
	bool ignores_titles;   /* they only filter, and processes go by their names */
	bool needs_ns;	       /* input that has no times gets an assumed period, with a warning */
	bool whole_counts;     /* fractional counts are rounded, with a warning */
	bool lists_calls;      /* functions that were called are listed even without samples */
	bool waits_in_callers; /* a wait's stack ends at the function that waits */
	bool quiet;	       /* it tells of lost samples itself */
	bool explains_lines;   /* it says itself why source lines are missing */
	bool prints_mismatch;  /* and the note on freed memory, in place of a message */
	bool shares_period;    /* --period may be meant for another input */
	bool count_stacks;     /* see struct profile */
	enum stack_use stack_use;
	bool counts_functions;		 /* it tells how many there are */
	bool merges_same_names;		 /* functions with one label are one to it */
	size_t max_samples, max_threads; /* that its output can hold, or 0 */
	size_t thinned_samples;		 /* if not 0: hours of samples are thinned to this many */
};

static inline bool state_selected(const struct view_options *options, u32 state)
{
	return !options->states || options->states >> state & 1;
}

/* Whether a filter may drop some of a thread's samples and keep others. */
static inline bool filters_samples(const struct view_options *options)
{
	return options->states || options->reasons || options->active || options->cpus.count ||
	       options->focus.count || options->exclude.count;
}

static inline bool has_range(const struct view_options *options)
{
	return options->from || options->to;
}

static inline bool needs_titles(const struct view_options *options)
{
	return options->expects_titles || options->titles.count;
}

static inline bool needs_cpus(const struct view_options *options)
{
	return options->cpus.count || (options->has_grouping && options->grouping == GROUP_CPU);
}

/* Frees the lists. */
void view_options_release(struct view_options *options);
#define AUTO_VIEW_OPTIONS CLEANUP(view_options_release)

/* The tables of -i, and of all the other VIEW options. */
extern const struct option_spec view_input_options[], view_shared_options[];

/* Both, among the SECTIONS() of a command whose struct has its view_options in `member`. */
#define VIEW_SECTIONS(type, member)                                                                \
	{ "View", view_input_options, offsetof(type, member) },                                    \
	{                                                                                          \
		"", view_shared_options, offsetof(type, member)                                    \
	}

#define VIEW_OPERAND_HINT "a file to read goes after -i"

/* See `released` of struct command_line. */
#define VIEW_RELEASED                                                                              \
	"input since until name cgroup unit-name socket period pid tid thread focus state "        \
	"user-only interpreter by per-thread lines normalize keep-empty help "

/* options_parse(), and then view_check_source() of `view`, which is part of `request`. */
int view_parse_arguments(const struct command_line *line, void *request,
			 const struct view_options *view, int argc, char **argv);

/* Checks the options that say where the profile comes from; 0, or EXIT_USAGE after logging. */
int view_check_source(const char *name, const struct view_options *options);

/* Rows that several commands have. */
#define JSON_OPTION(type, member)                                                                  \
	{                                                                                          \
		"json", NULL, "write JSON", INTO(type, member, option_flag)                        \
	}
#define TOP_OPTION(type, member, help)                                                             \
	{                                                                                          \
		"top", "N", help, INTO(type, member, option_rows),                                 \
			.letter = 'n', .takes = "a number of rows, or 0 for all"                   \
	}
#define MIN_PERCENT_OPTION(type, member, help)                                                     \
	{                                                                                          \
		"min-percent", "P", help, INTO(type, member, option_percent),                      \
			.takes = "a number from 0 to 100"                                          \
	}

#define EDGE_OPTION(type, member, name, help)                                                      \
	{                                                                                          \
		name, "WHEN", help, INTO(type, member, option_edge), .flags = OPTION_ONCE,         \
								     .takes = WHEN_EDGE_FORMS      \
	}
#define RANGE_OPTIONS(type)                                                                           \
	EDGE_OPTION(                                                                                  \
		type, from, "from",                                                                   \
		"only from this time on: one after the input's start, such as 3s, or a time of day"), \
		EDGE_OPTION(type, to, "to", "and only up to this time")

/* What a command puts in such a member first, to see whether the option is given. */
#define NOT_GIVEN (-1)

option_parser option_rows;    /* size_t; SIZE_MAX for 0 */
option_parser option_edge;    /* const char *: an edge of a range, such as --from takes */
option_parser option_percent; /* double */
