/* Tells what a runtime needs for its functions to be named. */
#pragma once

#include "cli/record/unread_runtimes.h"

struct advice {
	struct unread_runtimes unread;
	bool has_unknown_jvm;
	double in_java, without_line; /* samples whose innermost frame is a Java method */
};

/* Starts with nothing to say. */
void advice_init(struct advice *advice);

/* Frees what it holds. */
void advice_release(struct advice *advice);

/* Takes note of the modules and samples of a profile, which may be a part of a recording. */
void advice_note(struct advice *advice, const struct profile *profile);

/* Warns once of each interpreter that is not known, and each runtime that has no perf map. */
void advice_print(const struct advice *advice);
