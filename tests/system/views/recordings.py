"""Makes recordings with known contents, from the description of the format alone."""

import collections
import dataclasses
import itertools
import struct
import zlib

MAGIC = b"\x89THPROF\n"
START_NS = 1_800_000_000 * 10**9
PERIOD_NS = 5_025_125
KINDS = ["native", "kernel", "inlined", "jit", "python", "marker", "java", "javascript", "php",
         "ruby"]
GROUPINGS = ["process", "thread", "name", "pool"]
(SEGMENT, STRING, MODULE, FUNCTION, FRAME, STACKS, THREAD, SAMPLES, USAGE, COUNTER, INFO,
 PROGRESS, CALLS) = range(1, 14)
STATES = ["running", "runnable", "blocked"]
REASONS = ["other", "lock", "sleep", "poll", "disk", "pipe", "socket", "child", "stopped"]
ALL_REASONS = [*REASONS, "gil", "condition", "event", "device", "unknown"]


@dataclasses.dataclass(frozen=True)
class Module:
    path: str
    build_id: str = ""
    flags: int = 0


@dataclasses.dataclass(frozen=True)
class Frame:
    name: object
    kind: str = "native"
    module: Module = Module("/usr/bin/app", "ab" * 20)
    address: int = 0
    unnamed: bool = False
    file: str = ""
    line: int = 0
    first_line: int = None  # of the function; by default the line


def kernel(name):
    return Frame(name, "kernel", Module("[kernel]"))


LOST = Frame("[lost]", "marker", None)
TRUNCATED = Frame("[truncated]", "marker", None)


def varints(*values):
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def zigzag(value):
    return value * 2 if value >= 0 else -value * 2 - 1


def record(kind, body):
    return varints(kind, len(body)) + body


def zstd_stored(data):
    """A zstd frame of uncompressed blocks."""
    frame = struct.pack("<IBI", 0xFD2FB528, 0xA0, len(data))
    for at in range(0, len(data), 1 << 17):
        block = data[at:at + (1 << 17)]
        frame += (len(block) << 3 | (at + len(block) == len(data))).to_bytes(3, "little") + block
    return frame


def chunk(payload):
    header = struct.pack("<III", 1, len(payload), zlib.crc32(payload))
    return header + struct.pack("<I", zlib.crc32(header)) + payload


