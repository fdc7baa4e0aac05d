#include "cli/formats/formats.h"

const struct format *const formats[] = {
	&format_folded,	    &format_svg,       &format_html, &format_tsv,
	&format_json,	    &format_pstats,    &format_dot,  &format_pprof,
	&format_speedscope, &format_callgrind, NULL,
};
