"""Each kind of target gets what it asks for, and nothing else."""

import os
import pathlib
import shutil

import pytest

from profiling import THPROFCTL, Profile, ctl, run, wait_until, workload

THREADS = workload("threads")


def tids_by_name(process):
    return {(task / "comm").read_text().strip(): int(task.name)
            for task in pathlib.Path(f"/proc/{process.pid}/task").iterdir()}


def sample(daemon, *target):
    recording = daemon.start_recording(*target)
    recording.wait_for_samples(200)
    return recording.stop()


def test_pids_and_tids(daemon, processes):
    first, second, _ = (processes.start_ready(THREADS, "endless", "a", "b") for _ in range(3))
    wanted = [tids_by_name(first)["a"], tids_by_name(second)["b"]]

    by_pid = sample(daemon, "--pid", f"{first.pid},{second.pid}")
    assert {line.pid for line in by_pid.lines} == {first.pid, second.pid}
    by_tid = sample(daemon, "--tid", wanted[0], "--tid", wanted[1])
    assert {line.tid for line in by_tid.lines} == set(wanted)


@pytest.mark.parametrize("glob", ["my-*-w?t[a-p]-", "my-server-with-a-long-name"])
def test_a_name_finds_processes_that_start_later(daemon, processes, tmp_path, glob):
    program = shutil.copy(THREADS, tmp_path / "my-server-with-a-long-name")
    processes.start_ready(THREADS, "endless", "my-server-with-")
    recording = daemon.start_recording("--name", glob)
    server = processes.start_ready(program, "endless", "a")
    recording.wait_for_samples(100)

    assert {line.pid for line in recording.stop().lines} == {server.pid}
    assert "no process matches yet" in recording.said


def test_all_is_the_daemons_namespace_and_those_below(start_daemon, processes):
    outside = processes.start_ready(THREADS, "endless", "outside")
    daemon = start_daemon(prefix=["unshare", "-pf", "--mount-proc", "--kill-child", "sh", "-c",
                                  f'sleep 999 | unshare -pf {THREADS} endless below & exec "$@"',
                                  "sh"])
    recording = daemon.start_recording("--all")
    wait_until(lambda: recording.path.exists() and
               Profile(recording.path).count(lambda line: line.thread == "below") > 100,
               "the nested process is sampled")
    profile = recording.stop()
    monitor = int(pathlib.Path(f"/proc/{daemon.process.pid}/task/{daemon.process.pid}/children")
                  .read_text())
    ids_there = {int(entry.name) for entry in pathlib.Path(f"/proc/{monitor}/root/proc").iterdir()
                 if entry.name.isdigit()}
    os.kill(monitor, 15)
    daemon.process.wait()

    assert outside.poll() is None and not profile.count(lambda line: line.thread == "outside")
    assert {line.pid for line in profile.lines if line.thread == "below"} < ids_there - {1}
    assert profile.callers_of("work") and profile.whole_share() > 0.99


def test_a_command_keeps_its_streams_and_its_status(daemon, processes):
    bystander = processes.start_ready(THREADS, "endless", "bystander")
    script = f"cat; ({workload('chain')} 100 &  wait); echo complaint >&2; exit 7"
    profile = daemon.record("sh", "-c", script, input=b"through\n", status=7)

    assert profile.result.stdout == "through\n" and "complaint" in profile.result.stderr
    assert profile.callers_of("inner")
    assert {line.process for line in profile.lines} <= {"sh", "cat", "chain"}
    assert bystander.pid not in {line.pid for line in profile.lines}
    daemon.record("sh", "-c", "kill -TERM $$", status=143)


def test_recordings_at_different_rates_do_not_disturb_each_other(daemon, processes):
    process = processes.start_ready(THREADS, "on-request", "a", 2000)
    recordings = {rate: daemon.start_recording("--pid", process.pid, rate=rate)
                  for rate in (199, 499, 499 * 4)}
    daemon.start_recording("--pid", process.pid, rate=3001).process.kill()
    process.communicate("\n")

    for rate, recording in recordings.items():
        assert recording.finish().count() == pytest.approx(2 * rate, rel=0.12)
        assert "the target has exited" in recording.said


def test_a_recording_ends_with_its_client(daemon, processes):
    process = processes.start_ready(THREADS, "endless")
    recording = daemon.start_recording("--pid", process.pid)
    assert [entry["target"] for entry in daemon.status()["recordings"]] == [f"pid {process.pid}"]
    assert f"pid {process.pid} at 999 Hz" in daemon.ctl("status").stdout

    recording.process.kill()
    wait_until(lambda: not daemon.status()["recordings"], "the recording has ended")


def test_a_target_that_never_ran(daemon, processes):
    process = processes.start_ready(THREADS, "endless")
    wait_until(lambda: "State:\tS" in pathlib.Path(f"/proc/{process.pid}/status").read_text(),
               "it sleeps")
    recording = daemon.start_recording("--pid", process.pid, duration="200ms")
    profile = recording.finish()

    assert "no CPU samples" in recording.said
    assert "no CPU samples" in ctl("export", "--folded", "-i", profile.path).stderr
    assert [(row["tid"], row["samples"]) for row in profile.table("threads")] == [(process.pid, 0)]


def test_without_a_service_root_gets_a_private_daemon(tmp_path):
    script = ('mount -t tmpfs none /run; "$0" record -F 999 -- "$1" 200; '
              'cat /proc/[0-9]*/comm')
    result = run("unshare", "-pf", "--mount-proc", "sh", "-ec", script, THPROFCTL,
                 workload("chain"), cwd=tmp_path)

    assert Profile(tmp_path / "thprof.data").callers_of("inner") == {
        "main;outer;middle;inner", "in_thread;outer;middle;inner"}
    assert "thprofd" not in result.stdout


def test_a_progress_bar_only_on_a_terminal(daemon, processes, tmp_path):
    process = processes.start_ready(THREADS, "endless", "a")
    command = f"{THPROFCTL} record --socket {daemon.socket} --pid {process.pid} -d 1"
    on_terminal = run("script", "-qec", command, "/dev/null", cwd=tmp_path,
                      env={**os.environ, "TERM": "xterm"}).stdout

    assert "\r[#" in on_terminal and "of 1 s" in on_terminal
    assert "\r" not in run(*command.split(), cwd=tmp_path).stderr
