#include "cli/formats/formats.h"

const struct format *const formats[] = {
	&format_folded,
	NULL,
};
