#!/usr/bin/python3
"""Refuses an #include against the order of layers. Run it in the top folder of the sources."""

import os
import re
import sys
from pathlib import Path
from typing import Iterator

# A folder includes only itself and the folders before it in its line. A file that is in none of
# them, such as main.c, comes after them all.
LAYERS = {
    "lib": "base elf options profile encoding protocol".split(),
    "daemon": ("base ipc monitor elf runtimes modules pipeline sessions history server worker "
               "check").split(),
    "cli": "print sources view analysis tables formats record push top commands".split(),
}
# What each top folder may include from outside itself.
FOUNDATIONS = {
    "bpf": (),
    "lib": ("bpf/shared/",),
    "daemon": ("bpf/shared/", "lib/"),
    "cli": ("bpf/shared/", "lib/"),
}
# The code that runs with capabilities. No other folder includes it.
PRIVILEGED = "daemon/monitor"

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(path: Path) -> str:
    return "/".join(path.parent.parts[:2])


def rank(path: Path) -> int | None:
    """None if the file's folder has no place in the order."""
    top, *below = path.parent.parts
    if top not in LAYERS:
        return 0
    if not below:
        return len(LAYERS[top])
    return LAYERS[top].index(below[0]) if below[0] in LAYERS[top] else None


def objection(source: Path, header: Path) -> str | None:
    top, ours, theirs = source.parts[0], folder_of(source), folder_of(header)
    if header.parts[0] != top:
        allowed = str(header).startswith(FOUNDATIONS[top])
        return None if allowed else f"{top}/ may not include {theirs}/"
    if theirs == PRIVILEGED and ours not in (PRIVILEGED, top):
        return f"no folder may include {PRIVILEGED}/"
    if (rank(header) or 0) > (rank(source) or 0):
        return f"{theirs}/ comes after {ours}/"
    return None


def includes(source: Path) -> Iterator[tuple[int, Path]]:
    """The line and the path of each header of this tree, however its name is spelled."""
    for number, line in enumerate(source.read_text(errors="replace").splitlines(), 1):
        if match := INCLUDE.match(line):
            for path in (source.parent / match[1], Path(match[1])):
                if path.is_file() and not path.is_absolute():
                    yield number, Path(os.path.normpath(path))
                    break


def violations() -> Iterator[str]:
    for top in FOUNDATIONS:
        for source in sorted(Path(top).rglob("*.[ch]")):
            if rank(source) is None:
                yield f"{source}: {folder_of(source)}/ has no place among the layers"
                continue
            for number, header in includes(source):
                if reason := objection(source, header):
                    yield f"{source}:{number}: includes {header}, but {reason}"


if __name__ == "__main__":
    if found := list(violations()):
        sys.exit("\n".join([*found, "The order of layers is in mk/check-layers.py."]))
