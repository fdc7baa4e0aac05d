import os
import tarfile

import pytest

from harness.cache import KERNELS
from harness.disk import BUILD, CHECKOUT
from harness.machine import boot

# The later kernels run only what depends on the kernel: the files and tests that begin so.
ON_EVERY_KERNEL = ("test_budgets.py", "test_files.py", "test_runtimes.py")
KERNEL_DEPENDENT = (
    *ON_EVERY_KERNEL, "test_machine.py", "test_waits.py",
    "test_cpus_are_sampled_after", "test_an_ordinary_user_records", "test_bpf_and_perfmon_suffice",
    "test_a_recording_follows_a_unit", "test_huge_pages.py", "test_resident_memory.py",
    "test_counting_without_sys_admin", "test_waits_have_whole_stacks", "test_unwind_copy")
LATER_KERNELS = {"6.12": KERNEL_DEPENDENT, "newest": KERNEL_DEPENDENT}
# CI has time only for a part of those.
if os.environ.get("CI"):
    LATER_KERNELS["6.12"] = (*ON_EVERY_KERNEL, "test_each_blocking_call", "test_running_time")


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        wanted = hasattr(item, "callspec") and LATER_KERNELS.get(item.callspec.params.get("guest"))
        return wanted and not any(name.startswith(wanted) for name in (item.path.name, item.name))

    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]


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
    programs = [BUILD / "tests/guest" / name for name in ("spin", "moving-huge", "slow_filter.o")]
    programs.append(BUILD / "tests/workloads/generating")
    programs += [BUILD / "tests/workloads" / name
                 for name in ("blockers", "waits", "contention", "service", "growth")]
    with boot(request.param, [*programs, sources]) as booted:
        release = tuple(map(int, booted.run("uname -r").split(".")[:2]))
        assert (release > (6, 12) if request.param == "newest" else
                release == tuple(map(int, request.param.split("."))))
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
