"""PHP frames, against Debian's stripped build, known call trees and Excimer."""

import pathlib
import re
import shutil

import pytest

import phps
from phps import FEATURES, has, make_known, paths, short
from profiling import Profile, run, wait_until
from runtimes import PROGRAMS, in_order
from stored import KEEPING, history

PHP = ["php", "-n"]
WITH_SQLITE = [*PHP, "-dextension=pdo", "-dextension=pdo_sqlite"]
METHOD = {("{main}", "methods", "repeat", "method", "Orders::run", "spin")}


@pytest.fixture(scope="module", params=["off", "tracing"])
def calls(request, daemon):
    return phps.record_calls(daemon, WITH_SQLITE + phps.jit_options(request.param), request.param)


def test_php_functions_stand_in_call_order(calls):
    phps.check_call_trees(calls)


def test_php_stacks_are_whole_or_marked(calls):
    phps.check_whole(calls)


def test_native_frames_stand_between_php_ones(calls):
    phps.check_native_frames(calls)
    assert calls.share(
        lambda line: in_order(line.frames, "query (", "PDO::query", "sqlite3_step", "from_sql ("),
        has("from_sql")) == 1


def test_php_lines_are_right_or_absent(calls):
    phps.check_lines(calls)


def test_a_copy_of_the_stack_is_walked_through_generated_code(copying_daemon):
    profile = phps.record_calls(copying_daemon, PHP + phps.jit_options("function"), "function")
    phps.check_call_trees(profile)
    phps.check_native_frames(profile)


def test_php_shares_agree_with_the_truth_and_with_excimer(daemon):
    phps.check_shares(daemon, [*PHP, "-dextension=excimer"], "planted", "excimer")


def test_php_in_a_container(daemon):
    make_known(daemon, *PHP)
    profile = daemon.record("unshare", "-pfm", "--mount-proc", *PHP, FEATURES, "methods", 50)
    assert paths(profile, "method") == METHOD


def test_only_the_thread_of_a_host_that_runs_php_has_its_frames(daemon, tmp_path):
    run("gcc", "-O2", "-pthread", PROGRAMS / "php/host.c", "-lphp", "-o", tmp_path / "host")
    make_known(daemon, tmp_path / "host")
    profile = daemon.record(tmp_path / "host", FEATURES, "methods", 100)
    assert paths(profile, "method") == METHOD
    assert profile.count(lambda line: line.tid == line.pid and "zend_hash_func" in line.frames)
    assert not profile.count(lambda line: line.tid == line.pid and has("{main}")(line))


def with_build_id(folder, build_id):
    """A copy of Debian's PHP that claims to be another."""
    program = pathlib.Path(shutil.which("php")).read_bytes()
    (folder / "php").write_bytes(re.sub(rb"API20\d{6},NTS", build_id.ljust(15, b"\0"), program))
    (folder / "php").chmod(0o755)
    return [folder / "php", "-n"]


@pytest.mark.parametrize("build_id", [b"API20990101,NTS", b"API20220829,TS"])
def test_an_unknown_php_has_native_frames_and_one_warning(daemon, tmp_path, build_id):
    profile = daemon.record(*with_build_id(tmp_path, build_id), FEATURES, "methods", 50)
    assert profile.count(lambda line: "execute_ex" in line.frames)
    assert not profile.count(lambda line: any(".php)" in frame for frame in line.frames))
    assert profile.result.stderr.count("is a build of PHP that thprof cannot read") == 1


def test_a_wrong_layout_gives_no_names(daemon, tmp_path):
    php = with_build_id(tmp_path, b"API20230831,NTS")

    def record():
        profile = daemon.record(*php, FEATURES, "methods", 50)
        return profile.count(has("[unknown]")) > 10 and profile

    profile = wait_until(record, "it is walked as 8.3")
    assert not profile.count(lambda line: any("Shop" in frame or "{main}" in frame
                                              for frame in line.frames))


def test_a_sleeping_php_has_its_frames(daemon, processes):
    make_known(daemon, *PHP)
    process = processes.start_ready(*PHP, *phps.jit_options("function"), FEATURES, "waiting")
    wait_until(lambda: in_order(
        daemon.ctl("stack", "--lines", "--pid", process.pid).stdout.splitlines(), "fgets",
        f"wait_for_input (features.php:{phps.line_of('wait')})", "array_map", "waiting", "{main}"),
        "stack has the frames")
    path = daemon.new_path()
    daemon.ctl("record", "--wall", "--pid", process.pid, "-d", "50ms", "-o", path)
    assert Profile(path).share(lambda line: in_order(
        line.frames, "_start", "{main}", "array_map", "wait_for_input", "fgets", "read")) == 1


def test_the_history_has_php_frames(start_daemon):
    daemon = start_daemon(*KEEPING)
    make_known(daemon, *PHP)
    run(*PHP, FEATURES, "calls", 10)
    assert any(short(line.frames)[-4:] == ["outer", "middle", "leaf", "spin"]
               for line in history(daemon).lines)
