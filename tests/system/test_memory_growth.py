"""record --memory, against what the kernel says in smaps_rollup."""

import mmap
import re
import shlex
import shutil
from pathlib import Path

import pytest

from profiling import ctl, workload

MIB = 1 << 20
GROWTH = workload("growth")
WAYS = ["small_pages", "huge_pages", "shared_pages", "file_pages", "copied_file_pages",
        "system_call", "populated", "locked"]


def record(daemon, *command):
    return daemon.record(*command, flags=["--memory"], cwd=daemon.folder)


def grown_in(profile, function):
    return profile.count(lambda line: function in line.frames)


def truth(output):
    return {way: int(size) for way, size in map(str.split, output.splitlines())}


@pytest.fixture(scope="module")
def ways(daemon):
    """A process for each way, so that none's sampling is as coarse as another has made it."""
    sizes = {**dict.fromkeys([*WAYS, "zero_page", "forked", "crowd"], 8), "in_turns": 48}
    return record(daemon, "sh", "-c", "; ".join(
        shlex.join([str(GROWTH), way, str(size)]) for way, size in sizes.items()))


@pytest.mark.parametrize("way", WAYS)
def test_each_way_weighs_what_resident_memory_grew_by(ways, way):
    grown = truth(ways.result.stdout)[way]

    assert grown == pytest.approx(8 * MIB, rel=0.05)
    assert grown_in(ways, way) == pytest.approx(grown, rel=0.1)


def test_what_maps_no_new_page_is_no_growth(ways):
    assert truth(ways.result.stdout)["zero_page"] < MIB / 4
    assert grown_in(ways, "zero_page") < MIB / 4
    assert grown_in(ways, "copy_on_write") < MIB / 4


def test_a_fault_in_a_system_call_stands_under_the_call(ways):
    assert "main;system_call;read" in ways.callers_of("read")
    assert ways.whole_share() > 0.99


def test_a_pattern_is_not_in_step_with_the_samples(ways):
    assert 0.06 < grown_in(ways, "one_of_four") / grown_in(ways, "in_turns") < 0.5


def test_a_thread_that_grows_by_little_is_seen_beside_busy_ones(ways):
    assert grown_in(ways, "grow_little") == pytest.approx(24 * mmap.PAGESIZE, rel=0.2)
    assert grown_in(ways, "grow_much") == pytest.approx(8 * MIB, rel=0.1)


def test_the_total_agrees_with_the_kernel_and_is_split_by_kind(ways):
    summary = ways.table("report", "--summary")
    at_exits = sum(map(int, re.findall(r"^all (\d+)", ways.result.stdout, re.M)))

    assert summary["total_bytes"] == pytest.approx(at_exits, rel=0.1)
    assert summary["rss_grown_bytes"] == pytest.approx(at_exits, rel=0.05)
    assert summary["shared_bytes"] >= 7 * MIB and summary["anonymous_bytes"] > 90 * MIB
    assert summary["mismatch"] is None and "freed" not in ways.result.stderr
    assert re.search(r"wrote \S+: [\d.]+ MiB in \d+ samples", ways.result.stderr)


def test_running_processes_are_recorded_at_once_and_apart(daemon, processes):
    freeing, keeping = (
        processes.start(GROWTH, "small_pages", 4, "await_line", 0, way, 16)
        for way in ("freed", "populated"))
    assert all(process.stdout.readline() for process in (freeing, keeping))
    first, second = (daemon.start_recording("--memory", "--pid", process.pid)
                     for process in (freeing, keeping))
    assert daemon.ctl("status").stdout.count(", memory: ") == 2
    for process in freeing, keeping:
        process.communicate("\n")
    freed, kept = first.finish(), second.finish()

    assert grown_in(freed, "freed") == pytest.approx(16 * MIB, rel=0.1)
    assert grown_in(kept, "populated") == pytest.approx(16 * MIB, rel=0.1)
    assert not grown_in(freed, "populated") and not grown_in(kept, "small_pages")
    assert re.search(r"(16\.[01]|15\.9) MiB was freed meanwhile", first.said)
    assert "was freed" not in second.said


def test_the_net_change_is_true_where_children_inherit_and_exit(daemon, processes):
    """Four children grow and exit. The fifth stays, with what it has inherited."""
    parent = processes.start("/usr/bin/python3", "-Suc", """if True:
        import os
        inherited = b"x" * (16 << 20)
        input("ready\\n")
        for _ in range(4):
            if not os.fork():
                grown = b"x" * (8 << 20)
                os._exit(0)
            os.wait()
        if not os.fork():
            print(os.getpid())
        os.read(0, 1)""")

    def resident(pid):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        return int(re.search(r"Rss: +(\d+)", rollup)[1]) << 10

    assert parent.stdout.readline()
    recording = daemon.start_recording("--memory", "--pid", parent.pid, "--children")
    before = resident(parent.pid)
    print(file=parent.stdin, flush=True)
    child = int(parent.stdout.readline())
    summary = recording.stop().table("report", "--summary")
    after = resident(parent.pid) + resident(child)
    parent.stdin.close()

    assert summary["rss_start_bytes"] == pytest.approx(before, rel=0.05)
    assert summary["rss_end_bytes"] == pytest.approx(after, rel=0.05)
    assert 32 * MIB < summary["rss_exited_bytes"] < summary["rss_grown_bytes"] < 64 * MIB
    assert "went back as processes exited" in recording.said


def test_a_script_has_its_frames(daemon):
    script = daemon.folder / "hoard.py"
    script.write_text("def hoard():\n    return b'x' * (24 << 20)\n\nkept = hoard()\n")
    profile = record(daemon, "/usr/bin/python3", "-S", script)

    assert grown_in(profile, "hoard (hoard.py)") == pytest.approx(24 * MIB, rel=0.15)


def test_cpu_samples_that_interrupt_the_walks_spoil_neither(daemon, tmp_path):
    """A new binary, so that the first stacks are copies, which come in several events."""
    program = shutil.copy(GROWTH, tmp_path)
    cpu = daemon.start_recording("--name", "growth", rate=2999)
    memory = record(daemon, program, "in_turns", 64)
    both = memory, cpu.stop()

    assert [each.callers_of("three_of_four") for each in both] == [
        {"main;in_turns;three_of_four"}] * 2
    assert memory.whole_share() > 0.99 and not memory.lost


@pytest.mark.parametrize("flags, cause", [
    (["--wall"], "cannot go with --wall"),
    (["--count", "main"], "cannot go with --count"),
    (["--since", "1m"], "the history has no memory samples"),
])
def test_options_that_need_time_are_refused(tmp_path, flags, cause):
    assert cause in ctl("record", "--memory", "--pid", 1, *flags, status=2, cwd=tmp_path).stderr
