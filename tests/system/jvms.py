"""Starts JVMs, and holds the checks that every version must pass."""

import json
import pathlib
import re
import shutil

import pytest

from profiling import Profile, run, wait_until, workload
from runtimes import CONDA

DEBIAN = 17
WORKER = "a-worker-with-a-long-name-"
HALF_INTERPRETED = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Tree::interpreted*"]

# By caller: all that it calls in Tree.java.
CALLS = {
    "Tree$1.run": {"Tree.work"},
    "Tree.work": {"Tree.shares", "Tree.calls", "Tree.interpretedOuter", "Tree.layers",
                  "Tree.allocate"},
    "Tree.shares": {"Tree.half", "Tree.third", "Tree.fifth"},
    "Tree.half": {"Tree.spin"}, "Tree.third": {"Tree.spin"}, "Tree.fifth": {"Tree.spin"},
    "Tree.calls": {"Tree.dispatch"},
    "Tree.dispatch": {"Tree$Add.next", "Tree$Xor.next", "Tree$Nest.next", "Tree$Copy.next"},
    "Tree$Nest.next": {"Tree$Add.next", "Tree$Xor.next"},
    "Tree.interpretedOuter": {"Tree.compiledMiddle"},
    "Tree.compiledMiddle": {"Tree.interpretedInner"},
    "Tree.interpretedInner": {"Tree.compiledLeaf"},
    "Tree.layers": {"Tree$$Lambda.applyAsLong"},
    "Tree$$Lambda.applyAsLong": {"Tree.lambda$layers$0"},
    "Tree.lambda$layers$0": {"Tree.compress"},
}

# By thread of Waits.java: the reason, the lock's class and the holder.
HOLDER = "holds-all-locks-and-sleeps"
WAITS = {
    HOLDER: ("sleep", None, None),
    "enters-the-monitor": ("lock", "Waits$Ledger", HOLDER),
    "takes-the-reentrant-lock": ("lock", "ReentrantLock$NonfairSync", HOLDER),
    "takes-the-read-lock": ("lock", "ReentrantReadWriteLock$NonfairSync", HOLDER),
    "awaits-a-latch": ("condition", None, None),
    "waits-\u00e4\u4e16\U0001f600-on-an-object": ("condition", None, None),
    "parks-in-compiled-code": ("condition", None, None),
    "parks-in-deoptimised-code": ("condition", None, None),
    "http-nio-8080-exec-4": ("condition", None, None),
    "transfer-from-a-to-b": ("lock", "Waits$Ledger", "transfer-from-b-to-a"),
    "swapping-from-c-to-d": ("lock", "ReentrantLock$NonfairSync", "swapping-from-d-to-c"),
}


class Jdk:
    def __init__(self, version=DEBIAN, home=None):
        self.version = version
        if home:
            self.home = home
        elif version == DEBIAN:
            self.home = next(pathlib.Path("/usr/lib/jvm").glob(f"java-{DEBIAN}-openjdk-*"))
        elif (CONDA / f"openjdk-{version}" / "complete").exists():
            self.home = (CONDA / f"openjdk-{version}/bin/java").resolve().parents[1]
        else:
            pytest.skip(f"JDK {version} comes from conda-forge: put micromamba on PATH")

    def tool(self, name):
        return self.home / "bin" / name

    def command(self, *arguments, classes=workload("java")):
        return [self.tool("java"), "-Xmx256m", "-cp", classes, *arguments]

    def with_library(self, folder, change):
        """A copy whose libjvm.so has been through `change`. Its other large files are links."""
        def copy(source, target):
            if source.endswith(("/java", "/libjli.so", "/libjvm.so")):
                shutil.copy(source, target)
            else:
                pathlib.Path(target).symlink_to(source)
        shutil.copytree(self.home, folder, copy_function=copy, ignore_dangling_symlinks=True)
        library = folder / "lib/server/libjvm.so"
        library.write_bytes(change(library.read_bytes()))
        return Jdk(self.version, folder)


def methods(line):
    """The methods of the workload's own classes."""
    return [frame.partition(" (")[0] for frame in line.frames
            if re.match(r"(Tree|Virtual|Unload|Contend)[.$]", frame)]


def is_worker(line):
    return line.thread.startswith(WORKER)


def record_samples(daemon, process, count, among=is_worker, rate=2999):
    """Of a JVM that the daemon knows by then, so that none is from before its setup."""
    first = daemon.start_recording("--pid", process.pid)
    wait_until(lambda: first.path.exists() and Profile(first.path).count(methods), "Java shows")
    first.stop()
    recording = daemon.start_recording("--pid", process.pid, rate=rate)
    wait_until(lambda: recording.path.exists() and Profile(recording.path).count(among) >= count,
               f"there are {count} samples")
    return recording.stop()


def follows_the_source(line):
    path = methods(line)
    return path[:1] == ["Tree$1.run"] and all(
        callee in CALLS.get(caller, ()) for caller, callee in zip(path, path[1:]))


