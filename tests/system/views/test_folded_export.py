"""Folded lines, and the VIEW options as they show in them."""

import os
import re

import pytest

from recordings import LOST, PERIOD_NS, TRUNCATED, Frame, Recording, kernel, server
from viewing import GROUPINGS, flamegraph_titles, folded, refusal, run, text

AWKWARD_NAMES = ["worker 3", "7", " 7", "a;b", "", " ", "x\n7", "\x1b[31m 1", b"half \xe2\x82",
                 "pi 3.14", "end 3.", "tail 4 ", "tab\t5", "wide\u30006", "arabic \u0663", "# 1",
                 "#", "a 1 2", "\u20289"]


@pytest.mark.parametrize("grouping, line, count", [
    ("thread", "app (100);io-1 (101);start_thread;serve;parse", 5),
    ("name", "app;io-2;start_thread;serve;parse", 20),
    ("pool", "app;io-*;start_thread;serve;parse", 25),
    ("process", "app;start_thread;serve;write;ksys_write_[k]", 40),
])
def test_groupings(tmp_path, grouping, line, count):
    stacks = folded(server(tmp_path), "--by", grouping)
    assert stacks[line] == count
    assert sum(stacks.values()) == 100


def test_the_recording_sets_the_default_grouping_and_file(tmp_path):
    recording = Recording(grouping="thread")
    recording.add(recording.thread(101, "w"), ["f"])
    recording.save(tmp_path / "thprof.data")
    assert text("export", "--folded", cwd=tmp_path) == "app (100);w (101);f 1\n"
    assert text("export", "--folded", "--by", "process", cwd=tmp_path) == "app;f 1\n"


@pytest.mark.parametrize("arguments, total", [
    (["--pid", "200"], 10), (["--pid", "100,200"], 100), (["--tid", "101", "--tid", "102"], 80),
    (["--thread", "io-*"], 80), (["--thread", "cron", "--thread", "app"], 20),
    (["--focus", "pars?"], 40), (["--focus", "ksys_write_[k]"], 40), (["--user-only"], 100),
    (["--focus", "ksys_*", "--user-only"], 40), (["--tid", "101", "--focus", "parse"], 20),
    (["--normalize", "8"], 12.5), (["--unit", "ns"], 100 * PERIOD_NS),
])
def test_filters_and_units(tmp_path, arguments, total):
    assert sum(folded(server(tmp_path), *arguments).values()) == total


def test_user_only_gives_kernel_time_to_the_caller(tmp_path):
    assert folded(server(tmp_path), "--user-only")["app;start_thread;serve;write"] == 40


def test_keep_empty(tmp_path):
    source = server(tmp_path)
    assert folded(source, "--per-thread", "--keep-empty") == {
        **folded(source, "--per-thread"), "app (100);io-10 (103)": 0}


def test_suffixes_and_markers(tmp_path):
    recording = Recording()
    thread = recording.thread(101, "w")
    recording.add(thread, [TRUNCATED, Frame("run", "python", file="/srv/a.py", line=3),
                           Frame("hot", "jit"), Frame("tiny", "inlined"), kernel("fault")])
    recording.add(thread, [LOST], 2)
    recording.add(0, [LOST], 3)
    result = run("export", "--folded", "-i", "-", input=recording.encode())
    assert result.stdout.decode().splitlines() == [
        "[lost] 3", "app;[lost] 2", "app;[truncated];run (a.py);hot_[j];tiny_[i];fault_[k] 1"]
    assert "5 of 6 samples (83.3%) were lost" in result.stderr


def test_renamed_and_reused_threads(tmp_path):
    recording = Recording(grouping="thread")
    recording.add(recording.thread(101, "w", start=9), ["f"], 4)
    recording.add(recording.thread(101, "old"), ["f"], 1)
    recording.add(recording.thread(101, "w"), ["f"], 2)
    recording.add(recording.thread(100, "app", start=20, process_start=20), ["f"], 8)
    assert folded(recording.save(tmp_path / "a.data")) == {
        "app (100);old (101);f": 1, "app (100);w (101);f": 2, "app (100);w (101#2);f": 4,
        "app (100#2);app (100);f": 8}


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_flamegraph_draws_an_ordinary_graph_of_awkward_names(grouping):
    recording = Recording()
    for tid, name in enumerate(AWKWARD_NAMES, 101):
        thread = recording.thread(tid, name, pid=tid, process=name)
        recording.add(thread, [], 2)
        recording.add(thread, ["main", name], 3)
    recording.add(0, [], 1)
    output = text("export", "--folded", "--by", grouping, "-i", "-", input=recording.encode())
    titles = flamegraph_titles(output)
    assert f"all ({5 * len(AWKWARD_NAMES) + 1} samples, 100%)" in titles
    # A differential graph has a change after the share.
    assert all(re.search(r" samples, [\d.]+%\)$", title) for title in titles)
    assert "main;worker (3) 3\n" in output
    assert text("export", "--folded", "-i", "-", input=output.encode()) == output


def test_lines_are_in_byte_order_where_one_name_begins_another(tmp_path):
    recording = Recording()
    thread = recording.thread(101, "w")
    for name in "a", "a b", "a (x)", "a.", "a:", "a<", "a 5x", "ab":
        recording.add(thread, [name], 5)
        recording.add(thread, [name, "z"], 5)
    assert len(folded(recording.save(tmp_path / "a.data"))) == 16


def test_no_samples_is_a_notice(tmp_path):
    recording = Recording()
    recording.thread(101, "asleep")
    result = run("export", "--folded", "-i", recording.save(tmp_path / "a.data"))
    assert result.stdout == b"" and "no CPU samples" in result.stderr
    assert "pass the filters" in run("report", "-i", server(tmp_path), "--focus", "none").stderr


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "name a format"), (["--folded", "--svg"], 2, "choose one"),
    (["--folded", "--by", "core"], 2, "pool, unit or cpu"),
    (["--folded", "--tid", "1,,2"], 2, "takes ids"), (["--folded", "stray"], 2, "after -i"),
    (["--folded", "--normalize", "0"], 2, "takes a number"),
    (["--pprof", "--normalize", "2"], 2, "does not apply to --pprof"),
    (["--folded", "-o", "folder/"], 2, "names a folder"),
    (["--folded", "--tid", "9"], 1, '"thprofctl threads" lists'),
    (["--folded", "--pid", "101"], 1, "101 is a thread of process 100"),
    (["--folded", "-o", "no/such"], 1, "cannot write no/such"),
    (["--folded", "-o", "/dev/full"], 1, "No space left"),
    (["--folded", "-o", "./server.data"], 1, "is also the input"),
])
def test_wrong_requests(tmp_path, arguments, status, message):
    source = server(tmp_path)
    before = source.read_bytes()
    assert message in refusal("export", "-i", source, *arguments, status=status, cwd=tmp_path)
    assert os.listdir(tmp_path) == [source.name] and source.read_bytes() == before


def test_a_failed_export_leaves_the_old_output(tmp_path):
    old = tmp_path / "out"
    old.write_text("precious")
    assert '"thprofctl record"' in refusal("export", "--folded", "-o", old, cwd=tmp_path)
    assert old.read_text() == "precious"
