import os
import tarfile

import pytest

from harness.cache import KERNELS
from harness.disk import BUILD, CHECKOUT
from harness.machine import boot


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """What "make install" needs of the checkout."""
    path = tmp_path_factory.mktemp("guest") / "sources.tar"
    with tarfile.open(path, "w") as archive:
        for name in ("Makefile", "mk", "man", "systemd"):
            archive.add(CHECKOUT / name, name)
    return path


@pytest.fixture(scope="session", params=os.environ.get("KERNELS", "").split() or KERNELS)
def guest(request, sources):
    """A guest in which the service may or may not be running."""
    programs = [BUILD / "tests/guest" / name for name in ("spin", "slow_filter.o")]
    programs.append(BUILD / "tests/workloads/generating")
    programs += [BUILD / "tests/workloads" / name for name in ("blockers", "waits")]
    with boot(request.param, [*programs, sources]) as booted:
        assert booted.run("uname -r").startswith(f"{request.param}.")
        yield booted


@pytest.fixture
def served(guest):
    """A guest with the service running, which must live through the test."""
    invocation = "systemctl show --value --property ActiveState,InvocationID thprofd"
    before = guest.run(f"systemctl reset-failed; systemctl start thprofd; {invocation}")
    yield guest
    assert guest.run(invocation) == before, guest.console()[-3000:]


@pytest.fixture
def unserved(guest):
    """A guest with the service stopped."""
    guest.run("systemctl stop thprofd; systemctl reset-failed")
    return guest
