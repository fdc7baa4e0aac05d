"""record --wall accounts for all of a thread's time, as the thread and the kernel measure it."""

import json
import pathlib

import pytest

from profiling import SYSCALL_ENTRY, THREAD_START, Profile, ctl, run, wait_until, workload

WAITS = workload("waits")


def times(profile, *options):
    """Nanoseconds by thread name, tid and stack."""
    text = profile.export("--folded", "--by", "thread", "--unit", "ns", *options)
    for line in text.splitlines():
        stack, _, ns = line.rpartition(" ")
        _, thread, *frames = stack.split(";")
        name, _, tid = thread.rpartition(" (")
        yield name, int(tid[:-1]), frames, int(ns)


def total(rows, test):
    return sum(ns for name, tid, frames, ns in rows if test(name, tid, frames))


def reports(output, *names):
    """What the workload's report() printed: a name, its own time, CPU time, run-queue time."""
    told = [(name, *map(int, numbers[:3]))
            for name, *numbers in map(str.split, output.splitlines())]
    assert {row[0] for row in told} == set(names) and all(row[1] > 0 for row in told), output
    return told


def test_each_threads_parts_add_up_to_its_lifetime(each_daemon):
    profile = each_daemon.record(WAITS, "mixed", rate=199, flags=["--wall"])
    rows = list(times(profile))
    told = reports(profile.result.stdout, "busy", "bursty", "sleepy")

    for wanted in ("busy", "bursty", "sleepy"):
        lifetime, cpu, queued = (sum(row[i] for row in told if row[0] == wanted) for i in (1, 2, 3))
        tids = {tid for name, tid, _, _ in rows if name == wanted}
        mine = [row for row in rows if row[1] in tids]
        unborn = total(mine, lambda name, *_: name != wanted)
        runnable, blocked = (total(mine, lambda _, __, frames: frames[-1:] == [state])
                             for state in ("[runnable]", "[blocked]"))
        running = total(mine, lambda *_: True) - runnable - blocked

        assert running + runnable + blocked == pytest.approx(lifetime + unborn, rel=0.02)
        assert running == pytest.approx(cpu, abs=0.06 * lifetime)
        assert runnable == pytest.approx(queued, abs=0.06 * lifetime)
        assert profile.count(lambda line: line.tid in tids) == pytest.approx(
            (running + runnable + blocked) / 1e9 * 199, abs=6)
    assert total(rows, lambda _, __, frames: "[truncated]" in frames) < 0.005 * total(
        rows, lambda *_: True)


def test_one_long_wait_among_many_short_ones_at_the_same_instruction(daemon, processes):
    process = processes.start_ready(WAITS, "ping-pong", 300000, "long")
    recording = daemon.start_recording("--wall", "--pid", process.pid, rate=199)
    told = {name: ns for name, ns, _, _ in reports(process.communicate("\n")[0], "short", "long")}
    rows = list(times(recording.finish()))

    for name, ns in told.items():
        assert total(rows, lambda _, __, frames: f"{name}_wait" in frames) == pytest.approx(
            ns, rel=0.03)


def test_threads_that_are_shorter_than_a_period(daemon):
    profile = daemon.record(WAITS, "requests", rate=199, flags=["--wall"])
    told = {name: ns for name, ns, _, _ in
            reports(profile.result.stdout, "first_nap", "second_nap")}
    rows = list(times(profile))

    for name, ns in told.items():
        assert total(rows, lambda _, __, frames: name in frames) == pytest.approx(
            ns, abs=0.1 * sum(told.values()))
    assert profile.count(lambda line: "second_nap" in line.frames) == pytest.approx(
        told["second_nap"] / 1e9 * 199, rel=0.35)
    assert all(frames for _, _, frames, _ in rows)


def test_functions_of_brief_threads_get_their_true_share(daemon):
    profile = daemon.record(workload("brief"), rate=499, flags=["--wall"])
    rows = list(times(profile, "--state", "running"))
    first, second, main = (total(rows, lambda _, __, frames: name in frames)
                           for name in ("in_brief_thread", "in_briefer_thread", "in_main_thread"))

    # Each ran for 0.6 s. With 300 samples, lent at random, that has a deviation of 8%.
    assert (first, second, main) == pytest.approx((0.6e9,) * 3, rel=0.45)
    assert all(frames[0] in ("[unsampled]", "[truncated]", "_start", THREAD_START)
               for _, _, frames, _ in rows if "in_brief_thread" in frames)
    assert "% [unsampled], too brief" in ctl("report", "--summary", "-i", profile.path).stdout


