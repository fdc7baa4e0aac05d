"""Each version of HotSpot in $JDKS, with each collector."""

import collections
import json
import os

import pytest

import jvms
from jvms import Jdk, is_worker, methods
from profiling import THREAD_START, run, wait_until
from runtimes import in_order

VERSIONS = [int(word) for word in os.environ["JDKS"].split()]
# Its own tests in tests/system cover what is not about a version.
OTHERS = [version for version in VERSIONS if version != jvms.DEBIAN]


def collectors(version):
    yield "-XX:+UseG1GC"
    yield "-XX:+UseParallelGC -XX:-UseCompressedOops"
    yield "-XX:+UseSerialGC" + " -XX:+UseCompactObjectHeaders" * (version >= 25)
    if version >= 11:
        yield "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC"
    if version == 21:
        yield "-XX:+UseZGC -XX:+ZGenerational -XX:+UnlockExperimentalVMOptions -XX:LockingMode=2"


SETTINGS = [(version, flags) for version in VERSIONS for flags in collectors(version)]


@pytest.mark.parametrize("version, flags", SETTINGS)
def test_every_caller_is_there(daemon, processes, version, flags):
    jvms.check_call_trees(daemon, processes, Jdk(version), *flags.split(), count=2500)


@pytest.mark.parametrize("version, flags", SETTINGS)
def test_stack_agrees_with_jstack(daemon, processes, version, flags):
    jvms.check_against_jstack(daemon, processes, Jdk(version), *flags.split())


@pytest.mark.parametrize("version", OTHERS)
def test_a_new_class_never_gets_the_name_of_an_unloaded_one(daemon, processes, version):
    jvms.check_unloading(daemon, processes, Jdk(version))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("cause", ["monitor", "lock"])
def test_why_names_the_holder(daemon, processes, version, cause):
    jvms.check_holder(daemon, processes, Jdk(version), cause)


def flight_record(jdk, pid, path):
    """The share of each stack of the workload's methods."""
    jcmd = [jdk.tool("jcmd"), pid]
    run(*jcmd, "JFR.start", "name=r", "settings=profile", f"filename={path}")
    run("sleep", 2.5)
    run(*jcmd, "JFR.stop", "name=r")
    events = json.loads(run(jdk.tool("jfr"), "print", "--json", "--stack-depth", 64, "--events",
                            "jdk.ExecutionSample", path).stdout)["recording"]["events"]
    return collections.Counter(
        tuple(f"{frame['method']['type']['name']}.{frame['method']['name']}"
              for frame in reversed(event["values"]["stackTrace"]["frames"]))
        for event in events if event["values"]["sampledThread"]["javaName"].startswith(jvms.WORKER))


@pytest.mark.parametrize("version", VERSIONS)
def test_shares_are_right_and_the_flight_recorder_has_the_same_hottest_stacks(
        daemon, processes, version, tmp_path):
    jdk = Jdk(version)
    process, profile = jvms.check_shares(daemon, processes, jdk)
    ours = collections.Counter()
    for line in filter(is_worker, profile.lines):
        ours[tuple(methods(line))] += line.count

    assert {stack for stack, _ in ours.most_common(3)} == {
        stack for stack, _ in flight_record(jdk, process.pid, tmp_path / "r.jfr").most_common(3)}


@pytest.mark.parametrize("version", [version for version in VERSIONS if version >= 21])
@pytest.mark.parametrize("flag", ["-Xmixed", "-Xint"])
def test_a_virtual_thread_has_all_its_frames_though_most_are_still_in_the_heap(
        daemon, processes, version, flag):
    def works(line):
        return "Virtual.work" in methods(line)
    process = processes.start_ready(*Jdk(version).command(flag, "Virtual", 150, 5))
    profile = jvms.record_samples(daemon, process, 500, works)

    assert profile.share(lambda line: methods(line).count("Virtual.descend") == 151 and in_order(
        line.frames, THREAD_START, "ForkJoinWorkerThread.run", "Continuation.run",
        "VirtualThread.run", "Virtual.work"), works) > 0.98


def test_a_loop_without_a_safepoint_goes_to_no_other_method_and_is_warned_of(daemon, processes):
    process = processes.start_ready(*Jdk().command("-XX:+UseSerialGC", "Tree", "shares"))

    def is_told():
        recording = daemon.start_recording("--pid", process.pid, duration=0.5)
        profile = recording.finish()
        return "-XX:+DebugNonSafepoints" in recording.said and profile
    jvms.record_samples(daemon, process, 1)
    assert wait_until(is_told, "it is inlined").share(jvms.follows_the_source, is_worker) > 0.98
