"""Every sample is counted once, for the right thread, under the name that it had then."""

import pytest

from profiling import ctl, run, workload
from test_redis import FLAMEGRAPH

THREADS = workload("threads")


def cpu_clocks(output):
    return [tuple(map(int, line.split())) for line in output.splitlines()]


def test_shares_match_the_cpu_clocks_of_threads_born_and_ended_meanwhile(daemon, processes):
    process = processes.start_ready(THREADS, "on-request", "a", 200, "b", 500, "c", 900, "d", 1400)
    profile = daemon.record_waiting(process)
    clocks = dict(cpu_clocks(profile.output))
    rows = {row["tid"]: row for row in profile.table("threads")}

    assert len(clocks) == 4
    for tid, clock in clocks.items():
        share = profile.share(lambda line: line.tid == tid)
        assert abs(share - clock / sum(clocks.values())) < 0.03
        assert rows[tid]["cpu_ns"] == pytest.approx(clock, rel=0.01, abs=5e6)
    assert profile.count() / 999 == pytest.approx(sum(clocks.values()) / 1e9, rel=0.08)
    assert rows[process.pid]["name"] == "threads"


def test_twenty_thousand_paths_each_keep_their_own_stack(daemon):
    profile = daemon.record(workload("paths"), 20000, 300, rate=9999)
    in_leaf = [line for line in profile.lines if line.thread[1:].isdigit()]

    for line in in_leaf:
        digits = "".join(name[5:] for name in line.frames if name.startswith("digit"))
        assert (digits, line.frames[0]) == (line.thread[1:], "_start")
    assert len({line.thread for line in in_leaf}) > 19500
    assert profile.lost == 0
    assert " 0 lost" in profile.result.stderr


@pytest.mark.parametrize("grouping", ["thread", "name", "pool", "process"])
def test_hostile_names_draw_an_ordinary_flame_graph(daemon, grouping):
    names = [b"worker 3", b"7", b"a;b", b"", b"two\nlines 5", b"\x1b[31mred", b"half\xe2\x82"]
    profile = daemon.record(THREADS, "together", *(word for name in names for word in (name, 30)))
    folded = ctl("export", "--folded", "--by", grouping, "-i", profile.path).stdout.encode()
    graph = run("perl", FLAMEGRAPH, input=folded)

    assert b"\x1b" not in folded and "\x1b" not in profile.result.stderr
    assert f"all ({profile.count():,.0f} samples, 100%)" in graph.stdout
    assert "%; " not in graph.stdout and graph.stderr == ""
    assert len({line.tid for line in profile.lines if "work" in line.frames}) == len(names)


def test_a_renamed_thread_keeps_each_name_for_its_time(daemon):
    profile = daemon.record(THREADS, "rename")

    before = {(line.thread, line.tid) for line in profile.lines if "work" in line.frames}
    after = {(line.thread, line.tid) for line in profile.lines if "other_work" in line.frames}
    (_, tid), = before
    assert (before, after) == ({("before", tid)}, {("after", tid)})
    assert [row["tid"] for row in profile.table("threads")].count(tid) == 1


def test_the_summary_has_a_name_that_a_thread_took_again(daemon):
    profile = daemon.record("/usr/bin/python3", "-c", """
import pathlib, time
for name in "aaa", "bbb", "aaa":
    pathlib.Path("/proc/self/comm").write_text(name)
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        pass""")

    assert "aaa (aaa)" in profile.result.stderr


def test_a_reused_tid_is_another_thread(daemon):
    profile = daemon.record(THREADS, "reuse")
    (first, _), (second, _) = cpu_clocks(profile.result.stdout)
    twins = [row for row in profile.table("threads") if row["samples"] > 50]

    assert first == second
    assert len(twins) == 2 and twins[0]["tid"] == twins[1]["tid"]


def test_names_alike_in_15_bytes_stay_apart(daemon):
    profile = daemon.record(THREADS, "together", "connection-pool-1", 60, "connection-pool-2", 60)
    workers = {(line.thread, line.tid) for line in profile.lines if "work" in line.frames}

    assert [name for name, _ in workers] == ["connection-pool"] * 2


def test_workers_outlive_the_main_thread(start_daemon, processes):
    process = processes.start_ready(THREADS, "main-exits")
    profile = start_daemon().record_waiting(process)

    assert profile.callers_of("work") == {"worker;work"}
    assert {(line.process, line.pid) for line in profile.lines} == {("threads", process.pid)}


def test_a_process_forked_by_a_worker_does_not_take_its_name(daemon):
    profile = daemon.record(THREADS, "fork")
    parent, child = ({(line.process, line.pid) for line in profile.lines if name in line.frames}
                     for name in ("work", "other_work"))

    assert parent != child
    assert [name for name, _ in [*parent, *child]] == ["threads", "threads"]
    assert profile.whole_share(lambda line: "other_work" in line.frames) == 1


def test_cpu_time_adds_up_over_an_exec_by_a_worker(daemon):
    profile = daemon.record(THREADS, "exec", THREADS, "together", "after", 100)

    assert sum(row["cpu_ns"] or 0 for row in profile.table("threads")) == pytest.approx(
        700e6, rel=0.05)
