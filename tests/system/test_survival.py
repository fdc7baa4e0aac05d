"""The daemon under deaths, rude clients and churn."""

import contextlib
import os
import pathlib
import resource
import shutil
import signal
import socket

import wire
from profiling import (PATIENCE, SANITIZED, THPROFD, build_chain, run, wait_until, workload)
from stored import KEEPING, burn, burnt, descriptors, generate_store, history, memory_mib


def is_gone(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "\nState:\tZ" in pathlib.Path(f"/proc/{pid}/status").read_text()
    return True


def kill_worker(daemon, number=signal.SIGKILL):
    worker = daemon.status()["worker_pid"]
    os.kill(worker, number)
    wait_until(lambda: is_gone(worker), "the worker is gone")


def test_a_killed_worker_is_replaced(start_daemon):
    daemon = start_daemon(*KEEPING)
    burn()
    before = burnt(history(daemon))
    recording = daemon.start_recording("--name", "chain")
    kill_worker(daemon)

    assert recording.process.wait(PATIENCE) == 1
    assert "thprofd went away" in recording.process.stderr.read()
    assert daemon.status()["worker_restarts"] == 1
    # It answers while it still reads its own binaries, whose copied stacks can fill the ring.
    wait_until(lambda: "main;outer;middle;inner" in
               daemon.record(workload("chain"), 200).callers_of("inner"), "stacks are whole")
    assert burnt(history(daemon)) > before > 0


def test_a_file_that_the_worker_died_of_is_not_read_again(start_daemon, processes):
    daemon = start_daemon()
    program = build_chain(daemon.folder / "poison", "-Wl,--build-id=none")
    debug = daemon.folder / "poison.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    # Taking the checksum of this holds the worker within the file for seconds.
    os.truncate(debug, 4 << 30)
    daemon.record(workload("chain"), 50)
    worker = daemon.status()["worker_pid"]

    def is_reading():
        with contextlib.suppress(FileNotFoundError):
            return debug in [fd.readlink() for fd in pathlib.Path(f"/proc/{worker}/fd").iterdir()]

    process = processes.start_ready(program, 10**6, "wait")
    daemon.start_recording("--pid", process.pid)
    process.stdin.write("\n")
    process.stdin.flush()
    wait_until(is_reading, "the worker reads the file")
    os.kill(worker, signal.SIGUSR2)
    process.kill()
    wait_until(lambda: "will not be read again" in daemon.log.read_text(), "the file is blamed")

    assert daemon.record(program, 50).count()
    assert [module["path"] for module in daemon.status()["modules"]["lacking"]
            if not module["readable"]] == [str(program)]
    assert daemon.record(workload("chain"), 50).callers_of("inner")


def test_a_killed_monitor_leaves_nothing_and_its_place_is_taken(start_daemon):
    first = start_daemon(*KEEPING)
    worker = first.status()["worker_pid"]
    first.process.kill()
    first.process.wait()
    wait_until(lambda: is_gone(worker) and not pathlib.Path(f"/proc/{worker}").exists(),
               "the worker is gone too")

    assert first.socket.exists()
    assert start_daemon(*KEEPING, folder=first.folder).record(workload("chain"), 50).count()


def test_the_watchdog_is_fed_only_while_the_worker_runs(start_daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "n"))
        manager.settimeout(PATIENCE)
        daemon = start_daemon(prefix=["env", f"NOTIFY_SOCKET={tmp_path}/n", "WATCHDOG_USEC=200000"])
        assert manager.recv(99) == b"READY=1\nWATCHDOG=1"
        assert manager.recv(99) == manager.recv(99) == b"WATCHDOG=1"

        worker = daemon.status()["worker_pid"]
        os.kill(worker, signal.SIGSTOP)
        manager.settimeout(0.5)

        def is_silent():
            with contextlib.suppress(TimeoutError):
                return not manager.recv(99)
            return True

        wait_until(is_silent, "the signs of life end")
        os.kill(worker, signal.SIGCONT)
        manager.settimeout(PATIENCE)
        assert manager.recv(99) == b"WATCHDOG=1"


def test_a_low_descriptor_limit_is_named(tmp_path):
    result = run("prlimit", "--nofile=30", THPROFD, "--socket", tmp_path / "s", "--state-dir",
                 tmp_path / "state", status=1)

    assert "limit of 30 open files; raise it to" in result.stderr


