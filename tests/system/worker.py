"""Looks into a daemon's worker from outside, and holds it up."""

import contextlib
import ctypes
import mmap
import os
import pathlib
import re
import signal
import struct
import time

PIDFD_GETFD = 438
RING_BUFFER_TYPE = 27


def cpu_ns(pid):
    return time.clock_gettime_ns((~pid << 3) | 2)


def anonymous_memory(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Ring:
    """The two positions of the worker's BPF ring buffer."""

    def __init__(self, pid):
        process = os.pidfd_open(pid)
        for path in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if f"map_type:\t{RING_BUFFER_TYPE}\n" in path.read_text():
                    fd = ctypes.CDLL(None).syscall(PIDFD_GETFD, process, int(path.name), 0)
        self.consumer = mmap.mmap(fd, mmap.PAGESIZE)
        self.producer = mmap.mmap(fd, mmap.PAGESIZE, prot=mmap.PROT_READ, offset=mmap.PAGESIZE)
        os.close(fd)
        os.close(process)

    def bytes_written(self):
        return struct.unpack_from("Q", self.producer)[0]

    def drop_unread(self):
        struct.pack_into("Q", self.consumer, 0, self.bytes_written())
