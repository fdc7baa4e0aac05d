"""-i reads the text of "perf script"."""

import collections
import re
import subprocess
import sys

import pytest

from viewing import FORMATS, add_up, export, folded, refusal, rows, run

# Its second thread has a name that looks like the fields after it.
PROGRAM = """
import ctypes, threading, time
def spin(name):
    ctypes.CDLL(None).prctl(15, name)
    start = time.thread_time()
    while time.thread_time() < start + 0.04:
        bytearray(1 << 18)
thread = threading.Thread(target=spin, args=[b"a [1] 2/3 4.5:"])
thread.start()
spin(b"main 7")
thread.join()
"""
RECORDINGS = {
    "flat": ["-e", "cpu-clock", "-F", 2000],
    "fp": ["-e", "task-clock", "-F", 2000, "-g", "--sample-cpu", "-k", "mono"],
    "dwarf": ["-e", "cpu-clock", "-F", 500, "--call-graph", "dwarf,4096"],
    "faults": ["-e", "page-faults", "-F", 5000, "-g"],
    "several": ["-e", "minor-faults/period=20/,cpu-clock,sched:sched_process_exit", "-g"],
    "untimed": ["-e", "cpu-clock", "--per-thread"],
}


def perf(*arguments):
    return subprocess.run(["perf", *map(str, arguments)], check=True, capture_output=True,
                          timeout=120).stdout


@pytest.fixture(scope="module", name="recorded")
def fixture_recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf")

    def recorded(name):
        if not (folder / name).exists():
            perf("record", "-q", "-N", "-B", "--no-bpf-event", *RECORDINGS[name], "-o",
                 folder / name, sys.executable, "-I", "-S", "-c", PROGRAM)
        return folder / name
    return recorded


def script(data, *options):
    path = data.with_suffix(".txt")
    path.write_bytes(perf("script", "-i", data, *options))
    return path


def perf_report(data, key):
    """For each event, the (key, samples, period) of each row."""
    output = perf("report", "-i", data, "--stdio", "--no-children", "--no-inline", "-g", "none",
                  "-t", "|", "-F", f"sample,period,{key}", "-s", key).decode()
    return {event: [(name.strip(), int(samples), int(period)) for samples, period, name
                    in re.findall(r"^ *(\d+) *\| *(\d+) *\|(.*)$", table, re.M)]
            for event, table in re.findall(r"^# Samples: .*? '(.*?)'(.*?)(?=^# Samples|\Z)", output,
                                           re.M | re.S)}


@pytest.mark.parametrize("name, options", [
    ("flat", []), ("flat", ["--header", "--ns", "-F", "+pid,+misc", "--show-task-events"]),
    ("fp", ["-F", "+pid,+tod", "--show-mmap-events"]), ("dwarf", ["--no-inline"]), ("untimed", [])])
def test_threads_and_functions_agree_with_perf_report(recorded, name, options):
    data = recorded(name)
    source = script(data, *options)
    by_thread, = perf_report(data, "pid").values()
    threads = rows("threads", "-i", source)
    assert {row["tid"]: row["samples"] for row in threads} == add_up(
        (int(label.split(":")[0]), samples) for label, samples, _ in by_thread)
    assert rows("report", "--summary", "-i", source)["total_ns"] == sum(row[2] for row in by_thread)
    assert "main 7" in {row["name"] for row in threads}
    assert name == "untimed" or "a [1] 2/3 4.5:" in {row["name"] for row in threads}
    if "+pid" in "".join(options):
        assert {(row["pid"], row["process"]) for row in threads} == {
            (min(row["tid"] for row in threads), "main 7")}

    by_symbol, = perf_report(data, "sym").values()
    assert add_up(((row["kind"] == "kernel", row["function"]), row["self_samples"])
                  for row in rows("report", "-i", source) if row["function"][0] != "[") == add_up(
        ((label[1] == "k", label[4:]), samples) for label, samples, _ in by_symbol
        if not re.match("0x|0+$", label[4:]))


@pytest.mark.parametrize("name", ["flat", "fp"])
def test_other_fields_and_clocks_change_no_function_and_no_time(recorded, name):
    def read(*options):
        source = script(recorded(name), "--ns", *options)
        return [add_up((row["function"], row["self_samples"])
                       for row in rows("report", "-i", source, *part) if row["function"][0] != "[")
                for part in ([], ["--from", "30ms"])]

    assert read() == read("--reltime", "-F", "+insn,+insnlen") == read(
        "--deltatime", "-F", "comm,tid,time,ip,sym") != [{}, {}]


def test_a_period_that_is_no_time_weighs_its_sample(recorded):
    data = recorded("faults")
    source = script(data)
    by_name, = perf_report(data, "comm").values()
    summary = rows("report", "--summary", "-i", source)
    assert summary["samples"] == pytest.approx(sum(row[1] for row in by_name))
    assert summary["total_ns"] is summary["whole_samples"] is None
    assert {stack: count / summary["samples"] for stack, count in add_up(
        (stack.split(";")[0], count) for stack, count in folded(source).items()).items()
    } == pytest.approx({name.replace("main 7", "main (7)"): period / sum(row[2] for row in by_name)
                        for name, _, period in by_name})
    for name in FORMATS:
        assert export(name, source).stat().st_size


