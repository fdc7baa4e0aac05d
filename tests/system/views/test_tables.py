"""threads, report and diff, on recordings with known contents."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import unicodedata

import pytest

import viewing
from recordings import LOST, PERIOD_NS, TRUNCATED, Frame, Module, Recording, server
from viewing import refusal, rows, run, text


def pick(table, *keys):
    return [tuple(row[key] for key in keys) for row in table]


def on_terminal(*arguments, width=80, **variables):
    """The exit status, and all that the terminal got."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    process = subprocess.Popen([viewing.THPROFCTL, *arguments], stdout=theirs, stderr=theirs,
                               env={**viewing.ENVIRONMENT, "TERM": "xterm", **variables})
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while block := terminal.read(4096):
                output += block
        except OSError:
            pass  # Linux reports the end of a terminal as EIO.
    return process.wait(), output.decode()


def columns(line):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in line)


def test_threads(tmp_path):
    table = rows("threads", "-i", server(tmp_path))
    assert pick(table, "tid", "samples") == [(101, 60), (102, 20), (100, 10), (200, 10), (103, 0)]
    assert table[0] == {
        **dict.fromkeys(["running_ns", "runnable_ns", "blocked_ns", "unknown_ns", "wait_reason",
                         "wait_reason_share", "title", "unit"]),
        "tid": 101, "name": "io-1", "name_share": 1, "pid": 100, "process": "app", "pool": "io-*",
        "pool_imbalance": 2.25, "samples": 60, "share": 0.6, "sampled_ns": 60 * PERIOD_NS,
        "cpu_ns": 300_000_000, "runqueue_ns": 2_000_000, "voluntary_switches": 20,
        "involuntary_switches": 3, "hottest_function": "ksys_write",
        "hottest_share": pytest.approx(2 / 3), "own_function": "ksys_write",
        "own_share": pytest.approx(2 / 3)}
    assert table[4]["hottest_function"] is None


def test_threads_for_people(tmp_path):
    lines = [line.split() for line in text("threads", "-i", server(tmp_path)).splitlines()]
    assert lines[1] == "101 io-1 100 app 60 60.0% 300 ms 2.00 ms 20 3 67% ksys_write_[k]".split()
    assert lines[-1] == "io-* app 3 80.0% 0 300 ms 2.25x 101".split()


def test_threads_by_pool_and_normalized(tmp_path):
    table = rows("threads", "-i", server(tmp_path), "--by", "pool", "--normalize", "4")
    assert pick(table, "name", "threads", "samples", "cpu_ns", "voluntary_switches", "imbalance",
                "busiest_tid")[0] == ("io-*", 3, 20, 100_000_000, 7.5, 2.25, 101)


def test_a_row_is_a_real_thread_under_its_last_name(tmp_path):
    recording = Recording()
    recording.add(recording.thread(101, "new", seen=9, usage=(5, 0, 0, 0)), ["f"], 4)
    recording.add(recording.thread(101, "app", seen=2, usage=(2, 0, 0, 0)), ["f"], 2)
    recording.add(recording.thread(101, "new", start=7, usage=(1, 0, 0, 0)), ["f"], 1)
    source = recording.save(tmp_path / "a.data")
    assert pick(rows("threads", "-i", source), "tid", "name", "samples", "cpu_ns") == [
        (101, "new", 6, 7), (101, "new", 1, 1)]
    assert pick(rows("threads", "-i", source, "--by", "name"), "name", "threads") == [
        ("new", 2), ("app", 1)]


def test_a_renamed_threads_time_is_divided_among_its_names(tmp_path):
    recording = Recording()
    recording.add(recording.thread(101, "app"), ["f"], 1)
    recording.add(recording.thread(101, "importer"), ["f"], 60)
    recording.add(recording.thread(101, "indexer"), ["f"], 29)
    recording.add(recording.thread(101, "mailer", seen=9, usage=(1000, 0, 0, 0)), ["f"], 10)
    source = recording.save(tmp_path / "a.data")
    assert pick(rows("threads", "-i", source, "--by", "name"), "name", "samples", "cpu_ns") == [
        ("importer", 60, 600), ("indexer", 29, 290), ("mailer", 10, 100), ("app", 1, 10)]
    assert pick(rows("threads", "-i", source, "--by", "pool"), "name", "cpu_ns") == [
        ("importer", 600), ("indexer", 290), ("mailer", 110)]
    assert pick(rows("threads", "-i", source), "name", "name_share", "cpu_ns") == [
        ("mailer", pytest.approx(0.1), 1000)]
    assert "mailer 10%, importer 60%, ..." in text("threads", "-i", source)


