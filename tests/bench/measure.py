"""How benchmarks measure: CPU clocks, the kernel's timing of BPF programs, turns and spreads."""

import contextlib
import ctypes
import os
import pathlib
import platform
import re
import statistics
import time
from typing import Callable, Iterable, Iterator

SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
BPF_ENABLE_STATS = 32
BPF_PROG_TYPE_PERF_EVENT = "7"


def cpu_ns(pid: int) -> int:
    """The CPU time of all the threads of a process."""
    return time.clock_gettime_ns((~pid << 3) | 2)


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(member for child in children for member in family(int(child)))]


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """Meanwhile the kernel times each run of a BPF program."""
    handle = ctypes.CDLL(None).syscall(SYS_BPF, BPF_ENABLE_STATS, bytes(4), 4)
    assert handle >= 0, "cannot turn on the statistics of BPF programs"
    try:
        yield
    finally:
        os.close(handle)


def bpf_objects(pid: int, kind: str) -> list[dict[str, str]]:
    """The fields of each "prog" or "map" that a process has open, once for each."""
    found = {}
    for path in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            fields = dict(re.findall(r"(\w+):\s+(.*)", path.read_text()))
            if f"{kind}_type" in fields:
                found[fields[f"{kind}_id"]] = fields
    return list(found.values())


def bpf_ns(pid: int, only_sampler: bool = True) -> int:
    """The time of a process's BPF programs, with the runs that their filters end."""
    return sum(int(program["run_time_ns"]) for program in bpf_objects(pid, "prog")
               if not only_sampler or program["prog_type"] == BPF_PROG_TYPE_PERF_EVENT)


def take_turns(names: Iterable[str], turns: int,
               measure: Callable[[str], float]) -> dict[str, list[float]]:
    """Measures each in turn. Every turn starts with another, so that none always follows one."""
    order = list(names)
    figures = {name: [] for name in order}
    for _ in range(turns):
        for name in order:
            figures[name].append(measure(name))
        order.append(order.pop(0))
    return figures


def ratios(figures: list[float], others: list[float]) -> list[float]:
    return [figure / other for figure, other in zip(figures, others)]


def spread(figures: list[float], form: str = ".2f") -> str:
    """The median, with the quartiles."""
    low, middle, high = statistics.quantiles(figures, method="inclusive")
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def verdict(figures: list[float], most: float) -> str:
    """Whether the median stays within a target."""
    return f"target at most {most:g}: {'met' if statistics.median(figures) <= most else 'MISSED'}"
