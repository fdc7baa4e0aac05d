"""Python frames, against real interpreters, cProfile and py-spy."""

import collections
import pstats
import re
import time

import pytest

from profiling import ROOT, Profile, run, wait_until
from runtimes import (DEBIAN_PYTHON, PROGRAMS, PY_SPY, PYTHON_SERIES, PYTHON_VERSIONS,
                      conda_python, in_order)
from stored import KEEPING, history

FEATURES = PROGRAMS / "features.py"
SOURCE = FEATURES.read_text().splitlines()
EVALUATOR = "_PyEval_EvalFrameDefault"


def own(line):
    """The line's functions in the workload's own file."""
    return [frame.split()[0] for frame in line.frames if frame.endswith(" (features.py)")]


def paths_to(profile, function):
    return {";".join(own(line)[:own(line).index(function) + 1])
            for line in profile.lines if function in own(line)}


@pytest.fixture(scope="module")
def with_libpython(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedding")
    version = run(DEBIAN_PYTHON, "-c", "import sys; print(*sys.version_info[:2], sep='.')").stdout
    run("gcc", PROGRAMS / "embedding.c", f"-lpython{version.strip()}", "-o", folder / "server")
    return folder / "server"


@pytest.fixture(scope="module", params=[*PYTHON_VERSIONS, "debian", "libpython", "copy"])
def calls(request):
    daemon = request.getfixturevalue("copying_daemon" if request.param == "copy" else "daemon")
    python = (conda_python(request.param) if request.param in PYTHON_VERSIONS else
              request.getfixturevalue("with_libpython") if request.param == "libpython" else
              DEBIAN_PYTHON)
    profile = daemon.record(python, "-E", FEATURES, "calls")
    profile.python = request.param
    return profile


@pytest.mark.parametrize("path", [
    "decorate.<locals>.wrapper;decorated", "generator", "outer_coroutine;inner_coroutine",
    "größe;计算;𠮷", "construct;Thing.__init__", "through_c;compare", "fork;in_child"])
def test_python_functions_stand_in_call_order(calls, path):
    if calls.python in ("3.9", "3.10"):  # functools.wraps() overwrites the only qualified name.
        path = path.replace("decorate.<locals>.", "")
    assert paths_to(calls, path.split(";")[-1]) == {f"<module>;main;calls;{path}"}


def test_no_frame_of_the_interpreters_making_is_shown(calls):
    assert not calls.count(lambda line: "__init__ (__init__)" in line.frames)
    assert not calls.count(lambda line: own(line) and EVALUATOR in line.frames)


def test_c_functions_stand_between_python_ones_and_the_kernel_under_both(calls):
    assert calls.share(
        lambda line: in_order(line.frames, "through_c (", "ffi_call", "qsort", "compare (", "spin"),
        lambda line: own(line)[-2:] == ["compare", "spin"]) > 0.95
    assert calls.count(lambda line: in_order(line.frames, "in_kernel (", "read", "vfs_read_[k]"))


def test_the_interpreter_is_shown_when_asked_for(calls):
    stacks = [line.split(";") for line in calls.export("--folded", "--interpreter").splitlines()]
    assert any(in_order(stack, EVALUATOR, "calls (", EVALUATOR, "generator (") for stack in stacks)


@pytest.mark.parametrize("frame", [r"made_(\d+) \(made.py\)", r"same \(made_(\d+).py\)",
                                   r"far \((\d+)_in_a_long_path.py\)"])
def test_code_at_a_reused_address_has_its_own_name(calls, frame):
    seen = {(int(match[1]), match[2]) for line in calls.lines if (match := re.search(
        f"{frame};(even|odd) ", ";".join(line.frames)))}
    assert len(seen) > 20
    assert all(name == ("even", "odd")[number % 2] for number, name in seen)


def test_deep_stacks_are_whole_or_marked(calls):
    spinning = [line for line in calls.lines if own(line)[-1:] == ["spin"]]
    assert {own(line).count("recurse") for line in spinning if "recurse" in own(line)} == {61}
    assert {line.frames[0] for line in spinning if "bottomless" in own(line)} == {"[truncated]"}


def test_python_threads_have_their_names_and_their_own_frames(calls):
    assert {line.thread for line in calls.lines if "with_gil" in own(line)} == {
        "holds the GIL ✓ for long"}
    assert {(line.thread, *own(line)) for line in calls.lines if "memfrob" in line.frames} == {
        ("frobber", "without_gil")}


def test_python_lines_are_those_of_the_calls(calls):
    pairs = set(re.findall(r"features.py:(\d+)\);(?=(größe|计算|𠮷|recurse|through_c|fork) \(fea)",
                           calls.export("--folded", "--lines")))
    assert len(pairs) == 7
    assert all(f"{callee}(" in SOURCE[int(line) - 1] for line, callee in pairs)


def test_python_layouts_are_those_of_the_headers():
    headers = [conda_python(v).parents[1] / "include" / f"python{v}" for v in PYTHON_SERIES]
    assert run(ROOT / "tests/tools/python/layouts.sh", *headers).stdout == (
        ROOT / "bpf/shared/python_layouts.h").read_text()


def test_an_unknown_python_has_native_frames_and_one_warning(daemon):
    profile = daemon.record(conda_python("3.8"), FEATURES, "heavy")
    assert profile.count(lambda line: EVALUATOR in line.frames)
    assert not profile.count(lambda line: any(".py)" in frame for frame in line.frames))
    assert profile.result.stderr.count("is a build of CPython that thprof cannot read") == 1
    assert float(re.search(r"([\d.]+)% named", profile.result.stderr)[1]) < 10


def test_the_layout_comes_from_the_interpreters_own_table(daemon, tmp_path):
    def record_changed(name, offset, word):
        image = bytearray(python.read_bytes())
        start = re.search(rb"xdebugpy\xf0.\x0e\x03", image).start() + offset
        image[start:start + 8] = word.to_bytes(8, "little")
        (tmp_path / name).write_bytes(image)
        (tmp_path / name).chmod(0o755)
        return daemon.record(tmp_path / name, FEATURES, "heavy",
                             env={"PYTHONHOME": python.parents[1],
                                  "LD_LIBRARY_PATH": python.parents[1] / "lib"})

    python = conda_python("3.14")
    # The first offset after the table's header that thprof uses is that of the interpreters.
    assert not record_changed("python-moved", 40, 0x7ff0).count(own)
    assert record_changed("python-same", 24, 0).count(own)
    assert "cannot read" in record_changed("python-free-threaded", 16, 1).result.stderr


def test_a_thread_without_the_gil_has_lines_in_its_own_bytecode(daemon):
    folded = daemon.record(conda_python("3.14t"), FEATURES, "contend").export("--folded", "--lines")
    lines = set(map(int, re.findall(r";spin \(features.py:(\d+)\)", folded)))
    first = SOURCE.index("    end = time.thread_time() + seconds") + 1
    assert lines and lines <= set(range(first - 1, first + 4))
    assert ";spin (features.py)" not in folded


def test_python_in_a_container(daemon):
    profile = daemon.record("unshare", "-pfm", "--mount-proc", DEBIAN_PYTHON, FEATURES, "heavy")
    assert paths_to(profile, "spin") == {"<module>;main;heavy;spin"}


def test_pstats_has_the_keys_of_cprofile_for_one_thread(daemon, tmp_path):
    def keys(path):
        return {key for key in pstats.Stats(str(path)).stats if key[0] == str(FEATURES)}

    run(DEBIAN_PYTHON, "-m", "cProfile", "-o", tmp_path / "theirs", FEATURES, "calls")
    profile = daemon.record(DEBIAN_PYTHON, FEATURES, "calls")
    main = next(line.tid for line in profile.lines if "decorated" in own(line))
    profile.export("--pstats", "--tid", main, "-o", tmp_path / "ours")
    ours, theirs = keys(tmp_path / "ours"), keys(tmp_path / "theirs")
    assert ours <= theirs
    assert {name for _, _, name in ours} >= {"<module>", "wrapper", "generator", "inner_coroutine",
                                             "größe", "𠮷", "__init__", "compare", "spin"}


def test_python_shares_agree_with_py_spy(daemon, tmp_path):
    python = conda_python("3.12")
    profile = daemon.record(python, FEATURES, "shares")
    # It may fail as its child ends, once it has written the file.
    run(PY_SPY, "record", "-r", 499, "-f", "raw", "-o", tmp_path / "spy", "--", python, FEATURES,
        "shares", status=None)
    theirs = collections.Counter()
    for line in (tmp_path / "spy").read_text().splitlines():
        for name in re.findall(r";(light|heavy) \(", line):
            theirs[name] += int(line.split()[-1])
    ours = profile.share(lambda line: "heavy" in own(line), lambda line: "shares" in own(line))
    assert ours == pytest.approx(0.75, abs=0.05)
    assert ours == pytest.approx(theirs["heavy"] / theirs.total(), abs=0.12)


def test_a_first_recording_has_python_frames_from_its_first_sample(start_daemon, processes):
    process = processes.start_ready(DEBIAN_PYTHON, "-uc", "print('ready')\nwhile True: pass")
    daemon = start_daemon()
    path = daemon.new_path()
    daemon.ctl("record", "--pid", process.pid, "-F", 4999, "-d", "300ms", "-o", path)
    assert Profile(path).share(lambda line: "<module> (<string>)" in line.frames) == 1


@pytest.mark.parametrize("way", ["directly", "wrapped", "script"])
def test_so_has_that_of_a_command(start_daemon, tmp_path, way):
    script = tmp_path / "job"
    script.write_text("#!/usr/bin/env -S python3 -S\nfor _ in range(10**6): pass\n")
    script.chmod(0o755)
    command = {"directly": [DEBIAN_PYTHON, script], "script": [script],
               "wrapped": ["sh", "-c", f"true;python3 {script}"]}[way]
    profile = start_daemon().record(*command, rate=4999, env={"PATH": "/usr/bin"})
    assert profile.count(lambda line: "<module> (job)" in line.frames)
    # It is hidden under Python frames. A sample may be in the first instructions of the outermost.
    assert profile.count(lambda line: EVALUATOR in line.frames) <= 2


def test_in_pstats_a_wait_is_its_functions_own_time(daemon, tmp_path):
    profile = daemon.record(DEBIAN_PYTHON, "-c", "import time\ndef nap(): time.sleep(0.2)\nnap()",
                            flags=["--wall"])
    profile.export("--pstats", "-o", tmp_path / "ours")
    own_times = {name: row[2] for (_, _, name), row in
                 pstats.Stats(str(tmp_path / "ours")).stats.items()}
    assert own_times["nap"] >= 0.19 and not {"[blocked]", "[runnable]"} & set(own_times)


def test_a_new_daemon_has_the_python_frames_of_a_sleeper(start_daemon, processes):
    process = processes.start_ready(DEBIAN_PYTHON, FEATURES, "contend", "wait")
    daemon = start_daemon()
    path = daemon.new_path()
    daemon.ctl("record", "--wall", "--pid", process.pid, "-d", "50ms", "-o", path)
    assert {(line.thread, *own(line)) for line in Profile(path).lines if own(line)} == {
        ("python3", "<module>", "main"), ("sleeper", "sleeper")}


def test_a_wait_from_before_the_recording_has_python_frames(start_daemon, processes):
    process = processes.start_ready(DEBIAN_PYTHON, "-uc", "import sys\n"
                                    "def listen(): sys.stdin.readline()\n"
                                    "print('ready'); listen(); print('woken'); sys.stdin.read()")
    daemon = start_daemon()
    recording = daemon.start_recording("--wall", "--pid", process.pid)
    time.sleep(1.2)  # less than until the first sweep that takes stacks
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "woken\n"
    assert recording.stop().share(lambda line: "listen (<string>)" in line.frames) > 0.3


def test_stack_says_that_it_cannot_see_who_holds_a_python_lock(daemon, processes):
    process = processes.start_ready(DEBIAN_PYTHON, "-uc", "import threading\n"
                                    "lock = threading.Lock(); lock.acquire()\n"
                                    "threading.Thread(target=lock.acquire).start()\n"
                                    "print('ready'); lock.acquire()")
    wait_until(lambda: "2 threads wait for locks whose holders are not known" in
               daemon.ctl("stack", "--pid", process.pid).stdout, "stack says so")


def test_stack_shows_python_frames(daemon, processes):
    process = processes.start_ready(DEBIAN_PYTHON, FEATURES, "contend", "wait")
    assert "sleeper (features.py" in daemon.ctl("stack", "--pid", process.pid).stdout


@pytest.mark.parametrize("version", [v for v in PYTHON_VERSIONS if not v.endswith("t")])
def test_waiting_for_the_gil_is_told_from_other_locks(daemon, version):
    profile = daemon.record(conda_python(version), FEATURES, "contend", flags=["--wall"])
    reasons = {row["name"]: row["wait_reason"] for row in profile.table("threads")}
    del reasons["python3"]  # it joins the rivals, but may first wait longer for the GIL
    assert reasons == {"sleeper": "lock", "rival-a": "gil", "rival-b": "gil"}
    assert profile.table("threads", "--reason", "condition", "--thread", "python3")[0]["blocked_ns"]


@pytest.mark.parametrize("version", [v for v in PYTHON_VERSIONS if not v.endswith("t")])
def test_a_thread_without_python_frames_waits_for_the_gil_too(daemon, version):
    profile = daemon.record(conda_python(version), FEATURES, "called_back", flags=["--wall"])
    native, = (row for row in profile.table("threads") if row["tid"] != row["pid"])
    assert native["wait_reason"] == "gil" and native["blocked_ns"] > 0.25e9


def test_the_history_has_python_frames_and_thread_names(start_daemon):
    daemon = start_daemon(*KEEPING)
    run(DEBIAN_PYTHON, FEATURES, "contend")
    lines = [line for line in history(daemon).lines if own(line) == ["spin"]]
    assert {line.thread for line in lines} == {"rival-a", "rival-b"}
    assert not any(EVALUATOR in line.frames for line in lines)
