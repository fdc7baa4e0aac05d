"""The views of a recording of real threads, against what the kernel and binutils say."""

import json

import pytest

import viewing
from profiling import workload
from viewing import export, rows, text, tool


@pytest.fixture(scope="module")
def recording(daemon):
    return daemon.record(workload("workers"), rate=2999)


@pytest.fixture
def source(recording):
    return recording.path


@pytest.fixture
def accounts(recording):
    """From each worker's tid to its CPU time and its two kinds of switches."""
    return {tid: figures for tid, *figures in
            (map(int, line.split()) for line in recording.result.stdout.splitlines())}


def test_threads_have_the_kernels_figures(source, accounts):
    table = rows("threads", "-i", source)
    assert sorted(row["name"] for row in table) == [
        "sleeper", *(f"worker-{i}" for i in range(8)), "workers"]
    workers = [row for row in table if row["pool"] == "worker-*"]
    assert {row["tid"] for row in workers} == set(accounts)
    # A worker reads its figures a moment before it ends, which takes a little more of each.
    for row in workers:
        cpu_ns, voluntary, involuntary = accounts[row["tid"]]
        assert 0.98 * cpu_ns <= row["cpu_ns"] <= 1.1 * cpu_ns
        assert voluntary <= row["voluntary_switches"] <= voluntary + 10
        assert involuntary <= row["involuntary_switches"] <= involuntary + 10
        assert row["hottest_function"] == "parse"
    times = [figures[0] for figures in accounts.values()]
    assert workers[0]["pool_imbalance"] == pytest.approx(max(times) * 8 / sum(times), abs=0.05)


def test_the_odd_worker_is_found(source):
    first = rows("outliers", "-i", source)[0]
    assert (first["thread"], first["function"], first["start_routine"], first["peers"]) == (
        "worker-5", "rehash", "work", 7)


def test_eight_threads_give_eight_graphs(source):
    assert viewing.components(export("dot", source, "--per-thread", "--thread", "worker-*")) == 8


def test_lines_are_those_of_addr2line(source):
    document = json.loads(text("export", "--json", "--lines", "-i", source))
    found = {}
    for frame in document["frames"]:
        function = document["functions"][frame["function"]]
        if "tests/workloads/" in function["file"]:
            found.setdefault(frame["address"], set()).add(
                (function["name"], f"{function['file']}:{frame['line']}"))
    assert "burn" in {name for places in found.values() for name, _ in places}
    for address, places in found.items():
        lines = tool("addr2line", "-fi", "-e", workload("workers"), address).splitlines()
        assert places == set(zip(lines[::2], (line.split(" (")[0] for line in lines[1::2])))
