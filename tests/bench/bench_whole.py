"""Whole and named shares beside perf's dwarf mode, on Debian's programs as they are shipped.

Both profilers sample the same run. A stack is whole if it has the C library's start of the
process or thread, or the loader's. Samples without user frames count for neither.
"""

import base64
import pathlib
import random
import re
import shlex
import sys
import tempfile
from typing import Iterable

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

import perf_peer  # noqa: E402
from profiling import Daemon, Processes, Profile  # noqa: E402
from redis_load import start_redis  # noqa: E402

RATE = 997
PERF = [*perf_peer.RECORD, *perf_peer.DWARF, "-F", RATE, "-m", 8192, "-o", "perf.data"]
START = re.compile(r"_*(libc_start\w*|start_thread|clone3?|dl_start\w*)$")
NOT_NATIVE = re.compile(r"(_\[k\]|\.py\)|>\))$")
COMPILE = "-O2 -std=c++17 -c source.cpp"
PROGRAMS = [
    ("cc1plus", f"g++ {COMPILE}"),
    ("clang++", f"clang++ {COMPILE}"),
    ("python3", "/usr/bin/python3 -c 'import difflib; t = open(\"text\").read(24000); "
                "difflib.SequenceMatcher(None, t, t[::-1], False).ratio()'"),
    ("perl", "perl -e 'for (1..4000000) { $h{$_ % 9999} .= chr(65 + $_ % 26); /7(\\d)/ }'"),
    ("mawk", "mawk 'BEGIN { for (i = 0; i < 9000000; i++) a[i % 9999 \"\"] += i }'"),
    ("xz", "xz -T2 -3 --block-size=3MiB -c text"),
    ("zstd", "zstd -T2 -16 -c text"),
    ("bzip2", "bzip2 -c text"),
    ("gzip", "gzip -c text text"),
    ("sqlite3", "sqlite3 :memory: 'create table t as with recursive n(i) as (select 1 union all "
                "select i + 1 from n limit 1500000) select i, random() r from n; "
                "create index x on t(r)'"),
    ("openssl", "openssl speed -seconds 1 -bytes 8192 rsa2048 sha512 aes-128-cbc"),
    ("sort", "sort text text text text text text text text"),
    ("factor", "timeout 2 factor 3132209142983910432910923849102384091283409128340912834091283411"),
    ("sha512sum", "sha512sum" + " text" * 30),
]


def shares(stacks: Iterable[tuple[list[str], float]]) -> str:
    samples = whole = frames = named = 0.0
    for names, count in stacks:
        if names:
            samples += count
            whole += count * (any(map(START.match, names)) and "[truncated]" not in names)
            frames += count * len(names)
            named += count * sum("+0x" not in name and name[0] != "[" for name in names)
    return f"{samples:8.0f} {whole / samples:7.2%} {named / frames:6.1%}"


def print_row(name: str, profile: Profile, folder: pathlib.Path) -> None:
    ours = (([frame for frame in line.frames if not NOT_NATIVE.search(frame)], line.count)
            for line in profile.with_interpreter().lines if line.process == name)
    theirs = (([frame.name for frame in stack if not perf_peer.is_kernel(frame)], 1)
              for process, stack in perf_peer.read_stacks(folder / "perf.data") if process == name)
    print(f"{name:13} {shares(ours)}   {shares(theirs)}", flush=True)


def measure_redis(daemon: Daemon, folder: pathlib.Path) -> None:
    processes = Processes()
    server = start_redis(processes, folder)
    recording = daemon.start_recording("--pid", server.pid, rate=RATE)
    processes.start(*PERF, "-p", server.pid, "--", "sleep", 4, cwd=folder).wait()
    profile = recording.stop()
    processes.close()
    print_row("redis-server", profile, folder)


def main(folder: pathlib.Path) -> None:
    (folder / "text").write_bytes(base64.encodebytes(random.Random(1).randbytes(15_000_000)))
    (folder / "source.cpp").write_text(
        '#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex(s)); }\n')
    daemon = Daemon(folder)
    print(f"{'':13} {'thprof':^23}   {'perf --call-graph dwarf':^23}")
    print(f"{'program':13}" + "  ".join([f" {'samples':>8} {'whole':>7} {'named':>6}"] * 2))
    for name, command in PROGRAMS:
        profile = daemon.record(*PERF, "--", *shlex.split(command), rate=RATE, cwd=folder,
                                status=None)
        print_row(name, profile, folder)
    measure_redis(daemon, folder)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
