"""A full store is thinned: it keeps its range, its totals, its long waits and its incidents."""

import collections
import json
import os
import pathlib
import shutil
import tempfile
import time

import pytest

import wire
from conftest import Daemons
from profiling import ROOT, wait_until
from stored import generate_store, segments, table

SMALL = 3 * 2**20


def totals(daemon):
    return {(row["process"], row["pid"], row["tid"]): (row["samples"], row["cpu_ns"])
            for row in table(daemon, "threads", since="1d")}


def shares(daemon):
    """Of the CPU time, by the function at a depth at which there are many."""
    counts = collections.Counter()
    for line in daemon.ctl("export", "--folded", "--since", "1d").stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        counts[stack.split(";")[14]] += int(count)
    return {name: count / counts.total() for name, count in counts.items()}


@pytest.fixture(scope="module")
def whole():
    """A daemon with more room than its store needs."""
    with Daemons() as daemons:
        daemon = daemons.start(folder=generate_store(cpus=8, mebibytes=6, swept=True))
        daemon.totals = totals(daemon)
        yield daemon


@pytest.fixture
def copy(whole, tmp_path):
    folder = generate_store(cpus=1, mebibytes=1)
    shutil.rmtree(folder / "state")
    shutil.copytree(whole.folder / "state", folder / "state",
                    ignore=shutil.ignore_patterns("*.thin", "*.tmp"))
    return folder


def await_size(daemon, size):
    wait_until(lambda: daemon.status()["history"]["bytes"] <= size, "the store is within its size")


def assert_same_totals(daemon, whole):
    found = totals(daemon)

    for column in (0, 1):
        assert sum(row[column] for row in found.values()) == pytest.approx(
            sum(row[column] for row in whole.totals.values()), rel=1e-3)
    for thread in sorted(whole.totals, key=whole.totals.get)[-20:]:
        assert found[thread] == pytest.approx(whole.totals[thread], rel=5e-3)


def test_a_store_that_is_too_large_is_thinned_and_says_so(start_daemon, whole, copy):
    daemon = start_daemon("--history-size", SMALL, folder=copy)
    await_size(daemon, SMALL)
    held, before = daemon.status()["history"], whole.status()["history"]
    thinned, exact = shares(daemon), shares(whole)

    assert sum(file.stat().st_size for file in (copy / "state").iterdir()) <= SMALL
    assert held["from_ns"] == pytest.approx(before["from_ns"], abs=1e7)
    assert held["from_ns"] < held["thinned_until_ns"] < held["until_ns"]
    assert "thinned until" in daemon.ctl("status").stdout
    assert "of this range is thinned" in daemon.ctl("threads", "--since", "1d").stderr
    assert not daemon.ctl("threads", "--since", "1m").stderr.count("thinned")
    assert_same_totals(daemon, whole)
    assert max(abs(thinned.get(name, 0) - share) for name, share in exact.items()) < 0.02
    assert len(table(daemon, "incidents", since="1d")) == len(segments(whole))


def test_a_kill_in_the_middle_loses_nothing(start_daemon, whole, copy):
    for delay in (0, 0.03, 0.1, 0.2):
        daemon = start_daemon("--history-size", SMALL, folder=copy)
        time.sleep(delay)
        daemon.process.kill()
        daemon.process.wait()
        wait_until(lambda: os.system(f"flock -n {copy}/state true") == 0, "its worker has ended")
    daemon = start_daemon("--history-size", SMALL, folder=copy)
    await_size(daemon, SMALL)

    assert_same_totals(daemon, whole)


def test_a_full_disk_in_the_middle_loses_nothing(start_daemon, whole, copy):
    state = copy / "state"
    daemon = start_daemon("--history-size", SMALL, folder=copy, prefix=[
        "unshare", "-m", "sh", "-c",
        f'cd {state}; mount -t tmpfs -o size=8m none {state}; cp * {state}; cd /;'
        f'cat /dev/zero > {state}/filler 2> /dev/null; exec "$@"', "sh"])
    wait_until(lambda: "cannot thin the history" in daemon.log.read_text(), "it says so")

    assert totals(daemon) == whole.totals


def test_push_is_given_no_thinned_file(start_daemon, copy):
    daemon = start_daemon("--history-size", SMALL, folder=copy)
    await_size(daemon, SMALL)
    reply = wire.exchange(daemon.socket, wire.header() + wire.message(request="segment"))[0]

    assert reply["segment"] == segments(daemon)[0].name


def test_a_store_without_waits_stays_whole_while_it_fits(start_daemon):
    folder = generate_store(cpus=8, mebibytes=2)
    files = sorted((folder / "state").iterdir())
    size = sum(file.stat().st_size for file in files)
    daemon = start_daemon("--history-size", size + 1000, folder=folder)
    result = daemon.ctl("threads", "--json", "--since", "1d")

    assert sum(row["samples"] for row in json.loads(result.stdout)) == pytest.approx(
        len(files) * 8 * 19 * 120, abs=len(files))
    assert not result.stderr and sorted((folder / "state").iterdir()) == files


def test_stored_waits_and_thinned_files_open(start_daemon):
    """The fixture has three stalls of 4 s behind one holder, and the first is in a thinned file."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="thprof-"))
    shutil.copytree(ROOT / "tests/fixtures/history-waits", folder / "state")
    daemon = start_daemon("--history-age", "36500d", folder=folder)
    stalls = table(daemon, "incidents", since="2000-01-01")
    cause = table(daemon, "why", "--name", "service", since="2000-01-01")[0]

    assert [(stall["function"], stall["holder"]) for stall in stalls] == [("update_table", 9)] * 3
    assert stalls[0]["until_ns"] < daemon.status()["history"]["thinned_until_ns"]
    assert cause["ns"] == pytest.approx(3 * 2 * 4e9, rel=0.05) and "rebuild_table" in cause["stack"]
