"""What a profiler's own processes take: their memory, and their CPU time up to their end."""

import contextlib
import os
import pathlib
import re
import subprocess

from measure import bpf_objects, cpu_ns, family

MB = 1e6
BPF_MAP_TYPE_RINGBUF = "27"


def resident_bytes(pid: int) -> int:
    """Without mapped BPF maps. A page that processes share counts in full for each."""
    mappings = re.findall(r"^([0-9a-f]+-.*)\n(?:.*\n)*?Rss: +(\d+)",
                          pathlib.Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    return sum(int(size) * 1024 for heading, size in mappings if "bpf-map" not in heading)


def bpf_bytes(pid: int) -> int:
    """Of the programs and maps that a process has open. Before Linux 6.4 a ring tells no size."""
    return sum(max(int(each["memlock"]),
                   int(each["max_entries"]) if each.get("map_type") == BPF_MAP_TYPE_RINGBUF else 0)
               for kind in ("prog", "map") for each in bpf_objects(pid, kind))


def process_bytes(pid: int) -> int:
    """0 once it has ended."""
    with contextlib.suppress(OSError):
        return resident_bytes(pid) + bpf_bytes(pid)
    return 0


def daemon_bytes(daemon) -> int:
    """Both processes and all maps. Those of the unwind tables are held by no descriptor."""
    return (sum(map(resident_bytes, family(daemon.process.pid))) + bpf_bytes(daemon.process.pid) +
            daemon.status()["modules"]["arena_bytes"])


def daemon_cpu_ns(daemon) -> int:
    return sum(map(cpu_ns, family(daemon.process.pid)))


def has_ended(process: subprocess.Popen) -> bool:
    return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG) is not None


def final_cpu_ns(process: subprocess.Popen) -> int:
    """Waits for a process. The time is its own, without that of its children."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    used_ns = cpu_ns(process.pid)
    process.wait()
    return used_ns