def test_report(tmp_path):
    source = server(tmp_path)
    table = rows("report", "-i", source, "--per-thread", "--tid", "101")
    assert pick(table, "function", "module", "tid", "self_samples", "samples", "calls")[:2] == [
        ("ksys_write", "[kernel]", 101, 40, 40, None), ("parse", "app", 101, 20, 20, None)]
    assert pick(rows("report", "-i", source, "--sort", "total", "--top", "1"),
                "group", "function", "total_ns") == [
        ("app", "serve", 80 * PERIOD_NS), ("cron", "tick", 10 * PERIOD_NS)]
    page = text("report", "-i", source)
    assert "Run time: 10.0 s at 199 Hz\nThreads: 5, samples: 100 (503 ms), functions: 8\n" in page
    assert "app: 452 ms, 90.0% of all" in page


def test_callers_and_callees(tmp_path):
    source = server(tmp_path)
    assert pick(rows("report", "-i", source, "--function", "parse"),
                "relation", "function", "samples") == [
        ("caller", "serve", 40), ("caller", "parse", 15), ("function", "parse", 40),
        ("callee", "parse", 15)]
    assert "matches" in refusal("report", "-i", source, "--json", "--function", "none")


def test_the_tree_is_pruned_within_each_group(tmp_path):
    table = rows("report", "-i", server(tmp_path), "--tree", "--min-percent", "20")
    assert pick(table, "depth", "name") == [
        (0, "app"), (1, "start_thread"), (2, "serve"), (3, "parse"), (3, "write"),
        (4, "ksys_write_[k]"), (0, "cron"), (1, "main"), (2, "tick")]


def test_quality_is_rounded_down(tmp_path):
    recording = Recording()
    thread = recording.thread(101, "w")
    recording.add(thread, ["main"], 2)
    recording.add(thread, [TRUNCATED, "main"], 1)
    assert "66.6% whole, 100.0% named" in text("report", "-i", recording.save(tmp_path / "a.data"))


def test_quality_and_modules(tmp_path):
    stripped, bare = Module("/lib/libz.so", "cd" * 20, flags=2), Module("/opt/asm.so", flags=4)
    unnamed = Frame("libz.so+0x10", module=stripped, unnamed=True)
    recording = Recording()
    thread = recording.thread(101, "w")
    recording.add(thread, ["main"], 60)
    recording.add(thread, ["main", Frame("deflate", module=stripped)], 10)
    recording.add(thread, ["main", Frame("deflate", module=stripped), unnamed, unnamed], 20)
    recording.add(thread, [TRUNCATED, Frame("crc", module=bare)], 10)
    recording.add(0, [LOST], 25)
    recording.count("truncated.no_table", 10)
    recording.count("lost.ring_full", 25)
    source = recording.save(tmp_path / "a.data")
    page = text("report", "-i", source)
    assert "90.0% whole, 80.0% named, 25 lost" in page
    assert "no_table 10" in page and "ring_full 25" in page
    assert pick([rows("report", "--summary", "-i", source)], "samples", "whole_samples",
                "named_samples", "lost_by_reason") == [(125, 90, 80, {"ring_full": 25})]
    assert pick(rows("report", "--modules", "-i", source), "module", "samples", "unnamed_samples",
                "stripped", "no_unwind") == [
        ("libz.so", 30, 20, True, False), ("asm.so", 10, 0, False, True)]


@pytest.mark.parametrize("command", ["threads", "report", "report --tree"])
@pytest.mark.parametrize("width", [60, 80])
def test_tables_fit_the_terminal(tmp_path, command, width):
    recording = Recording(grouping="thread")
    for tid, name in (4000001, "日本語の名前"), (4000002, "a-long-name-015"):
        recording.add(recording.thread(tid, name), ["main", name * 20], 9999)
    source = recording.save(tmp_path / "a.data")
    status, output = on_terminal(*command.split(), "-i", source, width=width, NO_COLOR="1")
    assert status == 0 and "\x1b" not in output and ".." in output
    assert max(map(columns, output.splitlines())) <= width


