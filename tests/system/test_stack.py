"""thprofctl stack, against eu-stack and /proc."""

import json
import pathlib
import re

import pytest

from profiling import run, wait_until, workload
from runtimes import DEBIAN_PYTHON

IDLE = 20


def statuses(pid):
    return {int(task.name): dict(re.findall(r"(\w+):\s+(.*)", (task / "status").read_text()))
            for task in pathlib.Path(f"/proc/{pid}/task").iterdir()}


def start_stuck(processes, busy=0):
    pid = processes.start_ready(workload("handoffs"), "stuck", IDLE, busy).pid
    wait_until(lambda: all(status["State"][0] == "S" or status["Name"] == "busy"
                           for status in statuses(pid).values()), "the threads sleep")
    return pid


def places(daemon, *options):
    return json.loads(daemon.ctl("stack", "--json", *options).stdout)


def functions(place):
    return [frame["function"] for frame in place["frames"]]


def test_stacks_are_those_of_eu_stack(each_daemon, processes):
    pid = start_stuck(processes)
    found = places(each_daemon, "--pid", pid, "--user-only")
    assert [(place["state"], place["wait_reason"], len(place["threads"])) for place in found] == [
        ("blocked", "pipe", 1), ("blocked", "lock", 1), ("blocked", "lock", 1),
        ("blocked", "sleep", IDLE)]
    # The C library has several names for a function, so its frames are compared by module.
    ours = {thread["tid"]: [frame["function"] if frame["module"] == "handoffs" else frame["module"]
                            for frame in place["frames"]]
            for place in found for thread in place["threads"]}
    parts = re.split(r"TID (\d+):", run("eu-stack", "-m", "-p", pid).stdout)[1:]
    assert ours == {
        int(tid): [name if module == "handoffs" else module for name, module in
                   re.findall(r"0x\w+ +(\S*) - (?:\S*/)?(\S+)$", frames, re.M)]
        for tid, frames in zip(parts[::2], parts[1::2])}
    assert len(ours) == IDLE + 3


def test_a_deadlock_is_plain(daemon, processes):
    pid = start_stuck(processes)
    output = daemon.ctl("stack", "--pid", pid, "--user-only", "--depth", 3).stdout
    for thread, holder, function in (("deposit", "audit", "accounts_then_ledger"),
                                     ("audit", "deposit", "ledger_then_accounts")):
        assert re.search(rf"1 thread blocked \(lock\): {thread} \(\d+\)\n.*held by {holder} .*\n"
                         rf".*\n.*pthread_mutex_lock.*\n  #2   {function}  in handoffs\n"
                         r"  \.\.\. 2 frames skipped\n", output), output
    assert re.search(rf"{IDLE} threads blocked \(sleep\): idle \((\d+(, |\))){{{IDLE}}}", output)
    whole, = places(daemon, "--tid", pid)
    cut, = places(daemon, "--tid", pid, "--depth", 2)
    assert whole["frames"][0]["kind"] == "kernel" and whole["skipped_frames"] == 0
    assert (cut["frames"], cut["skipped_frames"]) == (whole["frames"][:2], len(whole["frames"]) - 2)
    assert re.search(r"ledger_then_accounts \(handoffs\.c:\d+\)",
                     daemon.ctl("stack", "--pid", pid, "--lines").stdout)


def test_no_thread_is_stopped_or_woken(daemon, processes):
    """A stop, by a signal or by ptrace, is a voluntary switch, as eu-stack's shows."""
    def switches():
        return {tid: status["voluntary_ctxt_switches"] for tid, status in statuses(pid).items()
                if status["Name"] != "busy"}

    pid = start_stuck(processes, busy=1)
    before = switches()
    busy, = (place for place in places(daemon, "--pid", pid)
             if place["threads"][0]["name"] == "busy")
    assert switches() == before
    assert busy["state"] in ("running", "runnable") and "busy" in functions(busy)
    run("eu-stack", "-p", pid)
    assert switches() != before


@pytest.mark.parametrize("options, status, words", [
    ([], 2, "--pid"), (["7"], 2, "after --pid"), (["--pid", 1, "--depth", 0], 2, "--depth takes"),
    (["--pid", 4000000], 1, "4000000"),
])
def test_refusals(daemon, options, status, words):
    result = daemon.ctl("stack", *options, status=status)
    assert words in result.stderr and not result.stdout


def test_a_busy_python_has_its_frames_though_the_daemon_is_new(start_daemon, processes):
    program = "def spin():\n print('ready', flush=True)\n while True: pass\nspin()"
    pid = processes.start_ready(DEBIAN_PYTHON, "-c", program).pid

    # On a loaded machine, reading the interpreter may outlast the second look too.
    wait_until(lambda: "spin" in start_daemon().ctl("stack", "--pid", pid).stdout,
               "a new daemon shows the frames at its first try")
