"""Generated code, named by perf maps. Those of Node.js and the JVM are in their own tests."""

import os
import pathlib
import time

import pytest

from profiling import Profile, wait_until, workload
from runtimes import in_order

NOBODY = 65534


class Compiler:
    """The workload `generating` under a recording, with a /tmp of its own."""

    def __init__(self, daemon, processes):
        self.process = processes.start_ready(
            "unshare", "-m", "sh", "-c", 'exec 3<"$0"; mount -t tmpfs none /tmp && exec /dev/fd/3',
            workload("generating"))
        self.map = pathlib.Path(f"/proc/{self.process.pid}/root/tmp/perf-{self.process.pid}.map")
        self.daemon = daemon
        self.pid = self.process.pid

    def append(self, text):
        with open(self.map, "a") as file:
            file.write(text)

    def run(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        assert self.process.stdout.readline() == "ready\n"

    def tell(self, *commands):
        """From then on `map` is that of the process which takes the commands."""
        for command in commands:
            self.process.stdin.write(f"{command}\n")
            self.process.stdin.flush()
            assert self.process.stdout.readline() == "ready\n"
        self.process.stdin.write("pid\n")
        self.process.stdin.flush()
        self.pid = int(self.process.stdout.readline())
        assert self.process.stdout.readline() == "ready\n"
        self.map = pathlib.Path(f"/proc/{self.pid}/root/tmp/perf-{self.pid}.map")

    def name(self):
        """What a recording calls the generated code now."""
        recording = self.daemon.start_recording("--pid", self.pid)
        self.run()
        name, = names_in(recording.stop())
        return name


def names_in(profile):
    return {line.frames[line.frames.index("called_back") - 1] for line in profile.lines
            if in_order(line.frames, "main", "called_back")}


@pytest.fixture
def compiler(daemon, processes):
    return Compiler(daemon, processes)


def test_a_perf_map_is_followed_as_it_changes(compiler):
    assert compiler.name() == "[anonymous]"
    compiler.append("10000000 8 first\nnonsense\n10000008 8 neighbour\n10000000 8 sec")
    assert compiler.name() == "first_[j]"
    compiler.append("ond one\n")
    assert compiler.name() == "second one_[j]"
    compiler.map.write_text("0x000000000fff0000 0x0000000000020000 written anew, and longer than "
                            "it was before\n")
    assert compiler.name() == "written anew, and longer than it was before_[j]"


def test_one_recording_names_an_address_by_its_time(daemon, compiler):
    compiler.append("10000000 8 old\n")
    recording = daemon.start_recording("--pid", compiler.process.pid)
    compiler.run()
    wait_until(lambda: recording.path.exists() and names_in(Profile(recording.path)), "it is named")
    compiler.append("10000000 8 new\n")
    compiler.run()
    assert names_in(recording.stop()) == {"old_[j]", "new_[j]"}


def test_processes_with_the_same_addresses_keep_their_own_names(each_daemon, processes):
    compilers = [Compiler(each_daemon, processes) for _ in range(2)]
    pids = [compiler.process.pid for compiler in compilers]
    recording = each_daemon.start_recording("--pid", f"{pids[0]},{pids[1]}")
    for compiler, pid in zip(compilers, pids):
        compiler.append(f"10000000 8 of_{pid}\n")
        compiler.run()
    assert {(line.pid, frame) for line in recording.stop().lines for frame in line.frames
            if frame.endswith("_[j]")} == {(pid, f"of_{pid}_[j]") for pid in pids}


@pytest.mark.parametrize("flaw", ["owner", "link", "fifo", "stale"])
def test_a_perf_map_that_the_process_did_not_write_is_refused(compiler, flaw):
    compiler.append("10000000 8 secret\n")
    if flaw == "owner":
        os.chown(compiler.map, NOBODY, NOBODY)
    elif flaw == "stale":
        os.utime(compiler.map, (1e9, 1e9))
    else:
        compiler.map.rename(compiler.map.with_name("other"))
        os.mkfifo(compiler.map) if flaw == "fifo" else compiler.map.symlink_to("other")
    assert compiler.name() == "[anonymous]"


@pytest.mark.parametrize("commands", [
    [f"user {NOBODY}"], ["fork"], ["fork", f"user {NOBODY}", "fork"], ["daemonize", "daemonize"],
    ["fork", "chroot"], ["hold 1", "chroot"]], ids=", ".join)
def test_a_map_serves_as_long_as_its_code_runs(compiler, commands):
    compiler.append("10000000 8 replaced\n10000000 8 kept\n")
    compiler.map.chmod(0o600)
    compiler.tell(*commands)
    assert compiler.name() == "kept_[j]"


def test_a_daemon_that_starts_after_the_fork(start_daemon, processes):
    with_parent, orphan = Compiler(None, processes), Compiler(None, processes)
    for compiler, commands in (with_parent, ["fork", "fork"]), (orphan, ["hold 1", "daemonize"]):
        compiler.append("10000000 8 kept\n")
        compiler.tell(*commands)
    with_parent.daemon = orphan.daemon = start_daemon()
    assert with_parent.name() == orphan.name() == "kept_[j]"


@pytest.mark.parametrize("hold, name", [("hold 1", "kept_[j]"), ("hold 0", "[anonymous]")])
def test_a_removed_map_serves_if_the_process_has_it_open_for_writing(compiler, hold, name):
    compiler.append("10000000 8 kept\n")
    compiler.tell(hold)
    compiler.map.unlink()
    assert compiler.name() == name


def test_a_fork_has_its_parents_code_as_it_was_and_then_its_own(compiler):
    compiler.append("10000000 8 inherited\n")
    parents = compiler.map
    compiler.tell("hold 1", "fork")
    assert compiler.name() == "inherited_[j]"
    with open(parents, "a") as file:
        file.write("10000000 8 only in the parent\n")
    assert compiler.name() == "inherited_[j]"
    parents.write_text("10000000 8 written anew\n")
    assert compiler.name() == "inherited_[j]"
    compiler.append("10000000 8 own\n")
    assert compiler.name() == "own_[j]"
    compiler.map.write_text("")
    compiler.tell("exec")
    assert compiler.name() == "[anonymous]"


def test_a_fork_gets_no_name_that_may_have_come_after_it(compiler):
    compiler.append("10000000 8 before\n")
    parents = compiler.map
    compiler.tell("fork")
    with open(parents, "a") as file:
        file.write("10000000 8 after\n")
    os.utime(parents, (time.time() + 1,) * 2)
    assert compiler.name() == "[anonymous]"


@pytest.mark.parametrize("commands", [[], ["fork"], ["hold 1", "daemonize"]], ids=", ".join)
@pytest.mark.parametrize("user", [0, NOBODY])
def test_no_users_map_names_the_code_of_another(compiler, commands, user):
    compiler.append("10000000 8 forged\n")
    os.chown(compiler.map, NOBODY - 1, NOBODY)
    compiler.tell(*commands, f"user {user}")
    assert compiler.name() == "[anonymous]"


def test_a_new_program_has_no_names_from_a_map_that_is_gone(compiler):
    compiler.append("10000000 8 kept\n")
    assert compiler.name() == "kept_[j]"
    compiler.map.unlink()
    assert compiler.name() == "kept_[j]"
    compiler.tell("exec")
    assert compiler.name() == "[anonymous]"


def test_dead_processes_make_room_for_new_ones(start_daemon, processes):
    daemon = start_daemon()
    parent, late = Compiler(daemon, processes), Compiler(daemon, processes)
    recording = daemon.start_recording("--name", pathlib.Path(
        f"/proc/{parent.pid}/comm").read_text().strip(), rate=2999)
    parent.tell("children 2400")
    assert len({line.pid for line in recording.stop().lines if "called_back" in line.frames}) > 2048
    late.append("10000000 8 late\n")
    assert late.name() == "late_[j]"
