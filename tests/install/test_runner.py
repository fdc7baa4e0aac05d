"""The test runner itself."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def run_pytest(folder, ci):
    environment = {name: value for name, value in os.environ.items() if name != "THPROF_RERUN"}
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.fail_skips", "-p", "tests.rerun", folder],
        cwd=Path(__file__).resolve().parents[2], env=environment | {"CI": ci},
        capture_output=True, text=True)


@pytest.mark.parametrize("source", [
    "def test_skipped(): pytest.skip()",
    "pytest.importorskip('no_such_module')",
])
@pytest.mark.parametrize("ci, status", [("", 0), ("true", 1)])
def test_a_skip_fails_only_in_ci(tmp_path, source, ci, status):
    (tmp_path / "test_passes.py").write_text("def test_passes(): pass\n")
    (tmp_path / "test_skips.py").write_text(f"import pytest\n{source}\n")
    result = run_pytest(tmp_path, ci)
    assert result.returncode == status
    assert "1 passed, 1 skipped" in result.stdout


def flaky(failures, tests=1, message="by chance"):
    """Tests that each fail in the runs whose numbers are in `failures`."""
    return f"""
import pathlib, pytest

@pytest.mark.parametrize("number", range({tests}))
def test_flaky(number):
    with open(pathlib.Path(__file__).with_name(f"runs-{{number}}"), "a") as runs:
        runs.write("x")
        assert runs.tell() not in {failures}, {message!r}
"""


@pytest.mark.parametrize("source, ci, runs, status", [
    (flaky([1]), "true", 3, 0),
    (flaky([1], tests=3), "true", 3, 0),
    (flaky([1]), "", 1, 1),
    (flaky([1, 2]), "true", 2, 1),
    (flaky([1, 3]), "true", 3, 1),
    (flaky([1], tests=4), "true", 1, 1),
    (flaky([1], message="ERROR: AddressSanitizer: SEGV"), "true", 1, 1),
    (flaky([1]) + "def test_skipped(): pytest.skip()", "true", 1, 1),
], ids=["one", "three", "not in CI", "twice", "last rerun", "four", "crash", "skip"])
def test_a_few_failures_may_pass_on_a_rerun_in_ci(tmp_path, source, ci, runs, status):
    (tmp_path / "test_flaky.py").write_text(source)
    result = run_pytest(tmp_path, ci)

    assert result.returncode == status
    assert (tmp_path / "runs-0").read_text() == "x" * runs
    assert ("== FLAKY" in result.stdout) == (status == 0)
