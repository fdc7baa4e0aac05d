"""The builds of Node.js that are not installed: conda-forge's by version, Debian's by suite."""

import pathlib
import sys

import pytest

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "guest"))

from harness import cache, debian  # noqa: E402
from runtimes import CONDA  # noqa: E402


def debian_node(suite):
    """It has its own C library, and reads some of its scripts from /usr/share."""
    root = cache.made_once(f"{suite}-nodejs", lambda scratch, to: cache.unpack_root(
        debian.Apt(scratch / "apt", suite=suite), ["nodejs"], to))
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /usr/share && exec "$@"',
            root / "usr/share", libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
            root / "usr/bin/node"]


def node_command(build):
    if not build.isdigit():
        return debian_node(build)
    folder = CONDA / f"nodejs-{build}"
    if not (folder / "complete").exists():
        pytest.skip(f"Node.js {build} comes from conda-forge: put micromamba on PATH")
    return [folder / "bin/node"]
