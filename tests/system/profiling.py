"""Runs thprofd, thprofctl and the programs to be profiled, and reads the results."""

import collections
import json
import os
import pathlib
import re
import signal
import subprocess
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("THPROF_BUILD", ROOT / "build"))
THPROFD = pathlib.Path(os.environ.get("THPROF_DAEMON", BUILD / "thprofd"))
THPROFCTL = BUILD / "thprofctl"
SANITIZED = os.environ.get("THPROF_SANITIZE") == "1"
SOURCES = ROOT / "tests" / "workloads"
PATIENCE = 120
C_FLAGS = ["-O2", "-D_GNU_SOURCE", f"-I{ROOT}", "-fomit-frame-pointer",
           "-fno-optimize-sibling-calls", "-pthread"]

CRASHES = [signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE,
           signal.SIGSYS]
CRASH_STATUSES = [-number for number in CRASHES]
# A sanitizer's report, or the monitor's word on its worker.
CRASH_REPORT = "|".join(["Sanitizer", "runtime error",
                         *(f"ended by a signal: {signal.strsignal(each)}" for each in CRASHES)])

# Frames of the C library and the kernel that each machine has its own name for.
ARM64 = os.uname().machine == "aarch64"
THREAD_START = "thread_start" if ARM64 else "clone3"
SIGNAL_RETURN = "__kernel_rt_sigreturn" if ARM64 else "__restore_rt"
CONTEXT_START = "__startcontext" if ARM64 else "__start_context"
SYSCALL_ENTRY = "do_el0_svc_[k]" if ARM64 else "do_syscall_64_[k]"

Line = collections.namedtuple("Line", "process pid thread tid frames count")


def workload(name):
    return BUILD / "tests" / "workloads" / name


def words(arguments):
    return [word if isinstance(word, bytes) else str(word) for word in arguments]


def assert_no_crash(status, said):
    """tests/rerun.py knows these words, and gives no second chance after them."""
    assert status not in CRASH_STATUSES, f"crashed with {signal.Signals(-status).name}\n{said}"
    assert not re.search(CRASH_REPORT, said), said


def run(*command, status=0, timeout=PATIENCE, **options):
    """Runs a program to its end, and checks its exit status unless that is None."""
    result = subprocess.run(words(command), capture_output=True, timeout=timeout, **options)
    result.stdout = result.stdout.decode(errors="surrogateescape")
    result.stderr = result.stderr.decode(errors="surrogateescape")
    assert_no_crash(0 if status in (None, result.returncode) else result.returncode, result.stderr)
    assert status in (None, result.returncode), result.stderr
    return result


def ctl(*arguments, **options):
    return run(THPROFCTL, *arguments, **options)


def attempts():
    """Yields until the time is up. The pauses grow, since most attempts start a program."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < PATIENCE:
        yield
        time.sleep(min(0.02 + waited / 8, 0.4))
    yield


def wait_until(condition, what):
    for _ in attempts():
        if result := condition():
            return result
    raise AssertionError(f"gave up waiting until {what}")


def build_chain(path, *flags, compiler="gcc", inner="inner"):
    run(compiler, *C_FLAGS, f"-DINNER={inner}", SOURCES / "chain.c", *flags, "-o", path)
    return path


def split_id(label):
    name, _, number = label.rpartition(" (")
    return name, int(number[:-1].split("#")[0])


class Profile:
    """A recording, as its folded lines by thread."""

    def __init__(self, path, result=None, view=()):
        self.path = path
        self.result = result
        self.lines = []
        self.lost = 0
        for line in self.export("--folded", "--by", "thread", *view).splitlines():
            stack, _, count = line.rpartition(" ")
            frames = stack.split(";")
            if frames == ["[lost]"]:
                self.lost += int(count)
            else:
                self.lines.append(
                    Line(*split_id(frames[0]), *split_id(frames[1]), frames[2:], float(count)))

    def with_interpreter(self):
        return Profile(self.path, self.result, ["--interpreter"])

    def export(self, *options):
        return ctl("export", "-i", self.path, *options).stdout

    def table(self, command, *options):
        return json.loads(ctl(command, "--json", "-i", self.path, *options).stdout)

    def count(self, test=lambda line: True):
        return sum(line.count for line in self.lines if test(line))

    def share(self, test, among=lambda line: True):
        assert self.count(among), "there are no such samples"
        return self.count(lambda line: among(line) and test(line)) / self.count(among)

    def whole_share(self, among=lambda line: True):
        return self.share(lambda line: "[truncated]" not in line.frames, among)

    def callers_of(self, function):
        """The distinct stacks above a function, from main or the thread's own function on."""
        stacks = set()
        for line in self.lines:
            if function in line.frames:
                frames = line.frames[:line.frames.index(function) + 1]
                start = next((i for i, name in enumerate(frames)
                              if name in ("main", "in_thread", "worker")), 0)
                stacks.add(";".join(frames[:1] * (frames[0] == "[truncated]" and start > 0) +
                                    frames[start:]))
        return stacks


