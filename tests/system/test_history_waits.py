"""The history's waits and incidents, against what was planted and the kernel's own accounts."""

import json
import os
import pathlib
import shlex
import shutil
import sys
import time

import pytest

from conftest import Daemons
from profiling import ROOT, THPROFCTL, Processes, ctl, run, wait_until, workload
from stored import history, table, tell

ALICE = ["setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"]
WORKERS = 4
PYTHON_SLEEPER = "import time\ndef doze(): print('ready', flush=True); time.sleep(600)\ndoze()"


def kernel_account(pid):
    """By tid: the CPU time and the run-queue time."""
    return {int(task.name): tuple(map(int, (task / "schedstat").read_text().split()[:2]))
            for task in pathlib.Path(f"/proc/{pid}/task").iterdir()}


@pytest.fixture(scope="module")
def past():
    """A daemon with short segments, which saw each of some services do what its name says."""
    processes = Processes()
    with Daemons() as daemons:
        daemon = daemons.start("--history-rate", 19, "--history-age", "2m")

        def start(name, *prefix):
            program = shutil.copy(workload("service"), daemon.folder / name)
            return processes.start_ready(*prefix, program, WORKERS, 2)

        services = {name: start(name) for name in ("locked", "resting", "napping")}
        services["steady"] = start("steady", *ALICE)
        services["spiking"] = start("spiking", "nice", "-n", -15)
        processes.start_ready(sys.executable, "-c", PYTHON_SLEEPER)
        pythons = [processes.start_ready(sys.executable, ROOT / "tests/workloads/stalling.py", way)
                   for way in ("gil", "retry", "contended")]
        pinned = ["taskset", "-c", max(os.sched_getaffinity(0))]
        daemon.starving = start("starving", *pinned, "chrt", "--idle", 0)
        time.sleep(7)
        for python in pythons:
            tell(python, "now")
        daemon.planted_ns = time.time_ns()
        tell(services["locked"], "lock 5000")
        tell(services["resting"], "rest 4000")
        tell(services["napping"], "nap 3000")
        run("sleep", 2)
        run("sh", "-c", "for n in $(seq 300); do /bin/true; done")
        services["locked"].stdout.readline()
        run("taskset", "-p", 1 << pinned[-1], services["spiking"].pid)
        daemon.around_spike = [(time.time(), kernel_account(daemon.starving.pid))]
        tell(services["spiking"], "spike 3500")
        services["spiking"].stdout.readline()
        time.sleep(1)
        daemon.around_spike.append((time.time(), kernel_account(daemon.starving.pid)))
        time.sleep(0.5)
        daemon.services = services
        yield daemon
        processes.close()


def folded(daemon, *arguments):
    text = daemon.ctl("export", "--folded", "--since", "1h", *arguments).stdout
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return {stack: int(count) for stack, count in lines}


def seconds_in(stacks, part):
    return sum(count for stack, count in stacks.items() if part in stack) / 19


def test_a_long_wait_has_its_length_and_its_whole_stack(past):
    stacks = folded(past, "--wall", "--user-only", "--name", "locked")

    assert seconds_in(stacks, "start_thread;worker;update_table;") == pytest.approx(
        WORKERS * 5, abs=WORKERS)
    assert seconds_in(stacks, "main;rebuild_table;sleep_ms;") == pytest.approx(5, abs=0.5)
    assert not any("[truncated]" in stack for stack in stacks)


def test_a_wait_of_two_seconds_is_there_after_its_process_has_gone(past):
    row, = table(past, "threads", "--wall", "--name", "sleep")

    assert row["blocked_ns"] == pytest.approx(2e9, abs=0.2e9) and row["wait_reason"] == "sleep"


def test_a_sleeper_has_its_python_frames_in_every_segment(past):
    stacks = folded(past, "--wall", "--name", "python*")

    assert past.status()["history"]["segments"] > 2
    assert seconds_in(stacks, ";doze (") > (time.time_ns() - past.planted_ns) / 1e9 + 5


