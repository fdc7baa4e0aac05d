/* The formats of "thprofctl export", a file each. */
#pragma once

#include "cli/view/view.h"

enum format_flag {
	FORMAT_BINARY = 1 << 0,
	/* Which options it honours. */
	FORMAT_UNIT = 1 << 1,
	FORMAT_NORMALIZE = 1 << 2,
	FORMAT_PRUNE = 1 << 3,
	/* What it needs of the view: see struct view_options. */
	FORMAT_KEEP_TIMES = 1 << 4,
	FORMAT_EVERY_NAME = 1 << 5,
	FORMAT_NEEDS_NS = 1 << 6,
	FORMAT_WHOLE_COUNTS = 1 << 7,
	FORMAT_PER_THREAD = 1 << 8, /* its default grouping */
	FORMAT_CALLS = 1 << 9,
	FORMAT_TREE = 1 << 10,
	FORMAT_WAITS_IN_CALLERS = 1 << 11,
	FORMAT_EXPLAINS = 1 << 16, /* its job has the parts of waits, and the history's incidents */
};

/* What goes with a view from view_join(). */
struct export_diff {
	const char *title, *description;
	double factors[2]; /* of the values before and after */
};

/* What a format is asked to write. */
struct export_job {
	const struct view *view;
	FILE *out;
	double min_percent; /* under FORMAT_PRUNE: what has less of its group is left out */
	bool pools_only;    /* for pprof: each thread stands for a pool, and has no other label */
	const struct export_diff *diff; /* for html, or NULL */
	/* The view's groups, or one of them for a format with an `extension`. */
	const struct view_group *groups;
	size_t group_count;
	struct export_files *files;
	/* Under FORMAT_EXPLAINS; either may be NULL. */
	const struct wait_parts *waits;
	const struct profile *incidents;
};

struct format {
	const char *name;      /* its option, without the dashes */
	const char *extension; /* only if it can write a file for each group into a folder */
	unsigned int flags;
	size_t max_samples, max_threads; /* that it can hold, or 0; more are added up */
	size_t thinned_samples;		 /* see struct view_options */
	/* If set, it may refuse a view before any file is opened: a negative errno, after logging.
	 */
	int (*check)(const struct view *view);
	/* With an extension, it loops over export_next_file(). The caller checks for errors. */
	void (*write)(struct export_job *job);
};

/*
 * Writes job->view to the file or the folder at `path`, or to stdout if that is NULL.
 * Returns 0, or a negative errno after logging.
 */
int export_run(const struct format *format, struct export_job *job, const char *path,
	       bool is_folder);

/* Sets the job's stream and groups for the next file; false if there is none. */
bool export_next_file(struct export_job *job);

/* The row for NAME is format_NAME, in NAME.c, and its line in --help. */
/* clang-format off */
#define FORMATS(ROW) \
	ROW(folded, "a line per stack, for flamegraph.pl and its kin") \
	ROW(svg, "a flame graph") \
	ROW(html, "one page with a timeline, a flame graph and tables") \
	ROW(tsv, "the call tree, for a spreadsheet or a database") \
	ROW(json, "the whole profile, for scripts; -i reads it back") \
	ROW(pstats, "for Python's pstats, SnakeViz and gprof2dot") \
	ROW(dot, "a call graph for each group, for Graphviz") \
	ROW(pprof, "for \"go tool pprof\", with threads as labels") \
	ROW(speedscope, "each thread's samples in time order, for speedscope") \
	ROW(firefox, "a track for each thread, with its waits, for profiler.firefox.com") \
	ROW(callgrind, "for KCachegrind and callgrind_annotate")
/* clang-format on */

#define DECLARE_FORMAT(name, help) extern const struct format format_##name;
FORMATS(DECLARE_FORMAT)

/* All of them, up to a NULL. */
extern const struct format *const formats[];

/* An option for each, which fills in a pointer to its struct format. */
extern const struct option_spec format_options[];
