"""annotate on a real recording of lines with known shares, and on the samples that perf took."""

import collections
import json
import pathlib
import re
import sys

import pytest

import perf_peer
from profiling import ctl, run, workload

sys.path.append(str(pathlib.Path(__file__).parent / "views"))
from binaries import sample_at  # noqa: E402

PROGRAM = workload("hot_lines")


def rows(*arguments):
    return json.loads(ctl(*arguments, "--json").stdout)


def by_mark(listing, key):
    return {mark[1]: row[key] for row in listing
            if (mark := re.search(r"/\* ([A-Z]+) \*/", row["text"]))}


def test_planted_lines_get_their_shares(daemon):
    path = daemon.record(PROGRAM, 1, rate=1999).path
    listing = rows("annotate", "planted", "--user-only", "-i", path)
    shares = {"COOL": 0.1, "HOT": 0.4, "INLINES": 0.2}
    assert by_mark(listing, "self_share") == pytest.approx({**shares, "CALLS": 0}, abs=0.07)
    assert by_mark(listing, "total_share") == pytest.approx({**shares, "CALLS": 0.3}, abs=0.07)
    function = next(row for row in rows("report", "--user-only", "-i", path)
                    if row["function"] == "planted")
    for form in listing, rows("annotate", "planted", "--asm", "--user-only", "-i", path):
        for key in "self_samples", "samples":
            assert sum(row[key] for row in form) == function[key]


def test_lines_and_instructions_have_the_counts_that_perf_gives_them(tmp_path):
    data = tmp_path / "perf.data"
    run(*perf_peer.RECORD, "-c", 250_000, "-o", data, PROGRAM, 0.2)
    start = int(re.search(r"(\w+) t planted", run("nm", PROGRAM).stdout)[1], 16)
    addresses = [start + int(offset, 16) for offset in re.findall(
        r" planted\+(\w+)", run("perf", "script", "-i", data, "-F", "ip,sym,symoff").stdout)]
    assert len(addresses) > 100
    source = sample_at(addresses, PROGRAM, tmp_path, "planted")

    report = run("perf", "report", "-i", data, "--stdio", "-n", "--no-inline", "--sort",
                 "sym,srcline").stdout
    lines = collections.Counter()
    for count, line in re.findall(r"(\d+) +\[\.\] planted +hot_lines.c:(\d+)", report):
        lines[int(line)] += int(count)
    assert {row["line"]: row["self_samples"]
            for row in rows("report", "--hot-lines", "-i", source)} == lines

    listing = run("perf", "annotate", "-i", data, "--stdio", "-n", "-s", "planted").stdout
    assert {int(row["address"], 16): row["self_samples"]
            for row in rows("annotate", "planted", "--asm", "-i", source)} == {
        int(address, 16): int(count)
        for count, address in re.findall(r"^ *(\d+) +: +([0-9a-f]+): ", listing, re.M)}
