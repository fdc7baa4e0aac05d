/* The words above a table model, on the screen and in plain tables alike. */
#pragma once

#include "cli/top/table_model.h"

/* A load as a percentage of one CPU, without the sign; "-" if it is not known. */
struct number caption_load(double load);

/* A length of time such as "3.0 s" or "1h05m". */
struct number caption_length(u64 ns);

/* A moment in the local zone, to the second. */
struct when_text caption_time(u64 time_ns, bool with_date);

/* The threads, loads and samples of a table model in one line, to be freed. */
char *caption_totals(const struct table_model *model);
