#!/bin/sh
# Usage: join-page.sh FOLDER
# Prints FOLDER/index.html with its style sheets and its modules inside, and a content security
# policy that allows just those, by their hashes.
#
# The modules become one, each after those that it imports. So an import has one line and renames
# nothing, no imports form a circle, and no two modules declare the same name at their top level.
set -eu
export LC_ALL=C
cd "$1"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

sheets=$(sed -n 's/^<link rel="stylesheet" href="\(.*\)">$/\1/p' index.html)
for module in *.js; do
	sed -n "s|^import .* from '\./\(.*\)';\$|\1 $module|p" "$module"
done >"$work/imports"
modules=$(tsort "$work/imports")

# shellcheck disable=SC2086 # lists of plain file names
{
	echo && cat $sheets
} >"$work/style"
# shellcheck disable=SC2086
{
	echo && sed -e '/^import /d' -e 's/^export //' $modules
} >"$work/script"

hash() {
	sha256sum <"$1" | cut -c 1-64 | tr a-f A-F | basenc --base16 --decode | base64
}

while IFS= read -r line; do
	case $line in
	'<!-- policy -->')
		printf '<meta http-equiv="Content-Security-Policy" content="%s; %s; %s">\n' \
			"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:" \
			"style-src 'sha256-$(hash "$work/style")'" \
			"script-src 'sha256-$(hash "$work/script")'; require-trusted-types-for 'script'"
		printf '<style>' && cat "$work/style" && echo '</style>'
		;;
	'<link rel="stylesheet" '*) ;;
	'<script type="module" '*)
		printf '<script type="module">' && cat "$work/script" && echo '</script>'
		;;
	*) printf '%s\n' "$line" ;;
	esac
done <index.html
