/* Writes the values of the page's JSON. */
#pragma once

#include "cli/print/json.h"
#include "cli/print/label.h"

/* `before` is the JSON that leads up to the value. */
static inline void put_name(FILE *out, const char *before, const char *raw)
{
	AUTO_FREE char *name = label_printable(raw);

	fputs(before, out);
	json_put_string(out, name);
}

static inline void put_number(FILE *out, const char *before, double value)
{
	fprintf(out, "%s%.17g", before, value);
}

static inline void put_flag(FILE *out, const char *before, bool value)
{
	fprintf(out, "%s%s", before, value ? "true" : "false");
}

static inline const char *comma(size_t place)
{
	return place ? "," : "";
}
