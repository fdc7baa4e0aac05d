"""Processes and files that do not hold still."""

import os
import pathlib
import shutil

import pytest

from profiling import C_FLAGS, SOURCES, build_chain, run, wait_until, workload


def chain_to(inner):
    return {f"main;outer;middle;{inner}", f"in_thread;outer;middle;{inner}"}


def leaves_by(profile, key):
    found = {}
    for line in profile.lines:
        if "middle" in line.frames[:-1]:
            found.setdefault(key(line), set()).add(line.frames[line.frames.index("middle") + 1])
    return found


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two static programs with the same size and the same addresses, but for one name."""
    folder = tmp_path_factory.mktemp("twins")
    return [build_chain(folder / name, "-static", inner=f"in_{name}") for name in ("one", "two")]


def is_named(line):
    return not any("+0x" in name or name in ("[unknown]", "[truncated]") for name in line.frames)


def test_processes_that_live_20_ms(start_daemon, tmp_path):
    """Each is a new file, which the daemon has never seen."""
    for i in range(60):
        shutil.copy(workload("chain"), tmp_path / f"chain-{i}")
    profile = start_daemon().record("sh", "-c", "for p in chain-*; do ./$p 20; done", cwd=tmp_path)

    assert profile.share(is_named, lambda line: line.process.startswith("chain-")) >= 0.98
    assert len({line.pid for line in profile.lines if "inner" in line.frames}) == 60


def test_a_parallel_cxx_build(start_daemon, tmp_path):
    (tmp_path / "Makefile").write_text(
        f"all: a b c d\n%:\n\tg++ -O2 -include map -include string {SOURCES}/chain.cpp -o $@\n"
        "Makefile: ;\n.PHONY: all\nall:\n\t@:\n")
    profile = start_daemon().record("make", "-sj4", cwd=tmp_path)

    assert {"cc1plus", "ld"} <= {line.process for line in profile.lines}
    assert profile.whole_share() >= 0.98 and profile.lost == 0
    assert not [row for row in profile.table("report", "--modules") if row.get("unreadable")]


def test_exec_never_mixes_two_programs(each_daemon, twins):
    one, two = twins
    profile = each_daemon.record(*[one, 20, two, 20] * 10, rate=4999)

    assert leaves_by(profile, lambda line: line.process) == {"one": {"in_one"}, "two": {"in_two"}}
    assert len({line.pid for line in profile.lines}) == 1
    assert profile.whole_share() > 0.98


def test_another_library_at_the_same_address(each_daemon, tmp_path):
    libraries = [build_chain(tmp_path / name, "-shared", "-fPIC", inner=f"in_{name}")
                 for name in ("one", "two")]
    profile = each_daemon.record(workload("plugins"), 10, *libraries * 10)

    assert len(set(profile.result.stdout.split())) == 1
    assert leaves_by(profile, lambda line: line.thread) == {"one": {"in_one"}, "two": {"in_two"}}


@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_a_binary_that_is_gone(daemon, processes, twins, tmp_path, replaced):
    program = shutil.copy(twins[0], tmp_path / "program")
    process = processes.start_ready(program, 400, "wait")
    os.unlink(program)
    if replaced:
        shutil.copy(twins[1], program)

    assert daemon.record_waiting(process).callers_of("in_one") == chain_to("in_one")


def test_a_binary_overwritten_in_place_with_its_old_date(daemon, twins, tmp_path):
    program = tmp_path / "program"
    for twin in twins:
        program.write_bytes(twin.read_bytes())
        program.chmod(0o755)
        os.utime(program, (1, 1))
        profile = daemon.record(program, 100)
        assert leaves_by(profile, lambda line: line.process) == {"program": {f"in_{twin.name}"}}


REWRITE_LIBRARY = """
import ctypes, os, sys
library, fd = ctypes.CDLL(sys.argv[1]), os.open(sys.argv[1], os.O_WRONLY)
other = open(sys.argv[2], "rb").read()
library.outer(300)
os.pwrite(fd, other, 0)
library.outer(300)
"""


def test_a_library_overwritten_while_it_is_mapped(daemon, tmp_path):
    libraries = [build_chain(tmp_path / name, "-shared", "-fPIC", inner=f"in_{name}")
                 for name in ("one", "two")]
    daemon.record(workload("plugins"), 100, libraries[0])
    profile = daemon.record("/usr/bin/python3", "-c", REWRITE_LIBRARY, *libraries)

    for name in ("in_one", "in_two"):
        assert profile.count(lambda line: name in line.frames) > 200


def in_own_mounts(script):
    return ["unshare", "-m", "sh", "-ec", script]


def test_one_path_with_two_programs(daemon, twins, tmp_path):
    script = "".join(
        f"unshare -m sh -ec 'mount -t tmpfs none {tmp_path}; cp {twin} {tmp_path}/program; "
        f"exec {tmp_path}/program 400' &\n" for twin in twins)
    profile = daemon.record("sh", "-c", script + "wait")

    assert sorted(map(list, leaves_by(profile, lambda line: line.pid).values())) == [
        ["in_one"], ["in_two"]]


def test_chroot(daemon, twins, tmp_path):
    shutil.copy(twins[0], tmp_path / "program")

    assert daemon.record("chroot", tmp_path, "/program", 200).callers_of("in_one") == chain_to(
        "in_one")


def test_overlayfs(daemon, twins, tmp_path):
    profile = daemon.record(*in_own_mounts(
        f"mount -t tmpfs none {tmp_path}; cd {tmp_path}; mkdir lower upper work merged; "
        f"cp {twins[0]} lower/program; "
        "mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged; "
        f"merged/program 400; cat {twins[1]} > merged/program; merged/program 400"))

    assert sorted(map(list, leaves_by(profile, lambda line: line.pid).values())) == [
        ["in_one"], ["in_two"]]


def test_memfd(daemon, twins):
    program = (f"import os; fd = os.memfd_create('hidden'); "
               f"os.write(fd, open('{twins[0]}', 'rb').read()); os.execve(fd, ['x', '400'], {{}})")
    profile = daemon.record("/usr/bin/python3", "-c", program)

    assert profile.callers_of("in_one") == chain_to("in_one")
    assert "memfd:hidden" in {row["module"] for row in profile.table("report")}


def test_nested_pid_namespaces_have_the_daemons_ids(daemon, processes):
    outer = processes.start_ready("unshare", "-pf", "--kill-child", "unshare", "-pf",
                                  workload("chain"), 200, "wait")
    pid = outer.pid
    for _ in range(2):
        pid = int(pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text())
    recording = daemon.start_recording("--pid", pid)
    outer.communicate("\n")
    profile = recording.finish()

    assert {line.pid for line in profile.lines} == {pid}
    assert profile.callers_of("inner") == chain_to("inner")


def test_files_are_not_held_open(start_daemon, tmp_path):
    """One library is read, and the other is mapped but never needed."""
    run("gcc", *C_FLAGS, "-shared", "-fPIC", SOURCES / "chain.c", "-o", tmp_path / "idle.so")
    program = shutil.copy(workload("chain"), tmp_path)
    daemon = start_daemon()
    daemon.record("env", f"LD_PRELOAD={tmp_path}/idle.so", program, 100)
    status = daemon.status()

    def held():
        links = []
        for pid in (status["pid"], status["worker_pid"]):
            links += run("ls", "-l", f"/proc/{pid}/fd", status=None).stdout.splitlines()
            links += pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines()
        return [link for link in links if str(tmp_path) in link]

    assert status["modules"]["known"] > status["modules"]["loaded"]
    wait_until(lambda: not held(), "the daemon has let go of the files")
