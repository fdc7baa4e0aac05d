/* The profile as the page gets it: two parts, which page/load.js reads. */
#pragma once

#include "cli/formats/formats.h"
#include "cli/formats/html/lanes.h"
#include "cli/formats/html/paths.h"
#include "lib/base/buffer.h"

struct contents {
	const struct view *view;
	const struct export_diff *diff;	 /* or NULL */
	const struct wait_parts *waits;	 /* or NULL */
	const struct profile *incidents; /* or NULL */
	struct lanes lanes;
	struct paths paths;
	/* The distinct values that samples have, which they name by their place here. */
	struct pool counts; /* of double */
	struct pool wakers; /* of profile_thread ids; the first is 0 */
	struct pool titles; /* of strings; the first is 0 */
};

/* Writes the nodes and the samples as columns of varints, and fills in the pools of their values.
 */
void contents_put_columns(FILE *out, struct contents *contents);

/* Writes all else as JSON; it has to come second. */
void contents_put_tables(FILE *out, const struct contents *contents);

/* Writes the columns one after the other, and frees them. */
void flush_columns(FILE *out, struct buffer *columns, size_t count);
