"""Bad input, and programs that stop or die: a message that names the cause, and nothing lost."""

import os
import pathlib
import random
import re
import shutil
import signal
import time

import pytest

import wire
from profiling import THPROFCTL, THPROFD, Profile, ctl, run, wait_until, workload
from test_targets import tids_by_name

THREADS = workload("threads")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def previous(daemon, tmp_path):
    """A recording in tmp_path, which the test must leave as it is."""
    daemon.ctl("record", "--", workload("chain"), 50, cwd=tmp_path)
    content = (tmp_path / "thprof.data").read_bytes()
    yield
    assert [path.name for path in tmp_path.iterdir()] == ["thprof.data"]
    assert (tmp_path / "thprof.data").read_bytes() == content


@pytest.mark.parametrize("arguments, status, message", [
    (["--pid", 4000000], 1, "no process has the pid 4000000; find it with pgrep"),
    (["--tid", 4000000], 1, "no thread has the tid 4000000"),
    (["--pid", 1, "-F", 10**7], 1, "above the kernel's ceiling of .* lower -F"),
    (["--cgroup", "no/such"], 1, "there is no cgroup|no cgroup2 file system"),
    (["--unit-name", "no-such"], 1, "no-such.service is not running|no cgroup2 file system"),
    (["--name", "*-longer-than-15-bytes"], 1, "the kernel keeps only 15 bytes"),
    (["--", "no-such-program"], 1, 'cannot run "no-such-program": No such file'),
    (["--pid", 1, "--socket", "none"], 1, "cannot reach thprofd at none: not running; start it"),
    (["-o", "no/folder", "--", "touch", "ran"], 1, "cannot write no/folder: No such file.* -o"),
    (["-o", ".", "--", "touch", "ran"], 1, "cannot write .: Is a directory"),
    (["-o", "/dev/full", "--", "touch", "ran"], 1, "No space left on device; free some space"),
    ([], 2, "say what to sample"),
    (["--pid", "redis"], 2, '--pid takes positive numbers, not "redis"'),
    (["--pid", ""], 2, "--pid is empty"),
    (["--pid", 1, "--all"], 2, "only one target"),
    (["--pid", 1, "-d", "soon"], 2, "-d takes a time"),
    (["--pid", 1, "-F", 0], 2, "-F takes a whole number"),
    (["--pid"], 2, "--pid needs a value"),
])
def test_a_failed_record_says_why(daemon, previous, tmp_path, arguments, status, message):
    result = daemon.ctl("record", *arguments, status=status, cwd=tmp_path)

    assert re.search(message, result.stderr) and result.stderr.count("\n") == 1


def test_a_tid_given_as_a_pid(daemon, processes, previous, tmp_path):
    process = processes.start_ready(THREADS, "endless", "a")
    tid = tids_by_name(process)["a"]

    assert f"use --tid {tid} or --pid {process.pid}" in daemon.ctl(
        "record", "--pid", tid, status=1, cwd=tmp_path).stderr


def test_no_permission(daemon):
    program = shutil.copy(THPROFCTL, daemon.folder)
    result = run(*NOBODY, program, "record", "--socket", daemon.socket, "--all", status=1,
                 cwd=daemon.folder)

    assert "permission denied" in result.stderr and "group thprof" in result.stderr


def test_a_daemon_without_capabilities(tmp_path):
    result = run("setpriv", "--bounding-set=-all", THPROFD, "--socket", tmp_path / "s", status=1)

    assert "without CAP_BPF; run thprofd as root" in result.stderr


def test_a_second_daemon_on_a_live_socket(daemon):
    assert "another daemon is running" in run(THPROFD, "--socket", daemon.socket, status=1).stderr
    assert daemon.status()["pid"] == daemon.process.pid


def test_the_worker_has_no_capabilities_and_is_under_seccomp(daemon):
    for task in pathlib.Path(f"/proc/{daemon.status()['worker_pid']}/task").iterdir():
        status = dict(line.split(":\t") for line in (task / "status").read_text().splitlines())
        assert (int(status["CapPrm"], 16), status["Seccomp"], status["NoNewPrivs"]) == (0, "2", "1")


def test_the_file_is_private_and_the_one_before_is_kept(daemon, tmp_path):
    environment = {**os.environ, "SUDO_UID": "1234", "SUDO_GID": "5678"}
    daemon.ctl("record", "--", "true", cwd=tmp_path)
    first = (tmp_path / "thprof.data").read_bytes()
    daemon.ctl("record", "--", "true", cwd=tmp_path, env=environment)
    status = (tmp_path / "thprof.data").stat()

    assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o600, 1234, 5678)
    assert (tmp_path / "thprof.data.old").read_bytes() == first


def test_a_disk_that_fills_up(daemon, tmp_path):
    script = (f"mount -t tmpfs -o size=12k none {tmp_path}; cd {tmp_path};"
              f"echo before >thprof.data; ! {THPROFCTL} record --socket {daemon.socket} -F 9999"
              f" -- {workload('paths')} 6000 200;"
              "cat thprof.data.old 2>/dev/null || cat thprof.data")
    result = run("unshare", "-m", "sh", "-ec", script)

    assert "No space left on device; free some space" in result.stderr
    assert result.stdout == "before\n"


