"""thprofctl and thprofd, started without standard input, output or error."""

import os

import pytest

from profiling import THPROFCTL, Profile, run
from stored import KEEPING, burn, history

# Writes the standard descriptors that it has to the file $0, and then takes some CPU time.
LISTER = """open=; for fd in 0 1 2; do [ -L /proc/$$/fd/$fd ] && open=$open$fd; done
echo "$open" > "$0"; i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"""
NO_SERVICE = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs none /run; exec "$@"', "sh"]


def without(descriptors):
    return ["sh", "-c", f'exec "$@" {" ".join(f"{fd}>&-" for fd in descriptors)}', "sh"]


@pytest.mark.parametrize("closed", ["0", "2", "02", "1", "012"])
@pytest.mark.parametrize("source", ["served", "private"])
def test_a_recording_is_whole_and_its_command_inherits_the_gaps(daemon, tmp_path, closed, source):
    where = ["--socket", daemon.socket] if source == "served" else []
    run(*NO_SERVICE, *without(closed), THPROFCTL, "record", *where, "-F", 999,
        "-o", tmp_path / "a.data", "--", "sh", "-c", LISTER, tmp_path / "open",
        status=None if "1" in closed else 0)

    assert b"thprofctl:" not in (tmp_path / "a.data").read_bytes()
    assert Profile(tmp_path / "a.data").count() > 0
    assert set((tmp_path / "open").read_text().strip()) == set("012") - set(closed)


def test_a_closed_stream_is_an_error_for_what_needs_it(daemon, tmp_path):
    recording = daemon.record("sh", "-c", LISTER, tmp_path / "open").path
    for closed, arguments, message in [
        ("1", ["threads", "-i", recording], "standard output: Bad file descriptor"),
        ("1", ["status", "--socket", daemon.socket], "standard output: Bad file descriptor"),
        ("1", ["export", "--folded", "-i", recording, "-o", "/dev/stdout"], "/dev/stdout"),
        ("1", ["record", "--socket", daemon.socket, "-o", "-", "--all"], "Bad file descriptor"),
        ("0", ["threads", "-i", "-"], "standard input: Bad file descriptor"),
    ]:
        assert message in run(*without(closed), THPROFCTL, *arguments, status=1).stderr


def test_the_daemon_keeps_nothing_of_its_own_on_them(start_daemon):
    daemon = start_daemon(*KEEPING, prefix=without("012"))
    monitor = daemon.process.pid
    worker = open(f"/proc/{monitor}/task/{monitor}/children").read().split()[0]
    burn(200)

    assert history(daemon).count() > 0
    assert {os.readlink(f"/proc/{pid}/fd/{fd}") for pid in (monitor, worker)
            for fd in "012"} == {"/proc/self"}
