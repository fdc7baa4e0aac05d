"""perf, as the truth from outside."""

import collections
import re

from profiling import run

RECORD = ["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock"]
DWARF = ["--call-graph", "dwarf"]
FRAME = re.compile(r"\s+([0-9a-f]+) (.*) \((.*)\)$")

Frame = collections.namedtuple("Frame", "address name module")


def read_stacks(path):
    """The process name and the stack, outermost frame first, of each sample."""
    text = run("perf", "script", "-i", path, "--no-inline", "--max-stack", 512, "-F",
               "comm,ip,sym,dso").stdout
    for sample in filter(str.strip, text.split("\n\n")):
        name, *lines = sample.strip("\n").split("\n")
        frames = [FRAME.match(line).groups() for line in reversed(lines)]
        yield name.strip(), [Frame(int(at, 16), symbol.split("@@")[0], module)
                             for at, symbol, module in frames]


def is_kernel(frame):
    return frame.address >= 1 << 63 and "kernel" in frame.module