def test_short_waits_are_in_proportion(past):
    stacks = folded(past, "--wall", "--state", "blocked", "--name", "s[tp]*")
    first, second = seconds_in(stacks, "first_pause"), seconds_in(stacks, "second_pause")

    # Some 130 stacks, so this is over four standard deviations.
    assert first / (first + second) == pytest.approx(0.3, abs=0.2)


def test_each_threads_states_add_up_to_the_range(past):
    start = past.planted_ns / 1e9 - 2
    rows = table(past, "threads", "--wall", "--name", "locked", "--until", f"@{start + 9}",
                 since=f"@{start}")

    assert len(rows) == WORKERS + 3
    for row in rows:
        total_ns = row["cpu_ns"] + row["runnable_ns"] + row["blocked_ns"]
        assert total_ns == pytest.approx(9e9, rel=0.15)


def test_cpu_and_run_queue_time_are_the_kernels(past):
    pid = past.services["spiking"].pid
    before = kernel_account(pid)
    result = past.ctl("threads", "--json", "--since", "1h", "--name", "spiking")
    after = kernel_account(pid)
    rows = json.loads(result.stdout)

    assert {row["tid"] for row in rows} == set(before)
    for row in rows:
        for column, key in enumerate(("cpu_ns", "runqueue_ns")):
            assert before[row["tid"]][column] - 3e7 < row[key] < after[row["tid"]][column] + 3e7


def test_brief_processes_are_added_up(past):
    rows = table(past, "threads", "--name", "true")

    assert "[minor threads]" in {row["name"] for row in rows} and len(rows) < 50
    assert sum(row["cpu_ns"] for row in rows) > 300 * 50e3


def test_without_wall_there_is_only_cpu_time(past):
    assert not any("[blocked]" in stack or "[runnable]" in stack for stack in folded(past))


def test_incidents_are_what_was_planted_and_nothing_else(past):
    # Other tests may really starve them.
    found = [incident for incident in table(past, "incidents")
             if incident["kind"] != "starved" and incident["process"] in past.services]
    by_name = {incident["process"]: incident for incident in found}
    locked = by_name["locked"]

    assert sorted((incident["process"], incident["kind"], incident["function"])
                  for incident in found) == [("locked", "stall", "update_table"),
                                             ("napping", "stall", "ask_backend"),
                                             ("spiking", "cpu", "compute_report")]
    assert locked["holder"] == past.services["locked"].pid and "table_lock" in locked["summary"]
    assert locked["from_ns"] == pytest.approx(past.planted_ns, abs=1e9)
    assert locked["until_ns"] - locked["from_ns"] == pytest.approx(5e9, abs=1.1e9)
    assert [incident["from_ns"] for incident in found] == sorted(i["from_ns"] for i in found)


@pytest.mark.parametrize("name", ["gil", "retry"])
def test_a_lock_that_is_asked_for_again_and_again_is_one_stall(past, name):
    stall, = (row for row in table(past, "incidents", "--name", name) if row["kind"] == "stall")

    assert stall["until_ns"] - stall["from_ns"] == pytest.approx(4e9, abs=1.6e9)


def test_a_gil_that_is_only_contended_is_no_stall(past):
    assert "stall" not in {row["kind"] for row in table(past, "incidents", "--name", "contended")}


def test_run_queue_time_is_dated_when_it_was(past):
    (since, before), (until, after) = past.around_spike
    rows = table(past, "threads", "--name", "starving", "--until", f"@{until}", since=f"@{since}")
    waited_ns = sum(after[tid][1] - before[tid][1] for tid in after)

    assert waited_ns > WORKERS * 1e9
    assert sum(row["runqueue_ns"] for row in rows) == pytest.approx(waited_ns, rel=0.35)


def test_the_command_of_a_stall_leads_to_the_holder(past):
    stall, = (row for row in table(past, "incidents", "--name", "locked") if row["kind"] == "stall")
    first = json.loads(ctl(*shlex.split(stall["command"])[1:], "--json").stdout)[0]

    assert first["reason"] == "lock" and len(first["waiters"]) == WORKERS
    assert first["tid"] == past.services["locked"].pid and "rebuild_table" in first["stack"]