@pytest.mark.parametrize("victim", ["client", "monitor", "worker"])
def test_a_kill_leaves_a_file_that_opens(start_daemon, processes, victim):
    daemon = start_daemon()
    process = processes.start_ready(THREADS, "endless", "a")
    recording = daemon.start_recording("--pid", process.pid)
    recording.wait_for_samples(100)
    status = daemon.status()
    os.kill({"client": recording.process.pid, "monitor": status["pid"],
             "worker": status["worker_pid"]}[victim], signal.SIGKILL)
    profile = recording.finish(status=-signal.SIGKILL if victim == "client" else 1)

    assert victim == "client" or "thprofd went away" in recording.said
    assert profile.count() >= 100 and profile.callers_of("work")
    assert "warning" in ctl("export", "--folded", "-i", profile.path).stderr
    if victim == "monitor":
        daemon.process.wait()


def test_a_daemon_that_is_told_to_stop_completes_the_recording(start_daemon, processes):
    daemon = start_daemon()
    recording = daemon.start_recording("--pid", processes.start_ready(THREADS, "endless", "a").pid)
    recording.wait_for_samples()
    daemon.process.terminate()
    profile = recording.finish()

    assert "ended the recording early" in recording.said
    assert ctl("export", "--folded", "-i", profile.path).stderr == ""
    assert daemon.process.wait() == 0 and not daemon.socket.exists()


def stall(daemon, processes, rate, until):
    """Stops the daemon for two seconds or more, and returns the recording and its counters."""
    process = processes.start_ready(THREADS, "endless", "a", "b")
    recording = daemon.start_recording("--pid", process.pid, rate=rate)
    recording.wait_for_samples()
    worker = daemon.status()["worker_pid"]

    def cpu_seconds():
        fields = pathlib.Path(f"/proc/{process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    os.kill(worker, signal.SIGSTOP)
    try:
        start = cpu_seconds()
        time.sleep(2)
        wait_until(lambda: cpu_seconds() - start > until, "the target has run for long enough")
    finally:
        os.kill(worker, signal.SIGCONT)
    return recording, recording.stop(), daemon.status()["samples"]


def test_a_stopped_daemon_catches_up(start_daemon, processes):
    _, profile, counters = stall(start_daemon(), processes, 999, until=1)

    assert counters["taken"] == counters["delivered"] == profile.count() > 900
    assert profile.lost == 0


def test_what_a_stopped_daemon_loses_is_counted_and_told(start_daemon, processes):
    rate = 15000
    recording, profile, counters = stall(start_daemon(), processes, rate, until=8)
    cpu_ns = sum(row["cpu_ns"] or 0 for row in profile.table("threads"))

    assert profile.lost == counters["lost"] == counters["lost_by_reason"]["ring_full"] > 0
    assert profile.count() == counters["delivered"] == counters["taken"] - counters["lost"]
    assert counters["taken"] == pytest.approx(cpu_ns / 1e9 * rate, rel=0.25)
    assert f"{profile.lost} of {counters['taken']} samples were lost" in recording.said
    assert "lost" in ctl("export", "--folded", "-i", profile.path).stderr


def test_garbage_costs_only_its_connection(daemon, processes):
    recording = daemon.start_recording("--pid", processes.start_ready(THREADS, "endless", "a").pid)
    record = dict(request="record", rate=99, target=dict(kind="processes", ids=[1]))
    for request, complaint in [
        (b"GET / HTTP/1.0\r\n\r\n", "not in thprof's format"),
        (wire.header(3), "version 3 is newer"),
        (wire.header() + random.Random(1).randbytes(999), "damaged header"),
        (wire.header() + wire.chunk(bytes(1 << 20))[:16], "the limit is 65536"),
        (wire.header() + wire.chunk(b"[" * 60000), "does not know this request"),
        (wire.header() + wire.message(request="dance"), "does not know this request"),
        (wire.header() + wire.message(**{**record, "rate": -1}), "no rate"),
        (wire.header() + wire.message(**{**record, "target": 7}), "no target"),
        (wire.header() + wire.message(**{**record, "target": dict(kind="threads", ids=["x"])}),
         "positive numbers"),
    ]:
        reply, = wire.exchange(daemon.socket, request)
        assert reply["reply"] == "error" and complaint in reply["message"]
    recording.wait_for_samples()
    recording.wait_for_samples(Profile(recording.path).count() + 50)

    assert recording.stop().lost == 0


def test_a_client_of_its_own_making(daemon):
    request = wire.message(request="record", rate=99, duration_ns=10**8,
                           target=dict(kind="processes", ids=[os.getpid()]))
    started, finished = wire.exchange(daemon.socket, wire.header() + request)

    assert (started["reply"], finished["reply"], finished["reason"]) == (
        "started", "finished", "duration")
