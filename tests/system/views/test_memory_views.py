"""Every view of a memory recording is in bytes, or says why it does not apply."""

import json
import re

import pytest

from recordings import Recording, growing_server, server
from tmux import Terminal
from viewing import (THPROFCTL, export, folded, graphviz, pprof, read_tsv, refusal, rows, run,
                     speedscope_stacks, svg_titles, text, tool)

MIB = 1 << 20
A_TIME = r"\d (ns|us|ms|s)\b"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return growing_server(tmp_path_factory.mktemp("memory"))


def test_folded_lines_count_bytes(source):
    stacks = folded(source)

    assert stacks["app;main;load_table"] == 64 * MIB and sum(stacks.values()) == 100 * MIB
    assert folded(source, "--unit", "bytes") == stacks
    assert folded(source, "--unit", "samples")["app;main;load_table"] == 32


def test_the_real_readers_see_bytes(source):
    top = pprof(export("pprof", source), "-top", "-unit=MB")
    annotated = tool("callgrind_annotate", export("callgrind", source))
    speedscope = export("speedscope", source)
    table = {row["name"]: row for row in read_tsv(export("tsv", source))}

    assert "Type: memory" in top and re.search(r"64MB .* load_table", top)
    assert "Bytes Samples" in annotated and re.search(r"67,108,864 .*load_table", annotated)
    assert {each["unit"] for each in json.loads(speedscope.read_text())["profiles"]} == {"bytes"}
    assert sum(size for each in speedscope_stacks(speedscope).values()
               for _, size in each) == 100 * MIB
    assert table["serve"]["totalBytes"] == str(36 * MIB) and "Nanos" not in str(table)
    assert ("main", "load_table", "64.0 MiB") in graphviz(export("dot", source))[1]
    assert any(re.match(r"load_table .*64.0 MiB, 64.0%", title) for title in svg_titles(
        export("svg", source, "--unit", "bytes").read_text()))


def test_json_is_read_back_as_bytes(source):
    path = export("json", source)
    document = json.loads(path.read_text())

    assert [document[key] for key in ("version", "value", "unit")] == [2, "memory", "bytes"]
    assert text("report", "-i", path) == text("report", "-i", source)
    path.write_text(json.dumps({**document, "value": "joules"}))
    assert "upgrade thprof" in refusal("report", "-i", path)


def test_threads_are_ranked_by_bytes_and_keep_their_cpu_time(source):
    table = rows("threads", "-i", source)
    shown = text("threads", "-i", source)

    assert [(row["name"], row["sampled_bytes"], row["cpu_ns"]) for row in table[:2]] == [
        ("app", 64 * MIB, 51_000_000), ("io-1", 32 * MIB, 300_000_000)]
    assert "sampled_ns" not in table[0]
    assert table[1]["pool_imbalance"] == pytest.approx(3 * 32 / 36)
    assert re.search(r"io-1 .* 32.0% +32.0 MiB +300 ms", shown)
    assert re.search(r" 36.0% +0 +32.0 MiB +2.67x", shown)
    assert all(row["cpu_ns"] < 10**9 for row in rows("threads", "-i", source, "--by", "pool"))


@pytest.mark.parametrize("options", [[], ["--tree"], ["--function", "parse"], ["--normalize", 2]],
                         ids=str)
def test_no_table_of_a_report_has_a_time(source, options):
    shown = re.sub("Run time.*", "", text("report", "-i", source, *options))

    assert "MiB" in shown and not re.search(A_TIME, shown)
    for row in rows("report", "-i", source, *options):
        assert row["total_bytes"] >= 2 * MIB
        assert not any(value for key, value in row.items() if "_ns" in key)


def counted(path, grown, freed, **others):
    recording = Recording()
    recording.grow(recording.thread(100, "app"), ["main"], 100 * MIB, time_us=1000)
    recording.grow(recording.thread(101, "other"), ["main"], 20 * MIB)
    recording.count("rss_grown_bytes", grown * MIB)
    recording.count("rss_freed_bytes", freed * MIB)
    for name, size in others.items():
        recording.count(f"rss_{name}_bytes", size * MIB)
    return recording.save(path / "counted.data")


def test_the_kernels_count_is_held_against_the_samples(tmp_path):
    assert "120 MiB differs from the kernel's count of 200 MiB" in run(
        "threads", "-i", counted(tmp_path, 200, 0)).stderr
    part = export("json", counted(tmp_path, 120, 0), "--tid", 101)
    assert not run("threads", "-i", part).stderr


