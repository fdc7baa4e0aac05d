"""The test runner itself."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("source", [
    "def test_skipped(): pytest.skip()",
    "pytest.importorskip('no_such_module')",
])
@pytest.mark.parametrize("ci, status", [("", 0), ("true", 1)])
def test_a_skip_fails_only_in_ci(tmp_path, source, ci, status):
    (tmp_path / "test_passes.py").write_text("def test_passes(): pass\n")
    (tmp_path / "test_skips.py").write_text(f"import pytest\n{source}\n")
    result = subprocess.run([sys.executable, "-m", "pytest", "-p", "tests.fail_skips", tmp_path],
                            cwd=Path(__file__).resolve().parents[2], env=os.environ | {"CI": ci},
                            capture_output=True, text=True)
    assert result.returncode == status
    assert "1 passed, 1 skipped" in result.stdout
