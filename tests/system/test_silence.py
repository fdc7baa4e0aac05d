"""Clients give up on a daemon that has stopped, say why, and wait for one that is only slow."""

import contextlib
import os
import pathlib
import signal
import sys
import time

from profiling import PATIENCE, THPROFCTL, Profile, wait_until, workload
from stored import KEEPING, descriptors

SLOW_DAEMON = pathlib.Path(__file__).with_name("slow_daemon.py")

# A client's limit is 15 s.
BEYOND_THE_LIMIT = 17


@contextlib.contextmanager
def stopped(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_each_client_has_a_time_limit_and_names_the_cause(start_daemon, processes):
    """The cases are one test, so that their waits overlap."""
    def start(path, command, *arguments):
        return processes.start(THPROFCTL, command, "--socket", path, *arguments)

    def complaint(client):
        said = client.communicate(timeout=PATIENCE)[1]
        assert client.returncode == 1, said
        return said

    first, second = start_daemon(*KEEPING), start_daemon(*KEEPING)
    worker, monitor = first.status()["worker_pid"], second.process.pid
    slow_path, mute_path = first.folder / "slow", first.folder / "mute"
    target = processes.start(workload("chain"), 10**6)
    recording = first.start_recording("--pid", target.pid)
    recording.wait_for_samples()
    written = Profile(recording.path).count()
    other_worker = second.status()["worker_pid"]
    target.send_signal(signal.SIGSTOP)
    timed = first.start_recording("--pid", target.pid, duration=4)

    with stopped(worker, monitor):
        recording.process.send_signal(signal.SIGINT)
        of_worker = [recording.process, timed.process, start(first.socket, "status"),
                     start(first.socket, "stack", "--pid", target.pid),
                     start(first.socket, "report", "--since", "1m")]
        assert "monitor is stopped, so no recording can start" in second.ctl("status").stderr
        idle = descriptors(other_worker)
        starting = start(second.socket, "record", "--pid", target.pid, "-o", second.new_path())
        querying = start(second.socket, "report", "--since", "1m")
        lively, mute = (processes.start_ready(sys.executable, SLOW_DAEMON, *arguments)
                        for arguments in ([slow_path, "lively"], [mute_path]))
        patient, suspended = start(slow_path, "status"), start(mute_path, "status")
        assert lively.stdout.readline() == mute.stdout.readline() == "asked\n"
        with stopped(suspended.pid):
            time.sleep(BEYOND_THE_LIMIT)
        time.sleep(1)

        for slow, client in ((lively, patient), (mute, suspended)):
            print(file=slow.stdin, flush=True)
            assert "slow at" in client.communicate(timeout=PATIENCE)[0]
        for client in of_worker:
            assert f'its worker is stopped; continue it with "kill -CONT {worker}"' in \
                complaint(client)
        assert "monitor process has not answered" in complaint(starting)
        assert f'its monitor is stopped; continue it with "kill -CONT {monitor}"' in \
            complaint(querying)
        assert second.status()["recordings"] == []

    assert Profile(recording.path).count() >= written
    for daemon in (first, second):
        assert daemon.record(workload("chain"), 100).callers_of("inner")
    wait_until(lambda: descriptors(other_worker) <= idle, "the late reply is dropped")