class Recording:
    """Names are text, or bytes where they are not valid UTF-8."""

    def __init__(self, seconds=10, grouping="process", period_ns=PERIOD_NS, target="pid 100"):
        self.target = target
        self.seconds, self.grouping, self.period_ns = seconds, grouping, period_ns
        self.records = [record(SEGMENT, b"")]
        self.ids = collections.defaultdict(dict)
        self.samples = []
        self.wall = False
        self.memory = False

    def _define(self, kind, body):
        known = self.ids[kind]
        if body not in known:
            known[body] = len(known) + 1
            self.records.append(record(kind, body))
        return known[body]

    def _string(self, text):
        return self._define(STRING, text.encode() if isinstance(text, str) else text)

    def _frame(self, frame):
        if frame not in self.ids["frames"]:
            self.ids["frames"][frame] = self._new_frame(
                frame if isinstance(frame, Frame) else Frame(frame))
        return self.ids["frames"][frame]

    def _new_frame(self, frame):
        return self._define(FRAME, varints(self._function(frame), frame.line, frame.address))

    def _function(self, frame):
        module = frame.module and self._define(MODULE, varints(
            self._string(frame.module.path), self._string(frame.module.path.split("/")[-1]),
            self._string(frame.module.build_id), frame.module.flags, 0x1000, 0x1000, 1 << 24))
        return self._define(FUNCTION, varints(
            self._string(frame.name), module or 0, self._string(frame.file),
            frame.line if frame.first_line is None else frame.first_line,
            KINDS.index(frame.kind), frame.unnamed))

    def stack(self, frames):
        """The id of a stack of names or Frames, the outermost first."""
        known, stack = self.ids[STACKS], 0
        for frame in frames:
            key = stack, self._frame(frame)
            if key not in known:
                known[key] = len(known) + 1
                self.records.append(record(STACKS, varints(1, known[key] - stack, key[1])))
            stack = known[key]
        return stack

    def thread(self, tid, name, pid=100, process="app", start=1, process_start=1, seen=1,
               usage=(0, 0, 0, 0), title=""):
        """`usage` is CPU time, run-queue wait, and voluntary and involuntary switches."""
        thread = self._define(THREAD, varints(
            pid, tid, self._string(name), self._string(process), start, process_start,
            *((0, 0, self._string(title)) if title else ())))
        if usage:
            self.records.append(record(USAGE, varints(thread, START_NS + seen, *usage)))
        return thread

    def add(self, thread, frames, count=1, time_us=None, state="running", reason="other",
            waker=0, extra_ns=0):
        if state != "running":
            frames = [*frames, Frame(f"[{state}]", "marker", None)]
            self.wall = True
        time_us = len(self.samples) if time_us is None else time_us
        self.samples.append((START_NS // 1000 + time_us, thread, self.stack(frames), count,
                             zigzag(extra_ns), STATES.index(state), ALL_REASONS.index(reason),
                             waker))

    def grow(self, thread, frames, size, count=1, time_us=None):
        """Makes it a memory recording, in which `count` samples stand for `size` bytes."""
        self.memory, self.period_ns = True, 0
        self.add(thread, frames, count, time_us, extra_ns=size)

    def calls(self, name, by_thread):
        function = self._function(Frame(name))
        for thread, count in {0: 0, **by_thread}.items():
            self.records.append(record(CALLS, varints(thread, function, count)))

    def count(self, name, value):
        self.records.append(record(COUNTER, varints(self._string(name), value)))

    def _sample_records(self):
        for at in range(0, len(self.samples), 8192):
            # A sample may end after its count; the other columns are then zero.
            times, *columns = zip(*((*row, 0, 0, 0, 0)[:8] for row in self.samples[at:at + 8192]))
            steps = [zigzag(b - a) for a, b in zip((0,) + times, times)]
            yield record(SAMPLES, varints(len(times), self.period_ns, *steps,
                                          *itertools.chain(*columns[:7 if self.wall else 4])))

    def encode(self, complete=True):
        value = [self._string("memory"), self._string("bytes")] if self.memory else []
        info = record(INFO, varints(START_NS, self.period_ns, GROUPINGS.index(self.grouping),
                                    self._string("host"), self._string(self.target), self.wall,
                                    *value))
        end = record(PROGRESS, varints(START_NS + int(self.seconds * 1e9), complete))
        out, pending = bytearray(MAGIC + struct.pack("<I", 1 + self.memory)), bytearray()
        for item in itertools.chain(self.records, [info], self._sample_records(), [end]):
            pending += item
            if len(pending) > 1 << 20 or item is end:
                out += chunk(zstd_stored(bytes(pending)))
                pending.clear()
        return bytes(out)

    def save(self, path):
        path.write_bytes(self.encode())
        return path


def server(path):
    """A main thread, a pool of three of which one never ran, and a second process."""
    recording = Recording()
    main = recording.thread(100, "app", usage=(51_000_000, 1000, 7, 1))
    first = recording.thread(101, "io-1", usage=(300_000_000, 2_000_000, 20, 3))
    second = recording.thread(102, "io-2", usage=(100_000_000, 500_000, 10, 2))
    recording.thread(103, "io-10")
    other = recording.thread(200, "cron", pid=200, process="cron", usage=(50_000_000, 0, 1, 0))
    recording.add(main, ["main", "loop"], 10)
    recording.add(first, ["start_thread", "serve", "write", kernel("ksys_write")], 40)
    recording.add(first, ["start_thread", "serve", "parse", "parse", "parse"], 15)
    recording.add(first, ["start_thread", "serve", "parse"], 5)
    recording.add(second, ["start_thread", "serve", "parse"], 20)
    recording.add(other, ["main", "tick"], 10)
    return recording.save(path / "server.data")


def growing_server(path):
    """A memory recording of 100 MiB. A huge page makes one sample weigh more than the others."""
    recording = Recording()
    main = recording.thread(100, "app", usage=(51_000_000, 1000, 7, 1))
    first = recording.thread(101, "io-1", usage=(300_000_000, 2_000_000, 20, 3))
    second = recording.thread(102, "io-2", usage=(100_000_000, 500_000, 10, 2))
    recording.thread(103, "io-10")
    recording.grow(main, ["main", "load_table"], 64 << 20, 32, time_us=1_000_000)
    recording.grow(first, ["start_thread", "serve", "parse"], 24 << 20, 96, time_us=3_000_000)
    recording.grow(first, ["start_thread", "serve", "read", kernel("ksys_read")], 8 << 20, 32,
                   time_us=5_000_000)
    recording.grow(second, ["start_thread", "serve", "parse"], 4 << 20, 16, time_us=7_000_000)
    return recording.save(path / "growing.data")
