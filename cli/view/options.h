/* The VIEW options: where a profile comes from, which part of it counts, and how it is grouped. */
#pragma once

#include "cli/options/options.h"
#include "cli/sources/history/fetch.h"
#include "lib/profile/profile.h"

enum unit {
	UNIT_SAMPLES,
	UNIT_NS,
};

/* Which group the samples of a thread that changed its name are in. */
enum naming {
	NAMING_DEFAULT, /* by thread that of its last name, otherwise that of each name in its time
			 */
	NAMING_EACH,
	NAMING_LAST,
};

/* How much of the stacks a command looks at, which decides what a large profile can do without. */
enum stack_use {
	USES_STACKS,
	USES_OUTLINES, /* see prune.h */
	USES_TOTALS,   /* those, and the total of each function in each group */
	USES_TREE,     /* a node for each frame of each group */
};

typedef VECTOR(u32) id_list;
typedef VECTOR(const char *) glob_list;

/* All zero is the default. */
struct view_options {
	const char *input;
	struct history_options history; /* in place of the input, if it has a start */
	u64 period_ns;			/* what a count stands for, in input that has no times */

	id_list pids, tids;
	glob_list threads, focus;
	bool user_only, interpreter;
	u32 states; /* a bit for each enum thread_state; 0 for all */

	bool has_grouping;
	enum grouping grouping;

	bool lines, keep_empty;
	double normalize;
	const char *normalize_function; /* in its place: divide by the calls of this */
	enum unit unit;

	/* These are set by the command, for what it is going to write. */
	bool keep_times; /* samples stay apart, each with its time */
	enum naming naming;
	bool needs_ns;	      /* input that has no times gets an assumed period, with a warning */
	bool whole_counts;    /* fractional counts are rounded, with a warning */
	bool lists_calls;     /* functions that were called are listed even without samples */
	bool quiet;	      /* it tells of lost samples itself */
	bool prints_mismatch; /* in place of a warning */
	bool shares_period;   /* --period may be meant for another input */
	bool count_stacks;    /* see struct profile */
	enum stack_use stack_use;
	bool counts_functions;		 /* it tells how many there are */
	bool merges_same_names;		 /* functions with one label are one to it */
	size_t max_samples, max_threads; /* that its output can hold, or 0 */
};

static inline bool state_selected(const struct view_options *options, u32 state)
{
	return !options->states || options->states >> state & 1;
}

/* Frees the lists. */
void view_options_release(struct view_options *options);
#define AUTO_VIEW_OPTIONS CLEANUP(view_options_release)

/* What getopt returns for them. A command numbers its own from VIEW_OPTION_END. */
enum {
	VIEW_OPTION_PERIOD = 256,
	VIEW_OPTION_SINCE,
	VIEW_OPTION_UNTIL,
	VIEW_OPTION_NAME,
	VIEW_OPTION_CGROUP,
	VIEW_OPTION_UNIT_NAME,
	VIEW_OPTION_SOCKET,
	VIEW_OPTION_PID,
	VIEW_OPTION_TID,
	VIEW_OPTION_THREAD,
	VIEW_OPTION_FOCUS,
	VIEW_OPTION_STATE,
	VIEW_OPTION_USER_ONLY,
	VIEW_OPTION_INTERPRETER,
	VIEW_OPTION_BY,
	VIEW_OPTION_PER_THREAD,
	VIEW_OPTION_LINES,
	VIEW_OPTION_NORMALIZE,
	VIEW_OPTION_KEEP_EMPTY,
	VIEW_OPTION_END,
};

/* A command that takes the VIEW options, --help, and options of its own. */
struct view_command {
	const char *short_options;
	const struct option *options;
	/* Takes one of its own options; returns 0, or EXIT_USAGE after logging why not. */
	int (*take)(void *context, int option, const char *value);
	/* Prints the part of --help that stands before the VIEW options. */
	void (*print_usage)(void);
	const char *examples;
	bool takes_files; /* from argv[optind] on, in place of -i; it checks its sources itself */
};

/* Parses a command line. Returns false, with the exit status, if the command is not to run. */
bool view_parse_arguments(const struct view_command *command, void *context, int argc, char **argv,
			  struct view_options *options, int *status);

/* Checks the options that say where the profile comes from; 0, or EXIT_USAGE after logging. */
int view_check_source(const char *name, const struct view_options *options);

/* The word for a grouping, as --by takes it. */
const char *grouping_name(enum grouping grouping);

/* The grouping with this name; 0 or -EINVAL. */
int grouping_parse(const char *name, enum grouping *grouping);

/* Options that several commands have. Each returns 0, or EXIT_USAGE after logging why not. */
int take_percent(const char *command, const char *value, double *percent);
int take_top(const char *command, const char *value, size_t *top);
int take_sort(const char *command, const char *value, bool *by_total);
