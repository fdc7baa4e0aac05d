/* What "record" tells people on stderr, while it runs and when it is done. */
#pragma once

#include "cli/record/totals.h"

/* On a terminal, redraws the progress line of a recording that is to last `duration_ns`, or 0. */
void progress_draw(const struct profile *profile, u64 duration_ns);

/* Removes that line, to make way for a message. */
void progress_clear(void);

/* Prints the busiest threads, a warning if samples were lost, and a line on quality. */
void summary_print(const struct totals *totals, const char *file_name);
