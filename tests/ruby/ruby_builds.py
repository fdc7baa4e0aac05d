"""The builds of Ruby that are not installed: conda-forge's, and Debian 13's, which is unpacked."""

import pathlib
import sys

import pytest

sys.path[:0] = [str(pathlib.Path(__file__).resolve().parents[1] / name)
                for name in ("guest", "system")]

from harness import cache, debian  # noqa: E402
from runtimes import CONDA  # noqa: E402

# The compilers that each build has.
COMPILERS = {"3.1": ["--yjit"], "3.2": [], "3.3": ["--yjit"], "3.4": ["--yjit"],
             "4.0": ["--yjit", "--zjit", "--yjit-perf=fp"], "trixie": []}


def from_conda(package: str, program: str) -> pathlib.Path:
    if not (CONDA / package / "complete").exists():
        pytest.skip(f"{package} comes from conda-forge: put micromamba on PATH")
    return CONDA / package / "bin" / program


def command(version: str) -> list:
    if version != "trixie":
        return [from_conda(f"ruby-{version}", "ruby"), "--disable-gems"]
    root = cache.made_once("trixie-ruby3.3", lambda scratch, to: cache.unpack_root(
        debian.Apt(scratch / "apt", suite="trixie"), ["ruby3.3"], to))
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
            root / "usr/bin/ruby3.3", "--disable-gems", "-I", root / "usr/lib/ruby/3.3.0",
            "-I", libraries / "ruby/3.3.0"]
