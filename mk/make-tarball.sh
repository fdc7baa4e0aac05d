#!/bin/bash
# Packs the sources in the current folder. The same sources give the same bytes.
# Usage: make-tarball.sh TOP_FOLDER TARBALL
set -euo pipefail

top=$1
tarball=$2

# An unpacked tarball has no git to ask, so it carries the list of its files.
list_sources() {
	if [ -e .git ]; then
		git ls-files
	elif [ -f MANIFEST ]; then
		cat MANIFEST
	else
		echo "cannot tell the sources from other files: this is no git checkout," \
			"and it has no MANIFEST" >&2
		return 1
	fi
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

list_sources >"$scratch/MANIFEST"
released=$(sed -n '/^ -- /{s/.*>  //p;q}' debian/changelog)

tar --create --transform "s,^,$top/,S" --owner 0 --group 0 --numeric-owner --mode u+w,go=u,go-w \
	--mtime "$released" --files-from "$scratch/MANIFEST" --directory "$scratch" MANIFEST |
	gzip --no-name >"$scratch/tarball"
mv "$scratch/tarball" "$tarball"
