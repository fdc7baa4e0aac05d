"""Debian's JVM at 199 Hz: how many stacks are whole, and the cost beside the flight recorder.

A Java sample is one with a Java frame, or with generated code that could not be walked.
"""

import collections
import contextlib
import pathlib
import subprocess
import sys
import tempfile
import time
from typing import Iterator

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from footprint import MB, daemon_bytes, daemon_cpu_ns  # noqa: E402
from jvms import Jdk  # noqa: E402
from measure import bpf_ns, bpf_statistics, ratios, spread, take_turns  # noqa: E402
from profiling import SOURCES, Daemon, Line, Profile, run  # noqa: E402

RATE, DEPTH, TURNS = 199, 100, 61
PROFILERS = ["none", "thprof", "flight recorder", "perf, no stacks"]
JDK = Jdk()
TOMCAT = [f"/usr/share/java/tomcat10-{part}.jar" for part in ("embed-core", "annotations-api")]

# Each of its methods calls the next. For each line of input it runs a batch, and prints how long
# that took, and how much of it fell in rounds of the innermost loop that were held up.
DEEP = """public class Deep {
    static long sink, last, held;
    static long call0(long value) {
        for (int round = 0; round < 100; round++) {
            for (int i = 0; i < 200; i++)
                value = value * 31 + (value >>> 7);
            long now = System.nanoTime();
            held += now - last > 4000 ? now - last : 0;
            last = now;
        }
        return value;
    }
    %s
    public static void main(String[] arguments) throws Exception {
        for (System.out.println("ready"); System.in.read() >= 0; held = 0) {
            long start = last = System.nanoTime();
            for (int i = Integer.parseInt(arguments[0]); i > 0; i--)
                sink = call%d(sink);
            System.out.println(System.nanoTime() - start + " " + held);
        }
    }
}""" % ("\n".join(f"static long call{i}(long value) {{ return call{i - 1}(value) + 1; }}"
                  for i in range(1, DEPTH - 1)), DEPTH - 2)
NOT_INLINED = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Deep::*"]


def is_java(line: Line) -> bool:
    return any(frame.endswith(".java)") or frame in ("[anonymous]", "[unknown]")
               for frame in line.frames) or (
        line.frames[0] == "[truncated]" and "Thread" not in line.thread)


def print_quality(name: str, profile: Profile) -> None:
    good = profile.share(
        lambda line: not {"[truncated]", "[anonymous]", "[unknown]"} & set(line.frames), is_java)
    print(f"  {name}: {good:.2%} of {profile.count(is_java):.0f} Java samples are whole and named",
          flush=True)


