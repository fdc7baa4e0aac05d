"""Asks a daemon for its history, and looks at its state directory and its processes."""

import json
import os
import pathlib
import re
import tempfile

from profiling import BUILD, Profile, run, workload

RATE = 499
KEEPING = ("--history-rate", RATE)


def history(daemon, *selection, since="1h"):
    path = daemon.new_path()
    return Profile(path, daemon.ctl("record", "--since", since, "-o", path, *selection))


def generate_store(cpus, mebibytes, swept=False):
    """A new folder for a daemon, with that much history of busy CPUs."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="thprof-"))
    run(BUILD / "tests/tools/make_history", folder / "state", cpus, mebibytes, *[0] * swept)
    return folder


def burn(ms=200):
    run(workload("chain"), ms)


def burnt(profile):
    return profile.count(lambda line: "inner" in line.frames)


def segments(daemon):
    return sorted((daemon.folder / "state").glob("*.data"))


def memory_mib(pid, field="RssAnon"):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"^{field}:\s+(\d+)", status, re.M)[1]) / 1024


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def table(daemon, command, *arguments, since="1h"):
    return json.loads(daemon.ctl(command, "--json", "--since", since, *arguments).stdout)


def tell(service, command):
    """Gives a command to tests/workloads/service.c, which answers with a line when it is done."""
    service.stdin.write(command + "\n")
    service.stdin.flush()
