"""Each claim of docs/security.md, tried as a real user without privilege."""

import contextlib
import json
import os
import pathlib
import re
import shutil
import signal
import socket
import sys

import pytest

import wire
from conftest import Daemons
from profiling import (THPROFCTL, Profile, Recording, build_chain, run, wait_until, workload)
from stored import KEEPING, burnt, generate_store, history

ALICE, BOB, NOBODY = 61001, 61002, 65534


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


class User:
    """Runs thprofctl under a uid, with the methods of a Daemon."""

    def __init__(self, daemon, uid):
        self.daemon, self.uid, self.new_path = daemon, uid, daemon.new_path

    def command(self, command, *arguments):
        return [*as_user(self.uid), self.daemon.folder / "thprofctl", command,
                "--socket", self.daemon.socket, *arguments]

    def ctl(self, *arguments, **options):
        return run(*self.command(*arguments), cwd=self.daemon.folder, **options)

    def record(self, *command):
        path = self.new_path()
        return Profile(path, self.ctl("record", "-F", 999, "-o", path, "--", *command))

    def start_recording(self, processes, *target):
        path = self.new_path()
        return Recording(
            processes.start(*self.command("record", "-F", 999, "-d", 0, "-o", path, *target)), path)

    def connect(self):
        os.seteuid(self.uid)
        try:
            return wire.connect(self.daemon.socket)
        finally:
            os.seteuid(0)


def with_programs(daemon):
    for program in (THPROFCTL, *map(workload, ("chain", "crowd", "threads"))):
        shutil.copy(program, daemon.folder)
    return daemon


@pytest.fixture(scope="module")
def served():
    with Daemons() as daemons:
        yield with_programs(daemons.start(*KEEPING))


@pytest.fixture
def alice(served):
    return User(served, ALICE)


@pytest.fixture
def bob(served):
    return User(served, BOB)


def functions(profile):
    return {frame for line in profile.lines for frame in line.frames}


def test_kernel_time_is_one_frame_and_has_no_address(served, alice):
    command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60"]
    recorded, roots = alice.record(*command), served.record(*command)

    for profile in (recorded, history(alice, "--name", "dd")):
        assert profile.share(lambda line: line.frames[-1] == "[kernel]") > 0.5
        assert all(line.frames.count("[kernel]") <= 1 for line in profile.lines)
        assert "_[k]" not in profile.export("--folded")
        assert "vfs_read" not in profile.export("--json")
        assert "[kernel]" not in profile.export("--folded", "--user-only")
    assert "vfs_read_[k]" in functions(roots)
    for profile in (recorded, roots, history(served, "--name", "dd")):
        assert not re.search(r"ffff[0-9a-f]{12}|18446\d{15}", profile.export("--json"))


def test_a_name_matches_only_the_users_own_processes(served, alice, bob, processes):
    program = shutil.copy(workload("chain"), served.folder / "shared")
    recording = alice.start_recording(processes, "--name", "shared")
    pids = {uid: processes.start(*as_user(uid), program, 150) for uid in (ALICE, BOB, 0)}
    assert [process.wait() for process in pids.values()] == [0, 0, 0]
    recorded = recording.stop()

    assert {row["pid"] for row in recorded.table("threads", "--keep-empty")} == {pids[ALICE].pid}
    assert "main;outer;middle;inner" in recorded.callers_of("inner")
    for user in (alice, bob):
        seen = history(user, "--name", "shared")
        assert {line.pid for line in seen.lines} == {pids[user.uid].pid}
    assert len({line.pid for line in history(served, "--name", "shared").lines}) == 3
    assert pids[BOB].pid not in {line.pid for line in history(alice).lines}


def test_each_sample_is_judged_by_itself(served, alice):
    recorded = alice.record(served.folder / "crowd", "undumpable", 100)

    for profile in (recorded, history(alice, "--name", "crowd")):
        assert "public" in functions(profile) and "secret" not in profile.export("--json")
    assert "secret" in functions(history(served, "--name", "crowd"))


