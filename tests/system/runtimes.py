"""Where the other languages' runtimes and their workloads are."""

import os
import pathlib

import pytest

from profiling import SOURCES

CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache")
CONDA = CACHE / "thprof" / "conda"
PY_SPY = CONDA / "py-spy" / "bin" / "py-spy"
PROGRAMS = SOURCES / "runtimes"
PYTHON_SERIES = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
# The sanitizers see only the daemon, which has code of its own for no other versions than these.
PYTHON_VERSIONS = os.environ.get("PYTHONS", "").split() or [
    *(["3.9", "3.10"] if os.environ.get("THPROF_SANITIZE") else PYTHON_SERIES), "3.14t"]
DEBIAN_PYTHON = pathlib.Path("/usr/bin/python3")


def conda_python(version):
    folder = CONDA / f"python-{version}"
    if not (folder / "complete").exists():
        pytest.skip(f"Python {version} comes from conda-forge: put micromamba on PATH")
    return folder / "bin" / "python3"


def in_order(frames, *wanted):
    """Whether each of `wanted` is part of a frame, in this order."""
    rest = iter(frames)
    return all(any(part in frame for frame in rest) for part in wanted)
