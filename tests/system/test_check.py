"""Features are found by trying them, and "thprofd --check" says which work."""

import os
import pathlib
import re
import sys

from jvms import Jdk
from profiling import SOURCES, THPROFD, run, wait_until, workload

FEATURES = ["sampling", "kernel stacks", "wall time", "counts", "Python", "perf maps", "Go"]


def check(*options, prefix=(), path="/usr/bin", status=0):
    assert os.readlink("/proc/self/ns/pid") != "pid:[4026531836]", "use: make test-system"
    result = run(*prefix, THPROFD, "--check", "--config", "/dev/null", *options, status=status,
                 env={**os.environ, "PATH": str(path)})
    return dict(re.findall(r"^(.+?)  +(.*)", result.stdout, re.M))


def test_every_feature_works_whatever_the_kernel_calls_itself():
    assert check(prefix=["setarch", "--uname-2.6"]) == dict.fromkeys(FEATURES, "works")
    assert not list(pathlib.Path("/tmp").glob("thprofd-check-*"))


def test_what_fails_or_is_not_tried_is_told_apart(tmp_path):
    (tmp_path / "python3").symlink_to("/bin/false")

    assert check("--probes", "no", path=tmp_path, status=1) == {
        **dict.fromkeys(FEATURES, "works"),
        "counts": "not tried: the settings turn it off",
        "Python": "fails: python3 ended before it had done its work",
        "Go": "not tried: there is no gofmt in the PATH"}


def test_a_daemon_that_cannot_start_gives_its_reason():
    said = check(prefix=["setpriv", "--bounding-set=-all"], status=1)

    assert said["sampling"].startswith("fails: cannot load BPF programs without CAP_BPF; ")
    assert said["wall time"] == "not tried: the daemon does not run"


def refusing(program, folder, *flags):
    library = folder / "picky.so"
    run("gcc", "-D_GNU_SOURCE", f'-DREFUSED="{program}"', "-shared", "-fPIC", *flags,
        SOURCES / "preload/picky_kernel.c", "-o", library)
    return ["/usr/bin/env", f"LD_PRELOAD={library}", "ASAN_OPTIONS=verify_asan_link_order=0"]


def test_a_kernel_without_wall_time_keeps_the_rest(tmp_path):
    said = check(prefix=refusing("inspect", tmp_path), path=tmp_path, status=1)

    assert said["wall time"].startswith(
        "fails: this kernel refuses the BPF programs for wall time (at inspect): Invalid argument")
    assert said["sampling"] == said["counts"] == said["perf maps"] == "works"


def test_a_program_that_the_kernel_refuses_is_named(tmp_path):
    said = check(prefix=refusing("scan_threads", tmp_path), status=1)

    assert said["sampling"].startswith(
        "fails: cannot load the BPF programs (at scan_threads): Invalid")


def test_a_runtime_that_the_verifier_refuses_costs_only_that_runtime(start_daemon, tmp_path):
    daemon = start_daemon(prefix=refusing("on_cpu_clock", tmp_path, "-DUNTIL_REOPENED"))
    script = daemon.record(sys.executable, "-c", "def add(): sum(range(10**7))\nadd()")

    assert "going on without the runtime hotspot" in daemon.log.read_text()
    assert "main;outer;middle;inner" in daemon.record(workload("chain"), 100).callers_of("inner")
    assert script.whole_share() > 0.9 and "add (<string>)" in script.export("--folded")
    java = daemon.record(*Jdk().command("Tree", "calls"), input=b"")
    assert java.count() and "Tree." not in java.export("--folded")


def test_the_programs_for_wall_time_are_loaded_when_they_are_needed(start_daemon):
    def programs():
        monitor = pathlib.Path(f"/proc/{daemon.process.pid}/fdinfo")
        return run("sh", "-c", f"cat {monitor}/*", status=None).stdout.count("prog_type:")

    daemon = start_daemon()
    daemon.record("true")
    before = programs()
    for _ in range(2):
        assert daemon.record("sleep", 0.1, flags=["--wall"]).count() > 0
        assert programs() == before + 8


def kinds_of_links(daemon, processes):
    worker = pathlib.Path(f"/proc/{daemon.status()['worker_pid']}")
    target = processes.start_ready(workload("chain"), 1, "wait")
    daemon.start_recording("--pid", target.pid, "--count", "inner")
    return wait_until(lambda: set(re.findall(r"^link_type:\s+(\w+)", run(
        "sh", "-c", f"cat {worker}/fdinfo/*", status=None).stdout, re.M)), "it has links")


def test_the_kind_of_probe_does_not_depend_on_the_release(start_daemon, processes):
    true, faked = start_daemon(), start_daemon(prefix=["setarch", "--uname-2.6"])
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    kinds = kinds_of_links(faked, processes)

    assert kinds == kinds_of_links(true, processes)
    assert "uprobe_multi" in kinds or release < (6, 10)


def test_a_setting_makes_the_monitor_refuse_probes(start_daemon):
    daemon = start_daemon("--probes", "no")
    result = daemon.ctl("record", "-o", daemon.new_path(), "--count", "inner", "--",
                        workload("chain"), 10, status=1)

    assert 'the setting "probes = no"' in result.stderr