class Processes:
    """Starts programs, and ends those that are left."""

    def __init__(self):
        self.started = []

    def start(self, *command, **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(words(command), **{**streams, "text": True, **options})
        self.started.append(process)
        return process

    def start_ready(self, *command, **options):
        """Starts a workload that calls wait_for_test()."""
        process = self.start(*command, **options)
        assert process.stdout.readline() == "ready\n", process.communicate()
        return process

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                stream.close()


class Recording:
    """A "record" under way."""

    def __init__(self, process, path):
        self.process = process
        self.path = path
        self.said = ""
        while "thprofctl: recording " not in self.said:
            line = process.stderr.readline()
            assert line, self.said
            self.said += line

    def wait_for_samples(self, count=1):
        wait_until(lambda: self.path.exists() and Profile(self.path).count() >= count,
                   f"the file has {count} samples")

    def finish(self, status=0):
        self.said += self.process.communicate(timeout=PATIENCE)[1]
        assert_no_crash(self.process.returncode, self.said)
        assert self.process.returncode == status, self.said
        return Profile(self.path)

    def stop(self):
        self.process.send_signal(2)
        return self.finish()


class Daemon:
    def __init__(self, folder, *options, prefix=()):
        # Outside a PID namespace of its own it would see the whole machine.
        assert os.readlink("/proc/self/ns/pid") != "pid:[4026531836]", "use: make test-system"
        self.folder = folder
        self.socket = folder / "socket"
        self.log = folder / "log"
        self.processes = Processes()
        self.recordings = 0
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                words([*prefix, THPROFD, "--socket", self.socket, "--state-dir",
                       folder / "state", "--config", "/dev/null", "--history-rate", 0, *options]),
                stderr=log)
        wait_until(lambda: self.process.poll() is not None or
                   self.ctl("status", status=None).returncode == 0, "thprofd answers")
        assert_no_crash(self.process.poll(), self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()

    def ctl(self, command, *arguments, **options):
        return ctl(command, "--socket", self.socket, *arguments, **options)

    def status(self):
        return json.loads(self.ctl("status", "--json").stdout)

    def new_path(self):
        self.recordings += 1
        return self.folder / f"{self.recordings}.data"

    def record(self, *command, rate=999, flags=(), **options):
        """Records a command."""
        path = self.new_path()
        return Profile(
            path, self.ctl("record", "-F", rate, "-o", path, *flags, "--", *command, **options))

    def start_recording(self, *target, rate=999, duration=0, path=None):
        path = path or self.new_path()
        return Recording(self.processes.start(THPROFCTL, "record", "--socket", self.socket, "-F",
                                              rate, "-d", duration, "-o", path, *target), path)

    def record_waiting(self, process, **options):
        """Records a process that waits for the test, from its release to its end."""
        recording = self.start_recording("--pid", process.pid, **options)
        output = process.communicate("\n", timeout=PATIENCE)[0]
        profile = recording.finish()
        profile.output = output
        return profile

    def stop(self):
        self.processes.close()
        if self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        assert_no_crash(self.process.returncode, self.log.read_text())
