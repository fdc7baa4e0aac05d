/* What "why" says of each wait, as page/waits.js reads it. All of these do with no waits. */
#pragma once

#include "cli/analysis/wait_parts.h"
#include "cli/formats/html/contents.h"

/* The stacks that the parts need among the paths. The caller frees the items. */
id_list waits_list_stacks(const struct wait_parts *waits);

/* These follow the columns of the samples. */
void waits_put_columns(FILE *out, const struct contents *contents);

/* The member "waits" of the tables. */
void waits_put_tables(FILE *out, const struct contents *contents);
