"""The released thprofctl works against this daemon, and opens what this thprofctl records."""

import re

import pytest

from builds import assert_same_figures, assert_same_wakers, released_client
from profiling import workload
from stored import KEEPING, burn, burnt, history

CHAIN = (workload("chain"), 200)
CONVOY = (workload("handoffs"), "convoy")


def test_record(daemon):
    with released_client():
        profile = daemon.record(*CHAIN)
        assert "main;outer;middle;inner" in profile.callers_of("inner")
    assert_same_figures("-i", profile.path)


def test_record_wall(daemon):
    with released_client():
        profile = daemon.record(*CONVOY, flags=["--wall"])
        assert "lock" in {row["wait_reason"] for row in profile.table("threads")}
    assert_same_figures("-i", profile.path)
    assert_same_wakers("-i", profile.path)


def test_record_count(daemon):
    with released_client():
        profile = daemon.record(workload("calls"), 20, 60,
                                flags=["--per-thread", "--count", "handle"])
        rows = profile.table("report")
    assert sorted(row["calls"] for row in rows if row["function"] == "handle" and row["calls"]) == [
        20, 60]


def test_status(start_daemon):
    daemon = start_daemon(*KEEPING)
    with released_client():
        assert daemon.status()["pid"] == daemon.process.pid
        assert re.search(rf"\b{KEEPING[1]} Hz", daemon.ctl("status").stdout)


@pytest.mark.parametrize("waits", ["on", "off"])
def test_since(start_daemon, waits):
    daemon = start_daemon(*KEEPING, "--history-waits", waits)
    burn()
    with released_client():
        profile = history(daemon, "--name", "chain")
        assert "main;outer;middle;inner" in profile.callers_of("inner")
    assert burnt(history(daemon)) == burnt(profile)
    # With waits, today's client has the kernel's CPU time where the released one has the sampled.
    if waits == "off":
        assert_same_figures("--socket", daemon.socket, "--since", "1h", "--name", "chain")
    else:
        assert_same_figures("-i", profile.path)


@pytest.mark.parametrize("flags", [[], ["--wall"]], ids=["cpu", "wall"])
def test_top(daemon, flags):
    with released_client():
        table = daemon.ctl("top", "--plain", *flags, "--", *CHAIN).stdout
    assert re.search(r"^ *\d+ +chain .*% inner$", table, re.M), table


@pytest.mark.parametrize("command, flags", [(CHAIN, []), (CONVOY, ["--wall"])], ids=["cpu", "wall"])
def test_it_opens_a_new_recording_and_its_json(daemon, tmp_path, command, flags):
    profile = daemon.record(*command, flags=flags)
    profile.export("--json", "-o", tmp_path / "profile.json")

    assert_same_figures("-i", profile.path, exact=False)
    assert_same_figures("-i", tmp_path / "profile.json", exact=False)