def test_of_several_events_one_is_shown(recorded):
    data = recorded("several")
    source = script(data)
    expected = {event: sum(row[1] for row in table)
                for event, table in perf_report(data, "comm").items()}
    assert len(expected) == 3
    for event, samples in expected.items():
        assert rows("report", "--summary", "-i", source, "--event",
                    event.split("/")[0])["samples"] == samples
    result = run("report", "--summary", "-i", source)
    assert b"perf's cpu-clock" in result.stdout
    assert "sched:sched_process_exit (2)" in result.stderr and "--event" in result.stderr
    assert "only of" in refusal("report", "-i", source, "--event", "cycles")


def test_times_and_cpus_are_kept(recorded):
    data = recorded("fp")
    lines = perf("script", "-i", data, "--ns", "-F", "cpu,time").decode().split()
    times = [int(word.strip(":").replace(".", "")) for word in lines[1::2]]
    source = script(data, "--ns")
    assert {row["process"]: row["samples"] for row in rows("threads", "-i", source, "--by", "cpu")
            } == collections.Counter(f"cpu {int(word[1:-1])}" for word in lines[::2])
    assert rows("report", "--summary", "-i", source, "--to", "30ms")["samples"] == sum(
        time < times[0] + 30e6 for time in times)
    assert "does not tell the time of day" in refusal("report", "-i", source, "--from", "12:00")
    start_ns = rows("export", "-i", script(data, "--header"))["start_ns"]
    assert 0 < data.stat().st_mtime_ns - start_ns < 120e9
    assert "perf script" in refusal("report", "-i", data)


TEXT = """\
C2 CompilerThre 90/91 [003] 121.163435:     300 cpu_core/cycles/P: \n\
\tffffffff845b78d8 do_mmap+0x218 ([kernel.kallsyms])
\tffffffffc0001000 [unknown] (/lib/modules/6.18/xfs.ko.xz)
\t       b00000006 (cookie) ([unknown])

C2 CompilerThre 90/91 [003] 121.163447: DEFERRED CALLCHAIN [cookie: b00000006]
\t            11f4 next+0x24 (inlined)
\t            11f4 (anonymous namespace)::run(int (*)()) const+0x24 (/opt/my (old)/app (deleted))
\t           27304 __libc_start_main_impl+0x84 (inlined)

java 90/90 [011] 121.170000:     100 cpu_atom/cycles/P: \n\
\t    7f722d119786 JS:*add /srv/a.js:1:2+0x6 (/tmp/perf-90.map)
\t            1234 [unknown] (/usr/lib/libz.so.1+0x1234)
\t               0 [unknown] ([unknown])
\tffffffffffffffff [unknown] ([unknown])

java 90/90 [011] 121.170001: PERF_RECORD_LOST lost 12
"""


@pytest.mark.parametrize("save", [
    str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.encode("utf-16"), lambda text: text.expandtabs().rstrip().encode(),
    lambda text: re.sub(" +\n", "\n", "\n# a note\n" + text).encode()])
def test_the_frames_of_newer_perfs_however_they_are_saved(save):
    result = run("export", "--folded", "--per-thread", "-i", "-", input=save(TEXT))
    assert result.stdout.decode().splitlines() == [
        "java (90);C2 CompilerThre (91);__libc_start_main_impl;(anonymous namespace)::run(int (*)()"
        ") const;next_[i];[xfs.ko.xz]_[k];do_mmap_[k] 1.5",
        "java (90);java (90);[unknown];[libz.so.1];JS:*add /srv/a.js:1:2_[j] 0.5"]
    assert "perf lost 12" in result.stderr


def test_a_stray_line_is_refused_with_its_number():
    assert "line 18 is neither" in refusal("report", "-i", "-", input=TEXT.encode() + b"Warning:\n")


def test_the_address_of_data_is_no_frame():
    line = (b"  w 84 638.026956: 1 page-faults:     55b5396b2040 table+0x0 (/bin/w)"
            b"     55b539601000 fill+0x8 (/bin/w)\n")
    assert run("export", "--folded", "-i", "-", input=line).stdout == b"w;fill 1\n"
    assert "it has no times" in refusal("top", "-i", "-", input=line)
    assert "the text of perf has none" in run("report", "--lines", "-i", "-", input=line).stderr


SAMPLE = "w 84 638.026956: 1000 cpu-clock: \n\t1010 fill+0x8 (/bin/w)\n\t1200 main+0x2 (/bin/w)\n\n"


@pytest.mark.parametrize("end", ["w 8", "cpu-cl", "\t10", "fi", "main+0x2 (/bi"])
def test_a_sample_that_is_cut_short_is_left_out_with_a_warning(end):
    cut = SAMPLE + SAMPLE[:SAMPLE.index(end) + len(end)]
    result = run("export", "--folded", "-i", "-", input=cut.encode())
    assert result.stdout == b"w;main;fill 1\n" and "stops early" in result.stderr
    assert not run("export", "--folded", "-i", "-", input=SAMPLE.rstrip().encode()).stderr


def test_the_source_lines_of_perf_serve_annotate(tmp_path):
    (tmp_path / "w.c").write_text("one\ntwo\nthree\n")
    source = tmp_path / "text"
    source.write_text("".join(SAMPLE.replace("w)\n", f"w)\n  {place}\n", 1)
                              for place in ["w.c:2", "w.c:3", "w.c:3", "??:0"]))
    assert [(row["line"], row["samples"], row["text"], row["source_state"]) for row in rows(
        "annotate", "fill", "--source-dir", tmp_path, "-i", source) if row["samples"]] == [
        (None, 1, None, "missing"), (2, 1, "two", "found"), (3, 2, "three", "found")]
    assert [row["line"] for row in rows("report", "--hot-lines", "-i", source)] == [3, 2]
    assert [row["samples"] for row in rows("report", "-i", source)] == [4, 4]