def test_a_saved_part_has_the_waits(past):
    saved = history(past, "--wall", "--name", "locked")

    assert "rebuild_table" in saved.table("why")[0]["stack"]


def test_the_firefox_export_has_the_waits_on_its_axis(past):
    saved = history(past, "--wall", "--name", "locked")
    document = json.loads(past.ctl("export", "--firefox", "-i", saved.path).stdout)
    tracks = document["threads"]

    assert "Blocked: lock" in document["shared"]["stringArray"]
    assert sum(sum(track["samples"]["weight"]) for track in tracks) == pytest.approx(
        sum(row["sampled_ns"] for row in saved.table("threads")) / 1e6)
    assert max(track["samples"]["time"][-1] for track in tracks) <= (
        document["meta"]["profilingEndTime"])


def test_the_parts_of_a_range_add_up_to_it(past):
    def blocked_ns(*part):
        return json.loads(past.ctl(
            "report", "--summary", "--json", "--wall", "--name", "locked", "--since", "1h",
            "--until", f"@{end}", *part).stdout)["blocked_ns"]

    middle, end = (moment for moment, _ in past.around_spike)
    parts = blocked_ns("--to", f"@{middle}"), blocked_ns("--from", f"@{middle}")

    assert min(parts) > 0 and sum(parts) == pytest.approx(blocked_ns(), rel=0.01)


def test_top_shows_the_spans_of_a_stall(past):
    start = past.planted_ns / 1e9
    arguments = ["--since", f"@{start - 7}", "--span", "1s", "--name"]

    def spans(*more):
        return past.ctl("top", *arguments, *more).stdout.strip().split("\n\n")

    assert len(spans("spiking")) > 14 and len(spans("python*")) > 14
    assert sum(" lock " in span for span in spans("locked", "--wall")) in (4, 5, 6)


def test_an_ordinary_user_gets_only_their_own(past):
    client = shutil.copy(THPROFCTL, past.folder)

    def ask(*arguments):
        return json.loads(run(*ALICE, client, *arguments, "--json", "--socket", past.socket,
                              "--since", "1h").stdout)

    assert {row["process"] for row in ask("threads", "--wall")} - {"thprofctl"} == {"steady"}
    assert {row["process"] for row in ask("incidents")} <= {"steady"}


def test_a_setting_turns_waits_off(start_daemon):
    daemon = start_daemon("--history-rate", 499, "--history-waits", "off")
    run(workload("chain"), 100)
    row = table(daemon, "threads", "--name", "chain")[0]

    assert row["cpu_ns"] == row["sampled_ns"] and row["runqueue_ns"] is None
    assert daemon.status()["history"]["sweep_interval_ns"] == 0
    for command in ("why", "incidents"):
        assert "history-waits off" in daemon.ctl(command, "--since", "1h", status=1).stderr


def test_a_page_fault_that_hangs_stalls_no_sweep(start_daemon, processes, tmp_path):
    folder = pathlib.Path("/tmp") / tmp_path.name
    (folder / "mount").mkdir(parents=True)
    server = processes.start_ready(
        "unshare", "-m", sys.executable, pathlib.Path(__file__).with_name("hanging_fs.py"),
        folder / "mount", workload("chain"))
    processes.start_ready("nsenter", "-t", server.pid, "-m", *ALICE,
                          shutil.copy(workload("paged_out"), folder), folder / "mount/read0")
    daemon = start_daemon("--history-rate", 19)
    try:
        assert server.stdout.readline() == "read\n"
        processes.start_ready(workload("service"), 0, 1)
        wait_until(lambda: seconds_in(folded(daemon, "--wall", "--name", "service"),
                                      "start_thread;sleeper;") > 0, "a later sleeper is found")
        run(workload("chain"), 400)

        assert seconds_in(folded(daemon, "--name", "chain"), "outer;middle;inner") > 0
        wait_until(lambda: seconds_in(folded(daemon, "--wall", "--name", "paged_out"),
                                      "[truncated];pause;") > 0, "its own wait is found")
    finally:
        server.kill()
