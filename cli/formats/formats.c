#include "cli/formats/formats.h"

#define LIST_FORMAT(name, help) &format_##name,
const struct format *const formats[] = { FORMATS(LIST_FORMAT) NULL };

static int take_format(const struct option_spec *option, void *field, UNUSED const char *value,
		       UNUSED struct error *error)
{
	*(const struct format **)field = formats[option - format_options];
	return 0;
}

#define FORMAT_OPTION(name, help) { #name, NULL, help, PARSED_BY(take_format), .one_of = "format" },
const struct option_spec format_options[] = { FORMATS(FORMAT_OPTION){} };
