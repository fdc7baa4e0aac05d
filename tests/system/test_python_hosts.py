"""Python frames under servers that embed the interpreter, with -X perf, and of namesakes."""

import os
import pstats
import socket

import pytest

from profiling import Profile, run, wait_until
from runtimes import DEBIAN_PYTHON, PROGRAMS, PYTHON_VERSIONS, conda_python

METHODS = PROGRAMS / "methods.py"
PATHS = {"Orders.run", "Users.run", "Users.Admins.run", "Refunds.run;Orders.run", "Audits.run",
         "Mails.run", "run", "Orders.size", "Orders.__call__", "alias"}
APPLICATION = """
import time
def view_{0}():
    end = time.thread_time() + 0.04
    while time.thread_time() < end:
        for _ in range(2000): pass
def application(environment, start):
    view_{0}()
    start("200 OK", [])
    return [b"served"]
"""


def functions(line, file):
    return [frame.split()[0] for frame in line.frames if frame.endswith(f" ({file})")]


def paths_to_spin(profile):
    """Those between main() and spin()."""
    paths = [functions(line, "methods.py") for line in profile.lines]
    return {";".join(path[2:-1]) for path in paths if path[-1:] == ["spin"]}


@pytest.mark.parametrize("version", PYTHON_VERSIONS)
def test_methods_have_their_class(daemon, version, tmp_path):
    profile = daemon.record(conda_python(version), METHODS)
    assert paths_to_spin(profile) == PATHS

    for glob in "run", "run (methods.py)", "r?n":
        assert paths_to_spin(Profile(profile.path, view=["--focus", glob])) == {
            path for path in PATHS if path.endswith("run")}
    assert paths_to_spin(Profile(profile.path, view=["--focus", "Users.*"])) == {
        "Users.run", "Users.Admins.run"}
    (tmp_path / "folded").write_text(profile.export("--folded", "--by", "thread"))
    assert paths_to_spin(Profile(tmp_path / "folded", view=["--focus", "size"])) == {"Orders.size"}


def test_pstats_has_methods_as_cprofile_does(daemon, tmp_path):
    def keys(name):
        return {key for key in pstats.Stats(str(tmp_path / name)).stats
                if key[0] == str(METHODS) and key[2] == "run"}

    run(DEBIAN_PYTHON, "-m", "cProfile", "-o", tmp_path / "theirs", METHODS)
    daemon.record(DEBIAN_PYTHON, METHODS).export("--pstats", "-o", tmp_path / "ours")
    assert keys("ours") == keys("theirs") and len(keys("ours")) == 7


# 3.9 does not tell who runs a state, and conda-forge has no libpython of 3.15.
@pytest.mark.parametrize("version", [v for v in PYTHON_VERSIONS if v not in ("3.9", "3.15")])
def test_a_thread_state_belongs_to_the_thread_that_runs_it(daemon, version, tmp_path):
    home = conda_python(version).parents[1]
    run("gcc", "-O2", "-pthread", f"-I{home}/include/python{version}", PROGRAMS / "serving.c",
        home / "lib" / f"libpython{version}.so", f"-Wl,-rpath,{home}/lib", "-o", tmp_path / "host")
    profile = daemon.record(tmp_path / "host", env={**os.environ, "PYTHONHOME": home})

    def called(line):
        return [name for name in functions(line, "<string>") if name.startswith("in_")]

    assert {(line.thread, *called(line)) for line in profile.lines if called(line)} - {
        ("host", "in_outer")} == {("handed", "in_handed"), ("mounted", "in_mounted"),
                                  ("host", "in_first"), ("host", "in_outer", "in_inner")}
    assert profile.share(called, lambda line: line.thread in ("handed", "mounted")) > 0.8
    assert profile.count(lambda line: "stand_by" in line.frames)
    assert not profile.count(lambda line: "stand_by" in line.frames and functions(line, "<string>"))


def test_each_application_of_uwsgi_has_its_frames(daemon, processes, tmp_path):
    def request(name):
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(str(tmp_path / "socket")):
                return False
            client.sendall(f"GET /{name}/ HTTP/1.0\r\n\r\n".encode())
            return client.makefile("rb").read().endswith(b"served")

    def served():
        recording = daemon.start_recording("--pid", server.pid)
        assert all(map(request, ["shop", "blog"] * 2))
        return recording.stop()

    for name in "shop", "blog":
        (tmp_path / f"{name}.py").write_text(APPLICATION.format(name))
    server = processes.start(
        "uwsgi_python3", "--threads", 2, "--http-socket", "./socket", "--manage-script-name",
        "--disable-logging", "--mount", "/shop=shop.py", "--mount", "/blog=blog.py", cwd=tmp_path)
    wait_until(lambda: request("shop"), "uWSGI serves")
    wait_until(lambda: served().count(lambda line: functions(line, "shop.py")), "it is known")
    profile = served()
    for name in "shop", "blog":
        assert profile.share(
            lambda line: functions(line, f"{name}.py") == ["application", f"view_{name}"],
            lambda line: "uwsgi_request_wsgi" in line.frames) > 0.3


@pytest.mark.parametrize("version", ["3.12", "3.15"])
def test_perf_trampolines_cost_no_frames(each_daemon, processes, version):
    python = conda_python(version)
    own_tmp = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /tmp && exec "$@"', "sh"]
    if str(METHODS).startswith("/tmp/") or str(python).startswith("/tmp/"):
        own_tmp = []
    profile = each_daemon.record(*own_tmp, python, "-X", "perf", METHODS)

    assert paths_to_spin(profile) == PATHS
    assert profile.share(lambda line: line.frames[0] == "_start" and not any(
        frame.endswith("_[j]") or frame == "[anonymous]" for frame in line.frames),
        lambda line: "spin (methods.py)" in line.frames) > 0.97
    assert profile.with_interpreter().count(
        lambda line: f"py::Orders.run:{METHODS}_[j]" in line.frames)

    sleeper = processes.start_ready(*own_tmp, "env", "PYTHONPERFSUPPORT=1", python, METHODS, "wait")
    path = each_daemon.new_path()
    each_daemon.ctl("record", "--wall", "--pid", sleeper.pid, "-d", "50ms", "-o", path)
    assert {(line.frames[0], *functions(line, "methods.py")) for line in Profile(path).lines
            if "read" in line.frames} == {("_start", "<module>", "main", "wait")}


def test_stacks_through_the_jit_compilers_code_are_whole(daemon):
    profile = daemon.record(conda_python("3.15"), "-c",
                            "def add(n):\n    for i in range(n): i * i\n"
                            "for _ in range(300): add(20000)", env={"PYTHON_JIT": "1"})
    assert profile.share(lambda line: line.frames[0] == "_start" and functions(line, "<string>"),
                         lambda line: "[anonymous]" in line.frames) > 0.97
