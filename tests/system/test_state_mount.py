"""A state directory that cannot be written, under mounts like those that systemd makes."""

import subprocess

import pytest

from profiling import PATIENCE, wait_until

MOUNTS = """
    cd "$1"; mkdir run state
    mount --bind . "$1"; cd "$1"
    for name in $2; do mount --bind $name $name; done
    mount -o remount,bind,ro "$1"
    export RUNTIME_DIRECTORY="$1/run" STATE_DIRECTORY="$1/state"
    for name in $3; do mount -o remount,bind,ro $name; done
    shift 3; exec "$@"
"""


def start_service(start_daemon, tmp_path, mounted, read_only=""):
    root = tmp_path / "root"
    root.mkdir()
    return start_daemon("--history-rate", 99, "--state-dir", root / "state", prefix=[
        "unshare", "--mount", "sh", "-ec", MOUNTS, "sh", root, mounted, read_only])


def test_a_directory_that_lost_its_mount_before_any_write_ends_the_service(start_daemon, tmp_path):
    daemon = start_service(start_daemon, tmp_path, "run")

    assert daemon.process.wait(PATIENCE) == 1
    assert "anew and restarts the service" in daemon.log.read_text()


@pytest.mark.parametrize("mounts", [("run state", "state"), ("", "")], ids=["mounted", "no mounts"])
def test_a_restart_that_would_change_nothing_is_not_made(start_daemon, tmp_path, mounts):
    daemon = start_service(start_daemon, tmp_path, *mounts)
    wait_until(lambda: "Read-only file system" in daemon.log.read_text(), "the history is paused")

    with pytest.raises(subprocess.TimeoutExpired):
        daemon.process.wait(5)  # the question comes up every 4 s
