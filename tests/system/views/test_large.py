"""Inputs with more call tree nodes or threads than a view keeps."""

import json
import resource

import pytest

from pages import ExportedPage
from recordings import MAGIC, PERIOD_NS, STACKS, Recording, record, varints
from viewing import SANITIZED, rows, run

# Past 30 million nodes. Hashing as many would take the sanitized build a minute.
SEGMENTS, CHAINS, DEPTH = 2 if SANITIZED else 16, 120, 16000
COMMON = SEGMENTS * 1000
RARE = SEGMENTS * CHAINS


def segment(number):
    """Rare stacks main;branchN;recur;...;recur;leaf, which share only main, and a common one."""
    recording = Recording(grouping="thread")
    busy, quiet = recording.thread(101, "busy"), recording.thread(102, "quiet")
    recording.add(busy, ["main", "common", "inner", "leaf"], 1000)
    recording.add(quiet, ["main"] + ["climb"] * 50, 1, time_us=number * 100_000 + 1)
    recur, leaf = (recording._frame(name) for name in ("recur", "leaf"))
    branches = [recording.stack(["main", f"branch{number * CHAINS + i}"]) for i in range(CHAINS)]
    last = len(recording.ids[STACKS])
    for branch in branches:
        recording.records.append(record(STACKS, varints(DEPTH, last + 1 - branch) + varints(1) * (
            DEPTH - 1) + varints(recur) * (DEPTH - 1) + varints(leaf)))
        last += DEPTH
        recording.samples.append((recording.samples[0][0], busy, last, 1))
    return recording.encode()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.data"
    path.write_bytes(b"".join(segment(n)[len(MAGIC) + 4 if n else 0:] for n in range(SEGMENTS)))
    return path


def within(megabytes):
    def cap():
        # ASan reserves terabytes of addresses.
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

    return {"preexec_fn": cap}


def test_tables_are_exact_without_a_call_tree(large):
    result = run("report", "--json", "--tid", 101, "-i", large, **within(400))
    table = {row["function"]: (row["self_samples"], row["samples"])
             for row in json.loads(result.stdout)}

    assert "too low" not in result.stderr
    assert table == {"main": (0, COMMON + RARE), "leaf": (COMMON + RARE, COMMON + RARE),
                     "common": (0, COMMON), "inner": (0, COMMON), "recur": (0, RARE),
                     **{f"branch{i}": (0, 1) for i in range(RARE)}}
    assert [(row["name"], row["sampled_ns"], row["hottest_function"])
            for row in rows("threads", "-i", large, **within(400))] == [
        ("busy", (COMMON + RARE) * PERIOD_NS, "leaf"), ("quiet", SEGMENTS * PERIOD_NS, "climb")]
    assert rows("report", "--summary", "-i", large, **within(400))["functions"] == RARE + 6


def test_a_range_has_the_totals_of_its_own_stacks(large):
    table = rows("report", "-i", large, "--from", "50ms", **within(400))

    assert {row["function"]: row["samples"] for row in table} == {
        "main": SEGMENTS - 1, "climb": SEGMENTS - 1}


def test_a_call_tree_is_pruned_with_a_notice(large):
    result = run("export", "--folded", "--by", "process", "-i", large, **within(2500))
    lines = dict(line.rsplit(" ", 1) for line in result.stdout.decode().splitlines())

    assert ("(10.7% of all) have [pruned]" in result.stderr) != SANITIZED
    assert lines.pop("app;main;common;inner;leaf") == str(COMMON)
    assert lines.pop("app;main" + ";climb" * 50) == str(SEGMENTS)
    assert len(lines) == RARE and set(lines.values()) == {"1"}
    assert all(line.endswith(";recur;leaf" if SANITIZED else ";recur;[pruned];leaf")
               for line in lines)


def test_a_page_adds_up_the_threads_that_it_cannot_hold(tmp_path):
    """The first of them is the busiest."""
    threads = 500_001
    lines = "".join(f"app (1);w-{tid} ({tid});run {9 if tid == 1 else 1}\n"
                    for tid in range(1, threads + 1))
    result = run("export", "--html", "-i", "-", "-o", tmp_path / "page.html", input=lines.encode())
    tables = ExportedPage(tmp_path / "page.html").tables

    assert "the 450001 least busy are added up by pool" in tables["quality"]["reduction"]
    assert tables["quality"]["reduction"] in result.stderr
    assert tables["quality"]["delivered"] == threads + 8
    assert [(lane["name"], lane["tid"]) for lane in (tables["threads"][0], tables["threads"][-1])
            ] == [("w-1", 1), ("w-*", 0)]


def test_outliers_among_many_threads_that_share_a_deep_stack():
    recording = Recording()
    deep, odd = recording.stack([f"f{i}" for i in range(16000)]), recording.stack(["f0", "odd"])
    recording.samples = [(1, recording.thread(tid, "w"), deep, 30) for tid in range(1, 2001)]
    recording.samples.append((1, 1, odd, 30))
    result = run("outliers", "--json", "-i", "-", input=recording.encode(), **within(2000))

    assert [(row["tid"], row["function"]) for row in json.loads(result.stdout)] == [(1, "odd")]
    assert "by self time only" in result.stderr
