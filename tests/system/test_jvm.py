"""Debian's JVM, with no flag and no agent. tests/jvm has the other versions and collectors."""

import pathlib
import shutil

import pytest

import jvms
from jvms import WORKER, Jdk, is_worker, methods
from profiling import C_FLAGS, SOURCES, THREAD_START, ctl, run, wait_until, workload
from runtimes import in_order
from stored import KEEPING, history
from test_access import ALICE, User, as_user, with_programs


@pytest.fixture(scope="module")
def jdk():
    return Jdk()


def test_every_caller_is_there(daemon, processes, jdk):
    profile = jvms.check_call_trees(daemon, processes, jdk)
    shown = profile.with_interpreter()

    assert not profile.count(lambda line: methods(line) and "JavaCalls::call_helper" in line.frames)
    assert shown.count(lambda line: in_order(
        line.frames, THREAD_START, "JavaCalls::call_helper", "Tree.dispatch", "vtable chunks"))
    assert "Tree.calls (Tree.java:70);Tree.dispatch (Tree.java:65)" in profile.export(
        "--folded", "--lines")
    assert {row["name"] for row in profile.table("threads")} > {"main", "C2 CompilerThread0"}


def test_a_walk_from_a_copy_crosses_java_frames(copying_daemon, processes, jdk):
    process = processes.start_ready(*jdk.command("Tree", "layers"))
    profile = jvms.record_samples(copying_daemon, process, 200, rate=499)

    assert profile.share(lambda line: in_order(
        line.frames, THREAD_START, "Tree.layers", "Method.invoke", "Tree.compress", "deflate"),
        lambda line: "deflate" in line.frames) == 1


def test_stack_agrees_with_jstack_on_a_jvm_that_is_older_than_the_daemon(start_daemon, processes,
                                                                         jdk):
    jvms.check_against_jstack(start_daemon(), processes, jdk)


def test_a_new_class_never_gets_the_name_of_an_unloaded_one(daemon, processes, jdk):
    jvms.check_unloading(daemon, processes, jdk)


def test_why_names_the_holder_of_a_monitor(daemon, processes, jdk):
    jvms.check_holder(daemon, processes, jdk, "monitor")


def test_why_tells_a_collection_from_a_lock(daemon, processes, jdk):
    process = processes.start_ready(*jdk.command("-XX:+UseSerialGC", "Contend", "collection"))
    jvms.stacks_by_thread(daemon.ctl, process.pid)
    profile = daemon.start_recording("--wall", "--pid", process.pid, rate=199, duration=1).finish()
    first = profile.table("why")[0]

    assert (first["reason"], first["chain"][0]) == ("safepoint", *{
        line.tid for line in profile.lines if line.thread == "VM Thread"})


def test_an_idle_pool_loses_no_time(daemon, processes, jdk):
    process = processes.start_ready(*jdk.command("Pools"))
    jvms.stacks_by_thread(daemon.ctl, process.pid)
    profile = daemon.start_recording("--wall", "--pid", process.pid, duration=1).finish()

    assert "may be waits for work" not in ctl("why", "-i", profile.path).stdout
    assert not any(cause["reason"] == "condition" for cause in profile.table("why"))


def test_threads_are_peers_by_their_names(daemon, processes, jdk):
    process = processes.start_ready(*jdk.command("Pools", "with workers"))
    findings = daemon.start_recording("--pid", process.pid, duration=1.5).finish().table("outliers")

    assert any(row["thread"] == "worker-3" for row in findings), findings
    assert not any(row["thread"].startswith(("GC", "G1", "C1", "C2")) for row in findings), findings


def test_a_stack_past_the_limit_keeps_its_innermost_frames(daemon, processes, jdk):
    process = processes.start_ready(*jdk.command("-Xint", "Tree", "1000", "1100"))
    profile = jvms.record_samples(daemon, process, 200, rate=499)

    def at(depth):
        return lambda line: line.thread == WORKER + depth and "Tree.spin" in methods(line)
    assert profile.share(lambda line: line.frames[0] == THREAD_START and
                         methods(line).count("Tree.descend") == 1001, at("1000")) > 0.98
    assert profile.share(lambda line: line.frames[0] == "[truncated]" and
                         methods(line).count("Tree.descend") > 1000, at("1100")) > 0.98