@pytest.mark.parametrize("mode", [0o4755, 0o2755, 0o711], ids=["setuid", "setgid", "execute-only"])
def test_an_exec_that_gains_something_ends_the_view(served, alice, mode):
    guarded = build_chain(served.folder / f"guarded{mode:o}", inner="guarded_inner")
    os.chown(guarded, BOB, BOB)
    guarded.chmod(mode)
    recorded = alice.record(served.folder / "chain", 100, guarded, 100)

    assert burnt(recorded)
    for profile in (recorded, history(alice)):
        assert "guarded_inner" not in profile.export("--json")
    assert "guarded_inner" in functions(history(served, "--name", guarded.name))


def test_a_reused_pid_is_not_followed(served, alice, processes):
    kept, first = (processes.start_ready(*as_user(ALICE), served.folder / "chain", 50, "wait")
                   for _ in range(2))
    recording = alice.start_recording(processes, "--pid", f"{kept.pid},{first.pid}")
    first.communicate("\n")
    program = shutil.copy(workload("chain"), served.folder / "successor")

    def reuse():
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:
            last.write(str(first.pid - 1))
        successor = processes.start(*as_user(BOB), program, 100)
        return successor.wait() == 0 and successor.pid == first.pid

    wait_until(reuse, "the pid is reused")
    assert {line.process for line in recording.stop().lines} == {"chain"}


def test_anothers_pid_is_refused_like_none(served, alice, processes):
    pid = processes.start_ready(*as_user(BOB), served.folder / "chain", 1, "wait").pid
    taken, free = (alice.ctl("record", "--pid", n, status=1).stderr.replace(str(n), "N")
                   for n in (pid, 4000000))

    assert taken == free and "no process of yours has the id N" in taken


@pytest.mark.parametrize("arguments, message", [
    (["--all"], "--all is not for ordinary users; use sudo"),
    (["--count", "main", "--", "true"], "--count is not for ordinary users"),
    (["-F", 2001, "--", "true"], "up to 2000 Hz"),
])
def test_what_is_only_for_the_privileged(alice, arguments, message):
    assert message in alice.ctl("record", *arguments, status=1).stderr


def test_a_waker_of_another_user_has_no_name(served, alice, processes):
    reader = processes.start(*as_user(ALICE), "cat")
    reader.stdin.write("ready\n")
    reader.stdin.flush()
    reader.stdout.readline()
    recording = alice.start_recording(processes, "--wall", "--pid", reader.pid)
    for _ in range(5):
        run("sh", "-c", f"sleep 0.02; echo > /proc/{reader.pid}/fd/0")
        reader.stdout.readline()
    profile = recording.stop()
    exported = profile.export("--json")

    assert "[other]" in exported and '"sh"' not in exported
    assert ["[kernel]", "[blocked]"] in [line.frames[-2:] for line in profile.lines]


@pytest.mark.parametrize("held", [True, False], ids=["never released", "released"])
def test_a_holder_of_another_user_has_no_name_and_no_stack(served, alice, processes, held):
    lock = served.folder / "shared.lock"
    lock.touch(0o666)
    shutil.copy("/usr/bin/flock", served.folder / "secretive")
    holder = processes.start_ready(served.folder / "secretive", lock, "-c", "echo ready; cat")
    waiter = processes.start(*as_user(ALICE), "flock", lock, "cat")
    wait_until(lambda: "-> FLOCK" in pathlib.Path("/proc/locks").read_text(), "the lock is awaited")
    recording = alice.start_recording(processes, "--wall", "--pid", waiter.pid)
    if not held:
        holder.communicate("")
    profile = recording.stop()
    causes = profile.table("why", "--reason", "lock")

    assert "you may not see" in causes[0]["summary"] and causes[0]["lock"] == "shared.lock"
    assert "secretive" not in profile.export("--json") + json.dumps(causes)
    assert holder.pid not in causes[0]["chain"] + [causes[0]["tid"]]


def test_stack_works_on_ones_own_process(served, alice, bob, processes):
    pid = processes.start_ready(*as_user(ALICE), served.folder / "chain", 1, "wait").pid
    shown = alice.ctl("stack", "--pid", pid).stdout

    assert "main" in shown and "schedule" not in shown
    assert "no process of yours" in bob.ctl("stack", "--pid", pid, status=1).stderr


