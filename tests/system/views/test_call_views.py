"""Exact call counts in the tables and formats."""

import re

import pytest

import viewing
from profiling import workload
from recordings import PERIOD_NS, Recording, kernel, server
from viewing import export, refusal, rows, text

CALLS = {"handle": 400, "hash": 9001, "tiny": 7}


def counted(path, requests=100):
    recording = Recording()
    first, second = recording.thread(101, "w-1"), recording.thread(102, "w-2")
    unsampled = recording.thread(103, "w-3")
    recording.add(first, ["main", "handle", "hash"], 30)
    recording.add(first, ["main", "hash"], 10)
    recording.add(first, ["main", "handle", "hash", kernel("asm_exc_int3"), kernel("x")], 15)
    recording.add(second, ["main", "handle", kernel("ksys_write")], 5)
    recording.calls("handle", {first: 3 * requests, second: requests})
    recording.calls("hash", {first: 9000, second: 1})
    recording.calls("tiny", {unsampled: 7})
    recording.calls("never", {})
    return recording.save(path)


@pytest.fixture
def source(tmp_path):
    return counted(tmp_path / "calls.data")


def calls(source, *options):
    return {row["function"]: row["calls"] for row in rows("report", "-i", source, *options)
            if row["calls"] is not None}


def test_report(source):
    assert calls(source) == calls(export("json", source)) == CALLS
    assert calls(source, "--keep-empty") == {**CALLS, "never": 0}
    assert calls(source, "--tid", 102) == {"handle": 100, "hash": 1}
    assert calls(source, "--tid", 103) == {"tiny": 7}
    assert [(row["function"], row["ns_per_call"]) for row in
            rows("report", "-i", source, "--sort", "calls", "--top", 3)] == [
        ("hash", pytest.approx(55 * PERIOD_NS / 9001)), ("handle", 50 * PERIOD_NS / 400),
        ("tiny", None)]
    header = text("report", "--summary", "-i", source)
    assert "Run time: 10.0 s" in header and "Calls: 9408, functions called: 3 of 4" in header
    assert viewing.folded(source, "--keep-empty")["app;never"] == 0
    assert 0 not in viewing.folded(source).values()


@pytest.mark.parametrize("grouping", ["process", "thread"])
def test_pstats_and_callgrind_have_the_true_counts(source, grouping):
    stats = {key[2]: entry for key, entry in
             viewing.read_pstats(export("pstats", source, "--by", grouping)).stats.items()}
    assert {name: stats[name][1] for name in CALLS} == CALLS and "never" not in stats
    # By thread, the one call of w-2 has no sampled caller.
    assert sum(caller[0] for caller in stats["hash"][4].values()) == 9001 - (grouping == "thread")
    tree = viewing.tool("callgrind_annotate", "--tree=calling", "--threshold=100", "--auto=no",
                        export("callgrind", source, "--by", grouping, "--keep-empty"))
    found = viewing.add_up((name, int(count.replace(",", "")))
                           for name, count in re.findall(r"> +\?+:(\w+) \(([\d,]+)x\)", tree))
    assert {name: found[name] for name in CALLS} == CALLS
    assert "never" in tree and "never" not in found


@pytest.mark.parametrize("options", [[], ["--user-only"]])
def test_net_time_leaves_out_the_probes(source, options):
    nodes = viewing.read_tsv(export("tsv", source, *options))
    assert [(node["name"], int(node["totalNanos"]) / PERIOD_NS, int(node["netNanos"]) / PERIOD_NS)
            for node in nodes[1:4]] == [("main", 60, 45), ("handle", 50, 35), ("hash", 45, 30)]


def test_real_probes_are_not_net_time(daemon):
    path = daemon.record(workload("handoffs"), "calling", 50000, flags=["--count", "hot"]).path
    assert calls(path) == {"hot": 50000}
    node = next(node for node in viewing.read_tsv(export("tsv", path)) if node["name"] == "calling")
    assert int(node["netNanos"]) < 0.9 * int(node["totalNanos"])


def test_normalize_by_a_function(source, tmp_path):
    assert viewing.folded(source, "--normalize", "handle") == viewing.folded(
        source, "--normalize", 400)
    assert calls(source, "--normalize", "handle", "--tid", 101) == {"handle": 1, "hash": 30}
    main = next(row for row in rows("diff", source, counted(tmp_path / "b", 200), "--normalize",
                                    "handle") if row["function"] == "main")
    assert (main["before_samples"], main["after_samples"]) == (60 / 400, 60 / 800)


def test_refusals(source, tmp_path):
    for function, words in [("main", "record --count 'main'"), ("never", "no selected thread"),
                            ("ha*", "both handle and hash")]:
        assert words in refusal("report", "-i", source, "--normalize", function)
    assert "record --count" in refusal("report", "-i", server(tmp_path), "--sort", "calls")
    assert "does not apply" in refusal("export", "--pstats", "--normalize", "handle", status=2)
