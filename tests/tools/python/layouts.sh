#!/bin/sh
# Prints the layouts for the machine of $CC. Usage: layouts.sh INCLUDE_FOLDER...
set -eu

# For each version, and for its free-threaded build if it has one.
code=$(for headers; do
	"${CC:-gcc}" -O1 -S -I"$headers" "$(dirname "$0")/print_layout.c" -o -
	if grep -q Py_GIL_DISABLED "$headers/pyconfig.h"; then
		"${CC:-gcc}" -O1 -S -I"$headers" -DPy_GIL_DISABLED "$(dirname "$0")/print_layout.c" -o -
	fi
done)

entries() {
	printf '%s\n' "$code" | sed -n "s/^$1 /\t\t/p; s/^begin$/\t{/p; s/^end$/\t},/p"
}

cat <<END
/* Made from CPython's headers by "make python-layouts". */
#pragma once

#include "bpf/shared/python.h"

/* clang-format off */
static const struct python_layout python_layouts[] = {
$(entries layout)
};

/* For each of those, where its _Py_DebugOffsets have the same figures. */
static const struct python_layout python_table_places[] = {
$(entries place)
};
END