def test_status_shows_no_targets_or_paths_of_others(served, alice, processes):
    hidden = build_chain(served.folder / "hidden-path", "-s")
    served.record(hidden, 50)
    roots = served.start_recording("--name", "hidden-name")
    own = alice.start_recording(processes, "--name", "own-name")
    status, full = alice.ctl("status", "--json").stdout, json.dumps(served.status())
    roots.stop(), own.stop()

    assert "hidden-path" in full and "hidden-name" in full
    assert "hidden" not in status and "own-name" in status


def split_symbols(served, name, owner, mode):
    program = build_chain(served.folder / name, inner=f"{name}_inner")
    debug = served.folder / f"{name}.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    for path in (program, debug):
        os.chown(path, owner, owner)
    debug.chmod(mode)
    return program, debug


def test_names_from_a_private_debug_file_are_for_its_owner(served, alice, bob):
    program, _ = split_symbols(served, "bobs", BOB, 0o600)

    assert "bobs_inner" in functions(bob.record(program, 100))
    for profile in (alice.record(program, 100), history(alice, "--name", "bobs")):
        assert profile.count() and "bobs_inner" not in profile.export("--json")


def test_a_link_does_not_open_anothers_debug_file(served, alice):
    program, debug = split_symbols(served, "linked", ALICE, 0o600)
    secret = debug.rename(served.folder / "secret")
    os.chown(secret, BOB, BOB)
    debug.symlink_to(secret)
    os.lchown(debug, ALICE, ALICE)
    profile = alice.record(program, 100)
    secret.unlink()  # The view runs as root, and would read it itself.

    assert profile.count() and "linked_inner" not in profile.export("--json")


def test_a_mount_does_not_open_anothers_debug_file(served, alice):
    program, debug = split_symbols(served, "mounted", ALICE, 0o600)
    secret = shutil.copy(debug, served.folder / "mounted-secret")
    os.chown(secret, BOB, BOB)
    debug.write_bytes(b"")
    profile = alice.record("unshare", "-rm", "sh", "-ec",
                           f"mount --bind {secret} {debug}; exec {program} 100")

    assert profile.count(lambda line: line.process == "mounted")
    assert "mounted_inner" not in profile.export("--json")


@pytest.mark.parametrize("owner, mode, folder_mode", [
    (0, 0o640, 0o755), (0, 0o644, 0o750), (NOBODY, 0o600, 0o755),
], ids=["roots-group", "folder-of-roots-group", "nobodys"])
def test_the_daemons_own_ids_make_no_debug_file_public(start_daemon, owner, mode, folder_mode):
    daemon = with_programs(start_daemon(prefix=["setpriv", "--groups=0"]))
    program, debug = split_symbols(daemon, "grouped", 0, mode)
    folder = daemon.folder / ".debug"
    folder.mkdir(folder_mode)
    os.chown(debug.rename(folder / debug.name), owner, 0)
    profile = User(daemon, ALICE).record(program, 100)
    shutil.rmtree(folder)  # The view runs as root, and would read it itself.

    assert profile.count() and "grouped_inner" not in profile.export("--json")


def test_an_execute_only_program_that_makes_itself_dumpable_has_no_names(served, alice):
    program = served.folder / "unreadable"
    shutil.copy(workload("crowd"), program)
    program.chmod(0o711)
    profile = alice.record(program, "undumpable", 100)

    assert any(name.startswith("unreadable+0x") for name in functions(profile))
    assert not {"public", "secret"} & functions(profile)


def test_the_store_is_private(served):
    assert (served.folder / "state").stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in (served.folder / "state").iterdir()} == {0o600}


def test_one_user_cannot_take_all_connections(served, alice, bob):
    held = [alice.connect() for _ in range(100)]
    try:
        assert "limit for connections, 32 for each user" in alice.ctl("status", status=1).stderr
        assert bob.record(served.folder / "chain", 50).count()
    finally:
        for connection in held:
            connection.close()
    wait_until(lambda: alice.ctl("status", status=None).returncode == 0, "she is served again")


