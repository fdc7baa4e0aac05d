"""--pid with --children, and the targets of "stack"."""

import json

import pytest

from profiling import PATIENCE, THPROFCTL, ctl, workload

WORKERS = {"child", "grandchild", "later", "orphan", "orphan's child"}


@pytest.mark.parametrize("flags", [(), ("--wall",)], ids=["cpu", "wall"])
def test_all_descendants_are_recorded_until_the_last_has_gone(daemon, processes, flags):
    stranger = processes.start_ready(workload("family"), "kinds")
    parent = processes.start_ready(workload("family"), "kinds")
    recording = daemon.start_recording("--pid", parent.pid, "--children", *flags)
    for process in (stranger, parent):
        process.communicate("\n", timeout=PATIENCE)
    rows = recording.finish().table("threads", "--focus", "work")

    assert "the target has exited" in recording.said and "add --children" not in recording.said
    assert sorted(row["name"] for row in rows if row["samples"]) == sorted(WORKERS)


def test_none_is_missed_that_is_forked_while_the_recording_starts(daemon, processes):
    parent = processes.start_ready(workload("family"), "line")
    recording = daemon.start_recording("--pid", parent.pid, "--children")
    length = int(parent.communicate(timeout=PATIENCE)[0])
    assert len(recording.finish().table("threads")) == length


def test_an_idle_parent_points_to_its_children(daemon, processes):
    parent = processes.start_ready(workload("family"), "kinds")
    said = daemon.ctl("record", "--pid", parent.pid, "-d", "100ms", "-o", daemon.new_path()).stderr
    assert "has 2 child processes; add --children" in said and "--wall" not in said


def test_calls_are_counted_in_the_present_ones_and_the_others_are_told_of(daemon, processes):
    parent = processes.start_ready(workload("family"), "kinds")
    recording = daemon.start_recording("--pid", parent.pid, "--children", "--count", "work")
    parent.communicate("\n", timeout=PATIENCE)
    calls = json.loads(recording.finish().export("--json"))["calls"]

    assert sum(row["count"] for row in calls) == 2
    assert "not counted in 3 processes that started later" in recording.said


def test_top_and_stack_follow_them_too(daemon, processes):
    parent = processes.start_ready(workload("family"), "kinds")
    target = ("--pid", parent.pid, "--children")
    places = json.loads(daemon.ctl("stack", "--json", *target).stdout)
    pids = {place["pid"] for place in places}
    table = daemon.ctl("top", "--span", "1s", "-d", "1s", *target).stdout

    assert len(pids) == 4 and parent.pid in pids
    assert pids <= {int(line.split()[0]) for line in table.splitlines() if " family " in line}


def test_stack_takes_a_name_and_a_command(daemon, processes):
    sleeper = processes.start_ready(workload("titles"), "idle")
    by_name = json.loads(daemon.ctl("stack", "--json", "--name", "titl*").stdout)
    assert [place["pid"] for place in by_name] == [sleeper.pid]
    assert "no thread that you may see" in daemon.ctl("stack", "--name", "none", status=1).stderr

    stack = processes.start(THPROFCTL, "stack", "--socket", daemon.socket, "--after", "100ms", "--",
                            "sh", "-c", "read line; exit 7")
    assert stack.stdout.readline().startswith("Process sh (")
    stack.communicate("\n", timeout=PATIENCE)
    assert stack.returncode == 7
    early = daemon.ctl("stack", "--after", "1m", "--", "true", status=1)
    assert "true ended before its stacks were taken" in early.stderr


@pytest.mark.parametrize("arguments, message", [
    (("record", "--children"), "--children goes with --pid"),
    (("record", "--tid", 1, "--children"), "--children goes with --pid"),
    (("top", "--children"), "--children goes with --pid"),
    (("record", "--children", "--", "true"), "always followed"),
    (("record", "--since", "1m", "--pid", 1, "--children"), "needs live processes"),
    (("stack", "--pid", 1, "--after", "1s"), "--after goes with a command"),
])
def test_wrong_usage(arguments, message):
    assert message in ctl(*arguments, status=2).stderr
