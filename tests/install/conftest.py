import os
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture
def make():
    """Runs make in the checkout, as a user would: without the options of an outer make."""
    def run(*arguments, **variables):
        environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
        return subprocess.run(["make", "-s", "-C", CHECKOUT, *arguments],
                              env=environment | variables, capture_output=True, text=True)
    return run


@pytest.fixture
def root(tmp_path):
    return tmp_path / "staging root"


@pytest.fixture
def staged(make, root):
    """Runs "install" or "uninstall" of the programs already built, into `root`."""
    build = os.environ.get("THPROF_BUILD", "build")

    def run(*arguments):
        result = make(f"DESTDIR={root}", f"BUILD={build}", "-o", f"{build}/thprofd",
                      "-o", f"{build}/thprofctl", *arguments)
        assert result.returncode == 0, result.stderr
    return run