@pytest.mark.parametrize("wall, limit", [(False, 4), (True, 1)])
def test_one_user_cannot_take_all_recordings(alice, bob, wall, limit):
    def start(user):
        held.append(user.connect())
        held[-1].sendall(wire.header() + wire.message(
            request="record", rate=9, wall=wall, target=dict(kind="name", glob="none")))
        return next(wire.replies(held[-1]))

    held = []
    try:
        replies = [start(alice) for _ in range(limit + 1)] + [start(bob)]
    finally:
        for connection in held:
            connection.shutdown(socket.SHUT_RDWR)
            connection.close()

    assert [reply["reply"] for reply in replies] == ["started"] * limit + ["error", "started"]
    assert f"recordings, {limit} for each user" in replies[limit]["message"]


def test_one_user_cannot_take_all_queries(start_daemon):
    daemon = start_daemon(folder=generate_store(cpus=1, mebibytes=4))
    worker = daemon.status()["worker_pid"]
    with contextlib.ExitStack() as held:
        # All have asked before the first is answered, which takes a turn for each segment.
        os.kill(worker, signal.SIGSTOP)
        asking = [held.enter_context(User(daemon, uid).connect()) for uid in [BOB] + [ALICE] * 5]
        for connection in asking:
            connection.sendall(wire.header() + wire.message(request="history"))
        os.kill(worker, signal.SIGCONT)
        bobs, *alices = (next(wire.replies(connection)) for connection in asking)

    assert bobs["reply"] == "history"
    assert ["queries, 4 for each user" in reply["message"]
            for reply in alices if reply["reply"] != "history"] == [True]


def assert_is_named(profile):
    assert "main;outer;middle;inner" in profile.callers_of("inner")


def test_one_user_cannot_take_all_memory_for_binaries(start_daemon):
    daemon = with_programs(start_daemon("--user-memory", "400K"))
    alice, bob = User(daemon, ALICE), User(daemon, BOB)
    # A row of the unwind table for each word of code: some 250 KiB.
    rows = daemon.folder / "rows.s"
    rows.write_text(".text\n.cfi_startproc\n.rept 30000\n.long 0\n.cfi_def_cfa_offset 16\n"
                    ".long 0\n.cfi_def_cfa_offset 32\n.endr\n.cfi_endproc\n")
    large = build_chain(daemon.folder / "large", rows, "-Wa,--noexecstack")

    def copy(name, owner):
        os.chown(shutil.copy(large, daemon.folder / name), owner, owner)
        return daemon.folder / name

    assert_is_named(alice.record(copy("first", ALICE), 50))
    assert daemon.status()["modules"]["table_bytes"] > 200 << 10
    refused = alice.record(copy("second", ALICE), 50)

    assert refused.count() and "inner" not in functions(refused)
    assert f"second of the user {ALICE} gets no names" in daemon.log.read_text()
    assert_is_named(bob.record(copy("bobs", BOB), 50))
    assert_is_named(alice.record(copy("roots", 0), 50))


def test_a_file_system_that_hangs_holds_up_no_other(start_daemon, processes):
    daemon = with_programs(start_daemon(*KEEPING))
    mount, calls = daemon.folder / "mount", {"open": ALICE, "read": BOB, "flush": BOB + 1}
    mount.mkdir()
    server = processes.start_ready(
        "unshare", "-m", sys.executable, pathlib.Path(__file__).with_name("hanging_fs.py"), mount,
        workload("chain"))
    for call, uid in calls.items():
        # The shell stays, as the daemon's way into the namespace.
        processes.start_ready(
            "nsenter", "-t", server.pid, "-m", *as_user(uid), "sh", "-ec",
            f"for n in 0 1 2 3; do {mount}/{call}$n 30 > /dev/null; done; echo ready; read never")
    held = set()
    while held != set(calls):
        held.add(server.stdout.readline().strip() or pytest.fail(server.stderr.read()))

    for user in (*(User(daemon, uid) for uid in calls.values()), daemon):
        assert_is_named(user.record(shutil.copy(workload("chain"), daemon.new_path()), 50))
    wait_until(lambda: daemon.log.read_text().count("does not answer") >= 3, "it gives up")
    for call in calls:
        last = ("--name", f"{call}3")
        wait_until(lambda: history(daemon, *last).lines, "the samples have stopped waiting")
        assert "inner" not in functions(history(daemon, *last))


def test_a_setting_closes_the_socket_to_ordinary_users(start_daemon):
    daemon = with_programs(start_daemon("--access", "group"))

    assert "serves no ordinary users" in User(daemon, ALICE).ctl("status", status=1).stderr
