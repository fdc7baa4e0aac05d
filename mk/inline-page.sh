#!/bin/sh
# Usage: inline-page.sh FOLDER
# Prints FOLDER/index.html with its style sheets and its modules inside, and a content security
# policy that allows just those, by their hashes.
set -eu
cd "$1"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

sed -n 's|^<link rel="stylesheet" href="\(.*\)">$|@import "./\1";|p' index.html |
	esbuild --bundle --log-level=warning --loader=css --outfile="$work/style"
esbuild --bundle --log-level=warning --format=esm main.js --outfile="$work/script"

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
