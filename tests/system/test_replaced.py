"""The daemon's directory and socket are removed or replaced while it runs."""

import shutil

import pytest

from profiling import wait_until
from stored import KEEPING, burn, burnt, history, segments


def kept(daemon):
    burn(100)
    return burnt(history(daemon))


def remove_and_make(state):
    shutil.rmtree(state)
    state.mkdir()


def move_and_make(state):
    state.rename(state.with_name("old"))
    state.mkdir()


def empty(state):
    for path in state.iterdir():
        path.unlink()


@pytest.mark.parametrize("harm", [remove_and_make, move_and_make, empty, shutil.rmtree],
                         ids=lambda harm: harm.__name__)
def test_the_history_goes_on_in_a_new_directory(start_daemon, harm):
    daemon = start_daemon(*KEEPING)
    assert kept(daemon)
    before = set(segments(daemon))
    harm(daemon.folder / "state")
    status = daemon.status()["history"]

    assert status["removed_segments"] == len(before)
    assert status["segments"] <= len(segments(daemon))
    assert "something else has removed" in daemon.ctl("status").stdout
    wait_until(lambda: daemon.ctl("report", "--since", "1h", status=None).returncode == 0,
               "it goes on")
    assert kept(daemon) and not before & set(segments(daemon))
    assert daemon.status()["history"]["paused"] is None


def test_a_copy_of_the_directory_keeps_its_history(start_daemon):
    daemon = start_daemon(*KEEPING)
    state = daemon.folder / "state"
    before = kept(daemon)
    copy = shutil.copytree(state, daemon.folder / "copy")
    state.rename(daemon.folder / "old")
    copy.rename(state)
    wait_until(lambda: daemon.ctl("report", "--since", "1h", status=None).returncode == 0 and
               len(segments(daemon)) > 1, "it writes to the copy")

    assert kept(daemon) > before


def test_a_directory_that_cannot_be_made_again_pauses_the_history(start_daemon):
    daemon = start_daemon(*KEEPING)
    state = daemon.folder / "state"
    assert kept(daemon)
    state.rename(daemon.folder / "old")
    state.touch()

    assert daemon.status()["history"]["paused"]
    state.unlink()
    (daemon.folder / "old").rename(state)
    wait_until(lambda: daemon.ctl("report", "--since", "1h", status=None).returncode == 0 and
               not daemon.status()["history"]["paused"], "it goes on")
    assert burnt(history(daemon))


def test_a_stopping_daemon_leaves_its_successors_socket(start_daemon):
    old = start_daemon()
    old.socket.unlink()
    new = start_daemon("--state-dir", old.folder / "other", folder=old.folder)
    old.stop()

    assert new.status()["pid"] == new.process.pid
    new.stop()
    assert not new.socket.exists()