def test_a_command_has_names_to_its_end(daemon, jdk, tmp_path):
    """The names are read from the process, so that has to happen before it exits."""
    profile = daemon.record(jdk.tool("javac"), "-d", tmp_path, SOURCES / "java/Tree.java")

    def compiles(line):
        return in_order(line.frames, "javac.Main.main")
    assert profile.share(lambda line: "[unknown]" not in line.frames, compiles) > 0.98
    assert profile.count(lambda line: in_order(line.frames, "JavaCompiler.generate"))


def test_the_history_has_a_users_jvm_in_a_container(start_daemon, processes, jdk):
    daemon = with_programs(start_daemon(*KEEPING))
    classes = shutil.copytree(workload("java"), daemon.folder / "classes")
    container = processes.start_ready(
        "unshare", "-pf", "--mount-proc", "--kill-child", *as_user(ALICE),
        *jdk.command("Waits", "deadlock", classes=classes), cwd="/")
    pid = int(pathlib.Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())

    def monitor_waits():
        return [line for line in history(daemon, "--wall", "--pid", pid).lines
                if line.thread == "takes-the-reentrant-lock" and line.frames[0] == THREAD_START and
                in_order(line.frames, "Waits.lambda$start$0", "ReentrantLock.lock", "[blocked]")]
    wait_until(monitor_waits, "the history has the wait")
    jvms.check_waits(jvms.settled_stacks(User(daemon, ALICE).ctl, pid))
    pools = history(daemon, "--pid", pid).table("threads", "--by", "pool")
    assert [row["threads"] for row in pools if row["name"].startswith("http")] == [4]


def test_an_unknown_layout_is_truncated_and_a_perf_map_still_works(start_daemon, processes, jdk,
                                                                   tmp_path):
    later = jdk.with_library(tmp_path / "jdk", lambda library: library.replace(
        b"_frame_complete_offset\0", b"_frame_finished_offset\0"))
    daemon = start_daemon()
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Tree::*", "-Xbatch"]

    def record(*more, prepare=lambda pid: None):
        process = processes.start_ready(*later.command(*flags, *more, "Tree", "layers"))
        prepare(process.pid)
        jvms.stacks_by_thread(daemon.ctl, process.pid)
        recording = daemon.start_recording("--pid", process.pid, duration=0.5)
        profile = recording.finish()
        process.kill()
        pathlib.Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
        assert recording.said.count("no HotSpot whose layout thprof knows") == 1
        return profile

    def in_zlib(line):
        return "deflate" in line.frames
    assert record().share(lambda line: line.frames[:2] == ["[truncated]", "[anonymous]"] and
                          line.frames.count("[anonymous]") == 1, in_zlib) == 1
    mapped = record("-XX:+PreserveFramePointer",
                    prepare=lambda pid: run(jdk.tool("jcmd"), pid, "Compiler.perfmap"))
    assert mapped.share(lambda line: in_order(line.frames, THREAD_START, "_[j]"), in_zlib) > 0.95
    assert daemon.log.read_text().count("CodeBlob::_frame_complete_offset") == 1


def test_forged_tables_affect_no_other_process(daemon, processes, jdk, tmp_path):
    """The forger has the JVM's libjvm.so, and scribbles over its own copy of the tables."""
    forger = tmp_path / "forger"
    run("gcc", *C_FLAGS, SOURCES / "java/forger.c", "-o", forger)
    for seed in range(3):
        profile = daemon.record(forger, jdk.home / "lib/server/libjvm.so", seed)
        assert profile.count(lambda line: "[anonymous]" in line.frames)
    process = processes.start_ready(*jdk.command("Tree", "calls"))
    profile = jvms.record_samples(daemon, process, 300)

    assert profile.share(jvms.follows_the_source, is_worker) > 0.98


def test_openj9_is_warned_of(daemon, tmp_path):
    program = tmp_path / "libjvm.so"
    run("gcc", *C_FLAGS, "-DOPENJ9", SOURCES / "java/forger.c", "-o", program)

    assert daemon.record(program).result.stderr.count("no HotSpot whose layout thprof knows") == 1