def test_a_monitor_that_can_start_no_thread_still_answers(start_daemon):
    daemon = start_daemon()
    monitor = pathlib.Path(f"/proc/{daemon.process.pid}")
    assert len(list(monitor.glob("task/*"))) < 8, "threads are started before they are needed"
    # This leaves no room for a thread's stack. A sanitizer would not survive it.
    if not SANITIZED:
        size = int((monitor / "statm").read_text().split()[0]) * resource.getpagesize()
        resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (size + 2**20,) * 2)

    assert "main;outer;middle;inner" in daemon.record(workload("chain"), 100).callers_of("inner")


def test_rude_clients_do_not_keep_others_from_being_served(start_daemon):
    daemon = start_daemon(folder=generate_store(cpus=4, mebibytes=64))
    worker = daemon.status()["worker_pid"]
    idle = descriptors(worker)
    with contextlib.ExitStack() as held:
        crowd = [held.enter_context(wire.connect(daemon.socket)) for _ in range(500)]
        for deaf in crowd[:8]:
            deaf.sendall(wire.header() + wire.message(request="history"))
        crowd[8].sendall(wire.header() + wire.message(request="record", rate=999,
                                                      target=dict(kind="all")))
        for slow in crowd[9:]:
            slow.sendall(wire.header()[:1])

        assert daemon.record(workload("chain"), 200).callers_of("inner")
        assert history(daemon, since="5m").count()
        # Each of the eight has asked for 64 MiB.
        assert SANITIZED or memory_mib(worker) < 100
    wait_until(lambda: descriptors(worker) <= idle, "all are forgotten")


def test_a_request_that_trickles_in_is_answered(daemon):
    with wire.connect(daemon.socket) as slow:
        for number, byte in enumerate(wire.header() + wire.message(request="status")):
            slow.sendall(bytes([byte]))
            assert number % 16 or daemon.status()
        assert [reply["reply"] for reply in wire.replies(slow)] == ["status"]


def test_many_binaries_are_read_beside_queries_and_probes(start_daemon, processes):
    daemon = start_daemon(*KEEPING)
    counted = processes.start_ready(workload("chain"), 1, "wait")
    programs = [shutil.copy(workload("chain"), daemon.folder / f"copy{n}") for n in range(12)]
    recording = daemon.start_recording("--name", "copy*", "--wall")
    running = [processes.start(program, 30) for program in programs]
    for _ in range(3):
        # These clients leave while a thread is at work for them.
        for request in (dict(request="history"),
                        dict(request="record", rate=99, count=dict(globs=["inner"]),
                             target=dict(kind="processes", ids=[counted.pid]))):
            with wire.connect(daemon.socket) as client:
                client.sendall(wire.header() + wire.message(**request))
                next(wire.replies(client))
        history(daemon)
    assert [process.wait() for process in running] == [0] * len(programs)

    named = {line.process for line in recording.stop().lines if "inner" in line.frames}
    assert named == {program.name for program in programs}


def test_samples_are_whole_after_churn(start_daemon, processes):
    """The small brother of "make soak"."""
    daemon = start_daemon(*KEEPING)
    worker = daemon.status()["worker_pid"]
    idle = descriptors(worker)
    recording = daemon.start_recording("--all", rate=199)
    processes.start_ready(workload("crowd"), "live", 2000)
    run(workload("crowd"), "threads", 10000)
    run(workload("crowd"), "processes", 2000)
    for number in range(100):
        run(shutil.copy(workload("chain"), daemon.folder / f"copy{number}"), 6)
    profile = recording.stop()

    assert profile.lost == 0 and len(profile.table("threads", "--keep-empty")) > 14000
    later = daemon.record(workload("chain"), 200)
    assert later.whole_share(lambda line: "inner" in line.frames) == 1
    wait_until(lambda: descriptors(worker) <= idle + 1, "the binaries are closed")


def test_a_daemon_whose_worker_is_stopped_still_ends(start_daemon):
    daemon = start_daemon()
    worker = daemon.status()["worker_pid"]
    os.kill(worker, signal.SIGSTOP)
    wait_until(lambda: "\nState:\tT" in pathlib.Path(f"/proc/{worker}/status").read_text(),
               "the worker is stopped")
    daemon.process.terminate()

    assert daemon.process.wait(PATIENCE) == 0
