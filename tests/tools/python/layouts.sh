#!/bin/sh
# Prints the layouts for the machine of $CC. Usage: layouts.sh INCLUDE_FOLDER...
set -eu

cat <<END
/* Made from CPython's headers by "make python-layouts". */
#pragma once

#include "bpf/shared/python.h"

static const struct python_layout python_layouts[] = {
END
for headers; do
	code=$("${CC:-gcc}" -O1 -S -I"$headers" "$(dirname "$0")/print_layout.c" -o -)
	printf '\t{\n'
	printf '%s\n' "$code" | sed -n 's/^layout /\t\t/p'
	printf '\t},\n'
done
echo '};'