@pytest.mark.parametrize("freed, others, note", [
    (90, {"start": 10, "end": 45},
     "90.0 MiB was freed meanwhile, and resident memory grew by 35.0 MiB in all, to 45.0 MiB;"),
    (1, {"start": 50, "end": 48, "exited": 120, "largest_exit": 4},
     "120 MiB went back as processes exited or called exec, and resident memory shrank by 2.00"),
    (90, {"exited": 35, "largest_exit": 35},
     "90.0 MiB was freed meanwhile, so resident memory had grown by 35.0 MiB when the target"),
    (0, {"exited": 125, "largest_exit": 20},
     "125 MiB went back as processes exited or called exec, at most 20.0 MiB at once;"),
    (90, {}, "90.0 MiB was freed meanwhile; the stacks"),
    (0, {"exited": 125, "largest_exit": 124}, None),
])
def test_growth_that_is_gone_has_a_note_with_a_true_net(tmp_path, freed, others, note):
    shown = text("report", "-i", counted(tmp_path, 125, freed, **others))

    assert f"Note: in the whole recording, {note}" in shown if note else "Note" not in shown


@pytest.mark.parametrize("view", [
    ["report"], ["report", "--json"], ["report", "--from", "0.5ms"], ["threads", "--tid", 101],
    ["export", "--folded"], ["top"]], ids=str)
def test_every_view_has_that_note_once(tmp_path, view):
    result = run(*view, "-i", counted(tmp_path, 125, 90))
    said = result.stdout.decode() + result.stderr

    assert said.count("90.0 MiB was freed") == 1


def test_a_diff_is_in_bytes(source, tmp_path):
    recording = Recording()
    recording.grow(recording.thread(100, "app"), ["main", "load_table"], 16 * MIB, 500)
    before = recording.save(tmp_path / "before.data")
    first = rows("diff", before, source)[0]
    shown = text("diff", before, source)

    assert (first["before_self_bytes"], first["after_self_bytes"]) == (16 * MIB, 64 * MIB)
    assert "+48.0 MiB" in shown and not re.search(f"{A_TIME}|time", shown)
    assert f"load_table {16 * MIB} {64 * MIB}\n" in text("diff", "--folded", before, source)
    assert "before 16.0 MiB, after 64.0 MiB" in text("diff", "--svg", before, source)
    assert "only AFTER is a recording of memory" in refusal("diff", server(tmp_path), source)


def test_outliers_go_by_bytes_and_not_by_samples(tmp_path):
    """Each worker has as many samples in "cache", but those of one are far larger."""
    recording = Recording()
    for number in range(4):
        thread = recording.thread(101 + number, f"worker-{number}")
        for _ in range(100):
            recording.grow(thread, ["start_thread", "work", "parse"], 64 << 10)
            recording.grow(thread, ["start_thread", "work", "cache"], 4096 if number else 64 << 10)
    path = recording.save(tmp_path / "workers.data")
    (finding,) = rows("outliers", "-i", path)

    assert (finding["tid"], finding["function"], finding["share"]) == (101, "cache", 0.5)
    assert finding["excess_bytes"] == pytest.approx((0.5 - 1 / 17) * 200 * (64 << 10))
    assert not re.search(f"{A_TIME}|TIME", text("outliers", "-i", path))


def test_top_replays_growth(source, tmp_path):
    assert re.search(r"GROWN .*\n *100 +app .* 64.0 MiB", text("top", "-i", source))
    with Terminal(THPROFCTL, "top", "-i", source, cwd=tmp_path) as terminal:
        terminal.see(", memory", "GROWN", r"RSS \[.*peak \+[\d.]+ MiB/s")
        terminal.press("{")
        terminal.see(r"app +64.0 MiB")


@pytest.mark.parametrize("arguments, cause", [
    (["why"], "only the growth of memory"),
    (["wakers"], "does not say who woke whom"),
    (["threads", "--state", "running"], "only the growth of memory"),
    (["threads", "--reason", "lock"], "only the growth of memory"),
    (["report", "--active"], "only the growth of memory"),
    (["export", "--folded", "--follow-waits"], "only the growth of memory"),
    (["export", "--folded", "--unit", "ns"], "use --unit bytes"),
    (["export", "--pstats"], "can hold only seconds"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_what_needs_time_is_refused(source, arguments, cause):
    assert cause in refusal(*arguments, "-i", source)


def test_time_is_not_given_in_bytes(tmp_path):
    assert "record --memory" in refusal("export", "--folded", "--unit", "bytes", "-i",
                                        server(tmp_path))
