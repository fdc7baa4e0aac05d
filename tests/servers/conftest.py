"""Fixtures for real servers."""

import contextlib
import os
import pathlib
import signal
import tempfile

import pytest

from profiling import Processes


@pytest.fixture
def folder():
    """A server that runs as another user can enter it, and its path fits a socket's address."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as path:
        os.chmod(path, 0o777)
        yield pathlib.Path(path)


@pytest.fixture
def processes(folder):
    """The servers' children would outlive them, and be in the next test's recording."""
    started = GroupLeaders()
    yield started
    for process in started.started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    started.close()


class GroupLeaders(Processes):
    def start(self, *command, **options):
        return super().start(*command, start_new_session=True, **options)