def tomcat(folder: pathlib.Path) -> None:
    classes = ":".join([str(folder), *TOMCAT])
    run(JDK.tool("javac"), "-d", folder, "-cp", classes,
        pathlib.Path(__file__).parent / "java/Shop.java")
    daemon = Daemon(folder)
    server = daemon.processes.start(*JDK.command("Shop", folder, classes=classes),
                                    stderr=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{int(server.stdout.readline())}/?items=20"
    daemon.processes.start("wrk", "-t1", "-c32", "-d600", url)
    time.sleep(10)
    daemon.start_recording("--pid", daemon.processes.start("sleep", 2).pid, rate=RATE).finish()
    before, cpu = daemon_bytes(daemon), daemon_cpu_ns(daemon)
    with bpf_statistics():
        recording = daemon.start_recording("--pid", server.pid, rate=RATE)
        most = max(time.sleep(2) or daemon_bytes(daemon) for _ in range(30))
        in_bpf, in_daemon = bpf_ns(daemon.process.pid), daemon_cpu_ns(daemon) - cpu
    profile = recording.stop()
    print_quality("Tomcat under wrk, 60 s", profile)
    print(f"    it adds at most {(most - before) / MB:.1f} MB to the daemon; a sample takes "
          f"{in_bpf / profile.count() / 1000:.1f} us in BPF and "
          f"{in_daemon / profile.count() / 1000:.0f} us in the daemon")
    daemon.stop()


def javac(daemon: Daemon, folder: pathlib.Path) -> None:
    options = ["-d", folder, *SOURCES.glob("java/*.java")]
    looping = daemon.processes.start_ready(*JDK.command("Compile", 10, *options))
    print_quality("javac in a loop, 30 s",
                  daemon.start_recording("--pid", looping.pid, rate=RATE, duration=30).finish())
    looping.kill()
    print_quality("javac as a command, 10 times", daemon.record(
        "sh", "-c", 'for _ in 0 1 2 3 4 5 6 7 8 9; do "$@"; done', "sh", JDK.tool("javac"),
        *options, rate=RATE))


def run_batch(target: subprocess.Popen) -> list[int]:
    print(file=target.stdin, flush=True)
    return [int(word) for word in target.stdout.readline().split()]


def time_samples(daemon: Daemon, target: subprocess.Popen, name: str) -> None:
    run_batch(target)
    with bpf_statistics():
        for _ in range(2):
            before = bpf_ns(daemon.process.pid)
            recording = daemon.start_recording("--pid", target.pid, rate=RATE)
            for _ in range(10):
                run_batch(target)
            profile = recording.stop()
        each = (bpf_ns(daemon.process.pid) - before) / profile.count()
    share = profile.share(lambda line: sum("Deep." in frame for frame in line.frames) == DEPTH)
    print(f"  {name}: {each / 1000:.1f} us a sample, {each * RATE / 1e9:.2%} of the time; "
          f"{share:.0%} of the samples have all {DEPTH}", flush=True)


@contextlib.contextmanager
def profiled(daemon: Daemon, profiler: str, pid: int) -> Iterator[None]:
    recording = profiler == "thprof" and daemon.start_recording("--pid", pid, rate=RATE)
    if profiler == "flight recorder":
        run(JDK.tool("jcmd"), pid, "JFR.start", "name=r", "settings=profile")
    perf = profiler == "perf, no stacks" and daemon.processes.start(
        "perf", "record", "-q", "-B", "-e", "cpu-clock", "-F", RATE, "-p", pid, "-o", "/dev/null")
    time.sleep(0.3)
    yield
    if perf:
        perf.send_signal(2)
        perf.communicate()
    if recording:
        recording.stop()
    if profiler == "flight recorder":
        run(JDK.tool("jcmd"), pid, "JFR.stop", "name=r")


def slowdown(daemon: Daemon, target: subprocess.Popen) -> None:
    held = collections.defaultdict(list)

    def measure(profiler: str) -> float:
        with profiled(daemon, profiler, target.pid):
            total_ns, held_ns = run_batch(target)
        held[profiler].append(held_ns / total_ns)
        return total_ns

    times = take_turns(PROFILERS, TURNS, measure)
    for profiler in PROFILERS[1:]:
        slower = [ratio - 1 for ratio in ratios(times[profiler], times["none"])]
        more = [share - plain for share, plain in zip(held[profiler], held["none"])]
        print(f"  {profiler:16} takes {spread(slower, '+.2%')} longer, "
              f"and is held up for {spread(more, '+.2%')} of the time", flush=True)


def main(folder: pathlib.Path) -> None:
    print("real programs")
    tomcat(folder)
    daemon = Daemon(folder)
    javac(daemon, folder)
    (folder / "Deep.java").write_text(DEEP)
    run(JDK.tool("javac"), folder / "Deep.java")
    compiled, interpreted = (
        daemon.processes.start_ready(*JDK.command(*flags, "Deep", calls, classes=folder))
        for flags, calls in ((NOT_INLINED, 12000), (["-Xint"], 1000)))
    print(f"{DEPTH} Java frames, in BPF")
    time_samples(daemon, compiled, "compiled")
    time_samples(daemon, interpreted, "interpreted")
    print("slowdown with the compiled ones")
    slowdown(daemon, compiled)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
