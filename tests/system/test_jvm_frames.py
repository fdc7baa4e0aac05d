"""A JVM whose compiled code keeps no frame pointers loses no caller unnoticed."""

import pytest

from profiling import ctl, run
from runtimes import PROGRAMS


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    run("javac", "-d", folder, PROGRAMS / "Calls.java")
    return lambda *flags: [
        "java", "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Calls::*",
        "-XX:CompileCommand=compileonly,Calls::*", "-Xcomp", "-XX:TieredStopAtLevel=1", *flags,
        "-cp", folder, "Calls"]


def in_zlib(line):
    return "deflate" in line.frames


@pytest.mark.parametrize("unwind", ["kernel", "copy"])
def test_stacks_end_at_the_first_generated_frame(start_daemon, processes, java, unwind):
    """The daemon is new, so the first samples come before it has read the JVM's file."""
    daemon = start_daemon(*["--unwind", "copy"] * (unwind == "copy"))
    profile = daemon.record_waiting(processes.start_ready(*java()))

    assert profile.share(lambda line: line.frames[:2] == ["[truncated]", "[anonymous]"] and
                         line.frames.count("[anonymous]") == 1, in_zlib) > 0.98
    assert daemon.status()["samples"]["truncated_by_reason"]["no_frame_pointers"] > 0


@pytest.mark.parametrize("flag", ["-XX:+PreserveFramePointer", "-Xint"])
def test_a_jvm_that_keeps_them_is_whole(daemon, java, flag):
    assert daemon.record(*java(flag), input=b"\n").whole_share(in_zlib) > 0.95


def test_stale_records_do_not_cut_stacks_before_the_flags_are_known(start_daemon, processes, java):
    """The first samples of a new daemon are copies, and earlier calls have left records in them."""
    process = processes.start_ready(*java("-XX:+PreserveFramePointer"))

    assert start_daemon().record_waiting(process).whole_share(in_zlib) > 0.98


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pools")
    run("javac", "-d", folder, PROGRAMS / "Pools.java")
    return ["java", "-cp", folder, "Pools"]


def test_threads_with_cut_stacks_are_peers_by_their_names(daemon, processes, pools):
    process = processes.start_ready(*pools, "with workers")
    findings = daemon.start_recording("--pid", process.pid, duration=1.5).finish().table("outliers")

    assert any("deflate" in row["function"] for row in findings if row["thread"] == "worker-3")
    assert not any(row["thread"].startswith(("GC", "G1", "C1", "C2")) for row in findings), findings


def test_a_parked_thread_without_frames_is_not_said_to_lose_time(daemon, processes, pools):
    process = processes.start_ready(*pools)
    profile = daemon.start_recording("--wall", "--pid", process.pid, duration=1.5).finish()
    text = ctl("why", "-i", profile.path).stdout

    assert "Unsafe_Park" in text.partition("may be waits for work or for a lock")[2], text
    assert not any(cause["function"] == "Unsafe_Park" and cause["reason"] == "condition"
                   for cause in profile.table("why"))
