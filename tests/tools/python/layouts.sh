#!/bin/sh
# Prints bpf/shared/python_layouts.h. Usage: layouts.sh INCLUDE_FOLDER...
set -eu

program=$(mktemp)
trap 'rm -f "$program"' EXIT

cat <<END
/* Made from CPython's headers by "make python-layouts". */
#pragma once

#include "bpf/shared/python.h"

static const struct python_layout python_layouts[] = {
END
for headers; do
	gcc -I"$headers" "$(dirname "$0")/print_layout.c" -o "$program"
	"$program"
done
echo '};'