def check_call_trees(daemon, processes, jdk, *flags, count=4000, rate=2999, least=0.99):
    """Most of these samples are in prologues, epilogues, stubs and adapters."""
    jobs = ["calls", "adapters", "layers", "garbage"]
    process = processes.start_ready(*jdk.command(*HALF_INTERPRETED, *flags, "Tree", *jobs))
    profile = record_samples(daemon, process, count, rate=rate)
    process.kill()
    whole = [line for line in profile.lines if is_worker(line) and "[truncated]" not in line.frames]
    wrong = [line for line in whole if not follows_the_source(line)]

    assert {line.thread for line in whole} == {WORKER + job for job in jobs}
    assert profile.whole_share(is_worker) > least
    assert sum(line.count for line in wrong) <= 0.002 * count, wrong
    # The switch in Tree.work() has it inlined, with a call that lies next to the hot loop.
    assert profile.share(lambda line: "String.hashCode" in line.frames[-1],
                         lambda line: line.thread == WORKER + "calls") < 0.04
    assert profile.count(lambda line: "Tree.compiledMiddle" in methods(line))
    assert profile.count(lambda line: "Tree$Nest.next" in methods(line))
    assert profile.count(lambda line: "Tree.compress" in methods(line) and "deflate" in line.frames)
    return profile


def check_shares(daemon, processes, jdk):
    """All of it is inlined into one method. G1 has safepoints in its loops, from JDK 10 on."""
    flags = ["-XX:+UseG1GC", *["-XX:+UseCountedLoopSafepoints"] * (jdk.version == 8)]
    process = processes.start_ready(*jdk.command(*flags, "Tree", "shares"))
    profile = record_samples(daemon, process, 6000, rate=4999)

    for caller, share in {"half": 0.5, "third": 0.3, "fifth": 0.2}.items():
        path = ["Tree$1.run", "Tree.work", "Tree.shares", f"Tree.{caller}", "Tree.spin"]
        assert profile.share(lambda line: methods(line) == path, is_worker) == pytest.approx(
            share, abs=0.03)
    return process, profile


def jstack(jdk, pid):
    """By thread, its methods with their lines."""
    stacks = {}
    for block in run(jdk.tool("jstack"), "-J-Dfile.encoding=UTF-8", pid).stdout.split("\n\n"):
        frames = re.findall(r"^\tat (\S+)\((?:.*:(\d+))?", block, re.M)
        if block.startswith('"'):
            stacks.setdefault(block[1:].partition('"')[0], [
                (re.sub(r"(?<=\$\$Lambda)(\$\d+)?/\w+", "", name), int(line) if line else None)
                for name, line in frames])
    return stacks


def stacks_by_thread(ctl, pid):
    groups = json.loads(ctl("stack", "--json", "--lines", "--pid", pid).stdout)
    return {thread["name"]: group for group in groups for thread in group["threads"]}


def check_waits(stacks):
    assert {name: (stacks[name]["wait_reason"],
                   stacks[name]["lock"] and stacks[name]["lock"].partition("@0x")[0],
                   (stacks[name]["holder"] or {}).get("name"))
            for name in WAITS if name in stacks} == WAITS
    assert {name[:8] for name in stacks if stacks[name]["deadlock"]} == {"transfer", "swapping"}


def settled_stacks(ctl, pid):
    """A thread in a timed wait may be awake at any one moment. One that waits for a monitor is in
    a timed wait, and may have begun it too lately to count for a deadlock."""
    def blocked():
        stacks = stacks_by_thread(ctl, pid)
        return (all(stacks.get(name, {}).get("state") == "blocked" for name in WAITS) and
                all(stacks[name]["deadlock"] for name in stacks if name.startswith("transfer")) and
                stacks)
    return wait_until(blocked, "all the threads are blocked")


def check_against_jstack(daemon, processes, jdk, *flags):
    process = processes.start_ready(*jdk.command(*flags, "Waits", "deadlock"))
    stacks = settled_stacks(daemon.ctl, process.pid)
    expected = jstack(jdk, process.pid)
    # The one that jstack writes in the JVM's own kind of UTF-8 is left out.
    names = ["main", "Finalizer", *(name for name in WAITS if name.isascii())]

    check_waits(stacks)
    for name in names:
        assert [(frame["function"], frame["line"]) for frame in stacks[name]["frames"]
                if frame["kind"] == "java"] == expected[name]
        assert stacks[name]["frames"][-1]["function"] != "[truncated]"


def check_unloading(daemon, processes, jdk):
    def made(line):
        return [int(name[11:15]) for name in methods(line) if name.startswith("Unload$Made")]
    process = processes.start_ready(*jdk.command("-XX:+UseSerialGC", "Unload"))
    profile = record_samples(daemon, process, 500, made, rate=4999)

    assert len({number for line in profile.lines for number in made(line)}) > 10
    for line in profile.lines:
        if made(line) and line.frames[0] != "[truncated]" and methods(line)[-1].endswith(".run"):
            assert f"Unload.call{made(line)[0] % 3}" in methods(line)


def check_holder(daemon, processes, jdk, cause):
    process = processes.start_ready(*jdk.command("Contend", cause))
    stacks_by_thread(daemon.ctl, process.pid)
    profile = daemon.start_recording("--wall", "--pid", process.pid, rate=199, duration=1).finish()
    found = max((row for row in profile.table("why") if row["reason"] == "lock"),
                key=lambda row: row["ns"] * (row["state"] == "running"))

    assert found["lock"].startswith({"monitor": "Contend@", "lock": "ReentrantLock$Fair"}[cause])
    assert found["name"] == "background-maintenance"
    assert "Contend.rebuildIndex (Contend.java)" in found["stack"]