def start_asleep(processes):
    process = processes.start_ready(WAITS, "asleep")
    tasks = pathlib.Path(f"/proc/{process.pid}/task")
    wait_until(lambda: all("State:\tS" in (task / "status").read_text() for task in tasks.iterdir())
               and len({(task / "comm").read_text() for task in tasks.iterdir()}) == 6,
               "all threads sleep")
    return process


def test_threads_that_sleep_from_before_the_start_until_after_the_end(start_daemon, processes):
    process = start_asleep(processes)
    daemon = start_daemon()
    recordings = [daemon.start_recording("--wall", "--pid", process.pid, duration=seconds)
                  for seconds in (0.3, 2.7)]

    for recording, window in zip(recordings, (0.3e9, 2.7e9)):
        rows = list(times(recording.finish()))
        assert len(rows) == 6
        for name, tid, frames, ns in rows:
            assert ns == pytest.approx(window, abs=1000)
            assert frames[0] == ("_start" if tid == process.pid else THREAD_START)
            assert ("run_asleep" if tid == process.pid else "sleeper") in frames
            assert SYSCALL_ENTRY in frames and frames[-1] == "[blocked]"


def test_short_waits_in_step_with_the_period_get_their_true_shares(daemon):
    profile = daemon.record(WAITS, "periodic", rate=200, flags=["--wall"])
    told = {name: ns for name, ns, _, _ in
            reports(profile.result.stdout, "early_phase", "late_phase")}
    rows = list(times(profile))

    # Of 400 samples, a share has a deviation of at most 0.025.
    for name, ns in told.items():
        assert total(rows, lambda _, __, frames: name in frames) == pytest.approx(
            ns, abs=0.125 * sum(told.values()))


def test_running_time_is_cpu_time_even_in_runs_of_microseconds(daemon, processes):
    process = processes.start_ready(WAITS, "nappers", 5, 1200)
    recording = daemon.start_recording("--wall", "--pid", process.pid)
    cpu = sum(ns for _, ns, _, _ in reports(process.communicate("\n")[0], "napper"))
    row, = recording.finish().table("threads", "--by", "name", "--thread", "napper")

    assert row["running_ns"] == pytest.approx(cpu, rel=0.2)


def test_a_long_wait_is_one_sample_with_its_waker(daemon, processes):
    process = processes.start_ready(WAITS, "held")
    recording = daemon.start_recording("--wall", "--pid", process.pid)
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "ready\n"
    wait_until(recording.path.exists, "the file is there")
    wait_until(lambda: Profile(recording.path).count(lambda line: line.thread == "waiter") > 2500,
               "the file has two pieces of the wait")
    unfinished, *_ = Profile(recording.path).table("wakers", "--thread", "waiter")
    (_, ns, _, queued), = reports(process.communicate("\n")[0], "waiter")
    profile = recording.finish()
    rows = profile.table("wakers", "--focus", "*pthread_mutex_lock*")
    longest = max(sample[3] for sample in json.loads(
        profile.export("--json", "--thread", "waiter"))["samples"])

    assert (unfinished["waker"], unfinished["wait_reason"]) == ("[none]", "lock")
    assert [row["wait_reason"] for row in rows] == ["lock"]
    assert rows[0]["waker_tid"] == process.pid
    assert longest == rows[0]["blocked_ns"] == pytest.approx(ns, abs=queued + 0.02 * ns)


def test_a_long_wait_is_in_the_file_before_it_ends(daemon, processes):
    recording = daemon.start_recording("--wall", "--pid", start_asleep(processes).pid)
    recording.wait_for_samples(999)

    assert len({line.tid for line in recording.stop().lines}) == 6


def links_of(daemon):
    """The kinds of BPF link that the daemon's processes hold, and what they are on."""
    status = daemon.status()
    text = run("bash", "-c", f"cat /proc/{{{status['pid']},{status['worker_pid']}}}/fdinfo/*",
               status=None).stdout
    return sorted(line for line in text.splitlines() if line.startswith("link_type"))


def test_nothing_is_attached_when_no_wall_recording_runs(daemon, processes):
    process = start_asleep(processes)
    wait_until(lambda: not daemon.status()["recordings"], "the daemon is idle")
    before = links_of(daemon)
    recordings = [daemon.start_recording("--wall", "--pid", process.pid) for _ in range(4)]

    assert "limit of 4 wall recordings" in daemon.ctl(
        "record", "--wall", "--pid", process.pid, "-o", "/dev/null", status=1).stderr
    assert links_of(daemon).count("link_type:\traw_tracepoint") > before.count(
        "link_type:\traw_tracepoint")
    recordings.pop().stop()
    for recording in recordings:
        recording.process.kill()
    wait_until(lambda: links_of(daemon) == before, "the hooks are gone")
