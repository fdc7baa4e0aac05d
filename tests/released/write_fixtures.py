"""write_fixtures.py FOLDER: has the released programs write a small file of each format."""

import pathlib
import shutil
import socket
import sys
import tempfile

import profiling
from builds import RELEASED
from conftest import Daemons
from profiling import ctl, run, workload
from pyroscope import Pyroscope
from stored import KEEPING, history

FOLDED = ("--folded", "--by", "thread", "--unit", "ns")


def write_recordings(daemon, programs, folder):
    for name, command, flags in [("cpu", ["chain", 100], []),
                                 ("wall", ["handoffs", "convoy"], ["--wall"])]:
        profile = daemon.record(programs / command[0], *command[1:], flags=flags)
        shutil.copyfile(profile.path, folder / f"{name}.data")
        (folder / f"{name}.json").write_text(profile.export("--json"))
        (folder / f"{name}.folded").write_text(profile.export(*FOLDED))


def write_history(daemons, programs, folder):
    """Two runs of the daemon, and the cursor of a push between them."""
    home = None
    for name in ("sent", "unsent"):
        daemon = daemons.start(*KEEPING, folder=home)
        home = daemon.folder
        run(shutil.copy(programs / "chain", programs / name), 100)
        daemon.stop()
        daemon = daemons.start(folder=home)
        if name == "sent":
            server = Pyroscope()
            daemon.ctl("push", "--once", "--state-dir", home / "push", server.url)
            server.close()
        else:
            whole = history(daemon)
        daemon.stop()
    shutil.copytree(home / "state", folder / "history", ignore=shutil.ignore_patterns("*lock"))
    shutil.copyfile(home / "push/push-cursor.json", folder / "push-cursor.json")
    (folder / "history.folded").write_text(ctl("export", *FOLDED, "-i", whole.path).stdout)


def main(folder):
    assert socket.gethostname() == "fixture", 'use "make released-fixtures"'
    folder.mkdir()
    # The files name their programs' paths.
    programs = pathlib.Path(tempfile.gettempdir())
    for program in (workload("chain"), workload("handoffs"), *RELEASED.glob("thprof*")):
        shutil.copy(program, programs)
    profiling.THPROFCTL, profiling.THPROFD = programs / "thprofctl", programs / "thprofd"
    with Daemons() as daemons:
        write_history(daemons, programs, folder)
        write_recordings(daemons.start(), programs, folder)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
