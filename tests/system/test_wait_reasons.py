"""The reason for a wait, with one thread in each blocking call."""

import json
import pathlib
import signal

import pytest

from profiling import C_FLAGS, SOURCES, run, wait_until, workload
from runtimes import DEBIAN_PYTHON, PROGRAMS, conda_python


def states(process):
    return {(task / "comm").read_text().strip(): (task / "stat").read_text().rpartition(") ")[2][0]
            for task in pathlib.Path(f"/proc/{process.pid}/task").iterdir()}


def settled_reasons(daemon, process, wanted):
    """What "stack" gives as each thread's reason, once none of them moves any more."""
    def reasons():
        places = json.loads(daemon.ctl("stack", "--json", "--pid", process.pid).stdout)
        return {thread["name"]: place["wait_reason"]
                for place in places for thread in place["threads"]}

    def switches():
        return [(task / "schedstat").read_text()
                for task in pathlib.Path(f"/proc/{process.pid}/task").iterdir()]

    def settled():
        try:
            before = switches()
            asleep = states(process)
        except (FileNotFoundError, ProcessLookupError):  # a thread that only sets up has ended
            return None
        if set(asleep) != set(wanted) or set(asleep.values()) - {"S", "D"}:
            return None
        found = reasons()
        return switches() == before and found

    return wait_until(settled, "all threads are in their calls")


def start_blockers(processes, folder):
    process = processes.start(workload("blockers"), cwd=folder)
    wanted = {"blockers": "sleep"}
    for line in iter(process.stdout.readline, "ready\n"):
        name, reason = line.split()
        wanted[name] = reason
    assert len(wanted) > 40
    return process, wanted


def test_each_blocking_call_has_its_reason(daemon, processes, tmp_path):
    process, wanted = start_blockers(processes, tmp_path)
    assert settled_reasons(daemon, process, wanted) == wanted

    # A stop ends each wait but that for a vfork. Then the kernel restarts some of the calls.
    recording = daemon.start_recording("--wall", "--pid", process.pid, rate=1999)
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(state == "T" for name, state in states(process).items()
                           if name != "vfork"), "the threads have stopped")
    stopped, = json.loads(daemon.ctl("stack", "--json", "--tid", process.pid).stdout)
    process.send_signal(signal.SIGCONT)
    assert settled_reasons(daemon, process, wanted) == wanted
    ended = {(row["thread"], row["wait_reason"]) for row in recording.stop().table("wakers")
             if row["waker"] != "[none]" or row["thread"] == "vfork"}

    assert stopped["wait_reason"] == "stopped"
    assert "stopped" in {reason for _, reason in ended}
    # A wait whose end the kernel did not show has no reason.
    assert ended >= set(wanted.items()) - {
        (name, wanted[name]) for name, reason in ended if reason == "unknown"}
    assert {pair for pair in ended if pair[1] not in ("stopped", "unknown", "lock")} <= set(
        wanted.items())


def test_a_sync_waits_for_the_disk(daemon):
    profile = daemon.record(workload("waits"), "syncing", flags=["--wall"], rate=9999,
                            cwd=workload("waits").parent)

    assert profile.table("wakers", "--focus", "*fsync")[0]["wait_reason"] == "disk"


@pytest.mark.parametrize("flags", [["-m32"], ["-static", "-s"]], ids=["32-bit", "no names"])
def test_reasons_without_the_librarys_frames(daemon, processes, tmp_path, flags):
    run("gcc", *C_FLAGS, *flags, SOURCES / "waits.c", "-o", tmp_path / "waits")
    process = processes.start_ready(tmp_path / "waits", "asleep")
    wanted = {"waits": "pipe", **{name: name for name in (
        "lock", "sleep", "poll", "pipe", "socket")}}

    assert settled_reasons(daemon, process, wanted) == wanted


def test_rusts_locks_and_conditions(daemon, processes, tmp_path):
    run("/usr/bin/rustc", "-O", PROGRAMS / "waiting.rs", "-o", tmp_path / "parked")
    wanted = {**dict.fromkeys(("mutex", "reader", "writer"), "lock"),
              **dict.fromkeys(("condvar", "channel", "parked"), "condition")}

    assert settled_reasons(daemon, processes.start_ready(tmp_path / "parked"), wanted) == wanted


@pytest.mark.parametrize("version", ["Debian's", "3.13"])
def test_pythons_locks_conditions_and_gil(daemon, processes, version):
    python = conda_python(version) if version[0] == "3" else DEBIAN_PYTHON
    process = processes.start_ready(python, PROGRAMS / "waiting.py")
    wait_until(lambda: set(states(process).values()) == {"S"}, "the threads sleep")
    wait_until(lambda: "take_held" in daemon.ctl("stack", "--pid", process.pid).stdout,
               "Python is known")
    recording = daemon.start_recording("--wall", "--pid", process.pid)
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"
    rows = recording.stop().table("wakers", "--by", "name")
    reasons = {row["thread"]: row["wait_reason"] for row in reversed(rows)}

    assert reasons.items() >= {"lock": "lock", "entry": "lock", "event": "condition",
                               "queue": "condition", "pool_0": "condition", "rival": "gil"}.items()