def test_wide_characters_stay_aligned(tmp_path):
    recording = Recording()
    for tid, name in (101, "日本語"), (102, "abc"):
        recording.add(recording.thread(tid, name), ["f"])
    lines = text("threads", "-i", recording.save(tmp_path / "a.data")).splitlines()
    assert columns(lines[1]) == columns(lines[2])


def test_colour_and_binary_formats_on_a_terminal(tmp_path):
    source = server(tmp_path)
    assert "\x1b[1m" in on_terminal("threads", "-i", source)[1]
    assert "\x1b" not in on_terminal("threads", "--json", "-i", source)[1]
    for name in "--pstats", "--pprof":
        status, output = on_terminal("export", name, "-i", source)
        assert status == 1 and "use -o FILE" in output


@pytest.fixture
def pair(tmp_path):
    """The second is half as long and sampled twice as often, by threads with other ids."""
    before, after = Recording(20, period_ns=10**7), Recording(10, period_ns=5 * 10**6)
    for recording, tids, costs in (
            (before, (1, 2), {"same": 100, "grew": 50, "gone": 30}),
            (after, (7, 8), {"same": 100, "grew": 150, "new": 20})):
        for tid in tids:
            for name, count in costs.items():
                recording.add(recording.thread(100 + tid, f"w{tid}", pid=tids[0]), ["run", name],
                              count)
    return before.save(tmp_path / "before.data"), after.save(tmp_path / "after.data")


def test_diff_table(pair):
    assert pick(rows("diff", *pair), "group", "function", "before_self_ns", "after_self_ns") == [
        ("app / w*", "grew", 0.5e9, 1.5e9), ("app / w*", "gone", 0.3e9, 0),
        ("app / w*", "new", 0, 0.2e9), ("app / w*", "run", 0, 0), ("app / w*", "same", 1e9, 1e9)]
    assert re.search(r"\+1.00 s +500 ms +1.50 s +3.00x +app / w\* +grew", text("diff", *pair))
    for scale, before in ("none", 3.6e9), ("total", 2.7e9):
        table = rows("diff", "--scale", scale, *pair)
        assert sum(row["before_self_ns"] for row in table) == before


def test_diff_lines_draw_a_differential_graph(pair):
    output = text("diff", "--folded", *pair)
    assert output == ("app;w*;run;gone 60 0\napp;w*;run;grew 100 300\napp;w*;run;new 0 40\n"
                      "app;w*;run;same 200 200\n")
    assert "grew (300 samples, 55.56%; +37.04%)" in viewing.flamegraph_titles(output)


def test_diff_svg(pair):
    picture = text("diff", "--svg", *pair)
    assert "gone (before 300 ms, after 0)" in viewing.svg_titles(picture)
    colours = {name: bytes.fromhex(fill) for name, fill in
               re.findall(r'<title>(\w+) .*?fill="#(\w+)"', picture)}
    assert colours["grew"][0] > colours["grew"][2] and colours["gone"][0] < colours["gone"][2]
    assert len(set(colours["same"])) == 1


def test_diff_of_folded_text(tmp_path):
    before = tmp_path / "before.folded"
    before.write_text("a 1\nb 2\n")
    result = run("diff", "--folded", before, "-", input=b"a 5\n")
    assert result.stdout == b"a 1 5\nb 2 0\n" and "nothing is scaled" in result.stderr
    assert "no duration" in refusal("diff", "--scale", "duration", before, before)


@pytest.mark.parametrize("command", [
    "diff one", "diff - -", "diff a b --per-thread", "diff a b --svg --json", "diff a b -o c",
    "report --tree --modules", "report --tree --top 3", "report --sort name", "report --top x",
    "report --min-percent 1", "outliers --by pool", "threads --tree"])
def test_wrong_usage(command):
    assert f"thprofctl {command.split()[0]} --help" in refusal(*command.split(), status=2)


@pytest.mark.parametrize("end", ["UPDATE waiting", "注文の更新"])
def test_a_narrow_table_keeps_both_ends_of_a_title(tmp_path, end):
    made = Recording()
    title = f"postgres: shop orders 192.168.100.200(54321) {end}"
    made.add(made.thread(100, "postgres", process="postgres", title=title), ["main"])
    path = made.save(tmp_path / "titled.data")

    for grouping in ("thread", "process"):
        _, shown = on_terminal("threads", "--by", grouping, "-i", path, width=90)
        assert re.search(rf"postgres:[^.]*\.\.\S* {end} ", shown), shown
