"""Changes a daemon's BPF maps from outside, to bring about what a kernel does only by chance."""

import contextlib
import ctypes
import json
import os
import pathlib
import re

from profiling import run

LIBBPF = ctypes.CDLL("libbpf.so.1")


class Map:
    """One of the daemon's own maps, with keys of 32 bits."""

    def __init__(self, daemon, name):
        ids = {number for info in pathlib.Path(f"/proc/{daemon.status()['pid']}/fdinfo").iterdir()
               for number in re.findall(r"^map_id:\s+(\d+)", info.read_text(), re.M)}
        described = (json.loads(run("/usr/sbin/bpftool", "-j", "map", "show", "id", number).stdout)
                     for number in ids)
        found = next(each for each in described if each.get("name") == name)
        self.value_size = found["bytes_value"]
        self.fd = LIBBPF.bpf_map_get_fd_by_id(found["id"])
        assert self.fd >= 0

    def __del__(self):
        os.close(self.fd)

    def delete(self, key):
        return LIBBPF.bpf_map_delete_elem(self.fd, ctypes.byref(ctypes.c_int(key))) == 0

    @contextlib.contextmanager
    def without(self, key):
        """Takes an entry away, and afterwards puts it back as it was."""
        pointer = ctypes.byref(ctypes.c_int(key))
        value = ctypes.create_string_buffer(self.value_size)
        assert LIBBPF.bpf_map_lookup_elem(self.fd, pointer, value) == 0 and self.delete(key)
        yield
        assert LIBBPF.bpf_map_update_elem(self.fd, pointer, value, ctypes.c_uint64(0)) == 0
