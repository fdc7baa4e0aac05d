"""One table of CPython's layouts serves both machines."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import arm64
from harness.disk import CHECKOUT


def test_the_arm64_compiler_finds_the_same_layouts():
    conda = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "thprof/conda"
    headers = [*conda.glob("python-3.9/include/python3.9"),
               *sorted(conda.glob("python-3.1?/include/python3.1?"))]
    if not headers:
        pytest.skip("Python's headers come from conda-forge: put micromamba on PATH")
    compiler = arm64.cross_tools() / f"bin/{arm64.TRIPLET}-gcc"

    assert subprocess.check_output(
        [CHECKOUT / "tests/tools/python/layouts.sh", *headers], env={**os.environ, "CC": compiler}
    ) == (CHECKOUT / "bpf/shared/python_layouts.h").read_bytes()
