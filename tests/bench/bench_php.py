"""MediaWiki under FPM at 199 Hz: how many stacks are whole, and the cost beside Excimer.

A PHP sample is one that is within execute_ex(), or whose walk ended before that could be told.
"""

import contextlib
import os
import pathlib
import sys
import tempfile
import time
from typing import Iterator

HERE = pathlib.Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "php"), str(HERE.parent / "system")]

from builds import debian, unpacked  # noqa: E402
from fastcgi import Fpm  # noqa: E402
from measure import bpf_ns, bpf_statistics, cpu_ns, ratios, spread, take_turns  # noqa: E402
from profiling import Daemon, Line, run  # noqa: E402

RATE, SECONDS, TURNS = 199, 10, 31
MODES = {"opcache": [], "tracing JIT": ["-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M"],
         "no opcache": ["-dopcache.enable=0"]}
PROFILERS = ["none", "thprof", "Excimer"]
WIKI = unpacked(debian.HOST_SUITE, "mediawiki", "mediawiki-classes") / "usr/share/mediawiki"
PAGES = ["title=Article", "title=Main_Page", "title=Special:RecentChanges",
         "title=Article&action=history", "title=Special:Search&search=section&fulltext=1"]
ARTICLE = "".join(
    f"== Section {i} ==\nText with '''bold''' words and [[Page {i}|a link]].\n"
    f"* {{{{uc:item {i}}}}}\n{{|\n| a || b\n|-\n| c || {{{{formatnum:{i}000}}}}\n|}}\n"
    for i in range(40))


def install(folder: pathlib.Path) -> dict[str, str]:
    """Makes a wiki on SQLite, and returns the environment in which FPM serves it."""
    run("php", WIKI / "maintenance/install.php", "--dbtype", "sqlite", "--dbpath", folder,
        "--confpath", folder, "--scriptpath", "", "--server", "http://localhost", "--skins",
        "Vector", "--pass", os.urandom(12).hex(), "Bench", "admin")
    with open(folder / "LocalSettings.php", "a") as settings:
        settings.write("$wgParserCacheType = CACHE_NONE;\n$wgJobRunRate = 0;\n"
                       f"$wgCacheDirectory = '{folder}';\n")
    environment = {**os.environ, "MW_CONFIG_FILE": str(folder / "LocalSettings.php"),
                   "PHP_INI_SCAN_DIR": run("php", "-r", "echo PHP_CONFIG_FILE_SCAN_DIR;").stdout}
    run("php", WIKI / "maintenance/edit.php", "Article", input=ARTICLE.encode(), env=environment)
    return environment


def browse(fpm: Fpm, more: str = "") -> None:
    for page in PAGES:
        assert "</html>" in fpm.get(WIKI / "index.php", page + more)


def is_php(line: Line) -> bool:
    return "execute_ex" in line.frames or line.frames[0] == "[truncated]"


def is_good(line: Line) -> bool:
    return (not {"[truncated]", "[anonymous]", "[unknown]"} & set(line.frames) and
            any(frame.endswith(".php)") for frame in line.frames))


def time_samples(daemon: Daemon, fpm: Fpm, name: str) -> None:
    with profiled(daemon, "thprof", fpm.worker):
        for _ in range(3):
            browse(fpm)
    with bpf_statistics():
        before = bpf_ns(daemon.process.pid)
        recording = daemon.start_recording("--pid", fpm.worker, rate=RATE)
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            browse(fpm)
        profile = recording.stop().with_interpreter()
        each = (bpf_ns(daemon.process.pid) - before) / profile.count()
    depth = sum(line.count * sum(frame.endswith(".php)") for frame in line.frames)
                for line in profile.lines) / profile.count()
    print(f"  {name}: {profile.share(is_good, is_php):.2%} of {profile.count(is_php):.0f} PHP "
          f"samples are whole and named, of {profile.count():.0f} in all; {depth:.0f} PHP frames "
          f"and {each / 1000:.1f} us in BPF a sample, {each * RATE / 1e9:.2%} of the time",
          flush=True)


@contextlib.contextmanager
def profiled(daemon: Daemon, profiler: str, pid: int) -> Iterator[None]:
    recording = profiler == "thprof" and daemon.start_recording("--pid", pid, rate=RATE)
    yield
    if recording:
        recording.stop()


def slowdown(daemon: Daemon, fpm: Fpm) -> None:
    def measure(profiler: str) -> float:
        with profiled(daemon, profiler, fpm.worker):
            start = cpu_ns(fpm.worker)
            browse(fpm, f"&excimer={RATE}" if profiler == "Excimer" else "")
            return cpu_ns(fpm.worker) - start

    times = take_turns(PROFILERS, TURNS, measure)
    for profiler in PROFILERS[1:]:
        slower = [ratio - 1 for ratio in ratios(times[profiler], times["none"])]
        print(f"    with {profiler:8} the worker takes {spread(slower, '+.2%')} more CPU time",
              flush=True)


def main(folder: pathlib.Path) -> None:
    environment = install(folder)
    daemon = Daemon(folder)
    print("MediaWiki")
    for mode, options in MODES.items():
        fpm = Fpm(daemon.processes, folder, f"-dauto_prepend_file={HERE}/php/excimer.php", *options,
                  env=environment)
        time_samples(daemon, fpm, mode)
        if mode == "opcache":
            slowdown(daemon, fpm)
        fpm.stop()
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
