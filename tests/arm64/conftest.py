import os
import pathlib
import sys

import pytest

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "guest"))

from harness import arm64_machine  # noqa: E402
from harness.disk import CHECKOUT  # noqa: E402

collect_ignore = ["inside", "on_request"]


@pytest.fixture(scope="session", params=os.environ.get("KERNELS", "6.1").split())
def guest(request):
    """An arm64 guest, with a recording from x86-64 in /usr/local/bin."""
    with arm64_machine.boot(request.param,
                            [CHECKOUT / "tests/fixtures/recording-v1.data"]) as booted:
        assert booted.run("uname -rm").startswith(f"{request.param}.")
        yield booted
