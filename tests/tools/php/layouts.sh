#!/bin/sh
# Prints the layouts for the machine of $CC. Usage: layouts.sh INCLUDE_FOLDER...
set -eu

here=$(dirname "$0")
machine=$("${CC:-gcc}" -dumpmachine | sed 's/x86_64.*/x86/; s/aarch64.*/arm64/')
cat <<END
/* Made from PHP's headers by "make php-layouts". */
#pragma once

#include "daemon/runtimes/php/php.h"

static const struct php_version php_versions[] = {
END
for headers; do
	code=$("${CC:-gcc}" -O1 -S -D_GNU_SOURCE -D"__TARGET_ARCH_$machine" -I"$here/../../.." \
		-I"$headers" -I"$headers/main" -I"$headers/Zend" -I"$headers/TSRM" \
		"$here/print_layout.c" -o -)
	printf '\t{\n'
	printf '%s\n' "$code" | sed -n 's/^layout /\t\t/p'
	printf '\t},\n'
done
echo '};'
