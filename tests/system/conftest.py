import pathlib
import shutil
import tempfile

import pytest

pytest.register_assert_rewrite("profiling", "rubies")

from profiling import Daemon, Processes  # noqa: E402


class Daemons:
    """Starts daemons in short paths that any user can reach, and checks how they end."""

    def __init__(self):
        self.started = []

    def start(self, *options, folder=None, **settings):
        folder = folder or pathlib.Path(tempfile.mkdtemp(prefix="thprof-"))
        folder.chmod(0o777)
        self.started.append(Daemon(folder, *options, **settings))
        return self.started[-1]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for daemon in self.started:
            daemon.stop()
        for folder in {daemon.folder for daemon in self.started}:
            shutil.rmtree(folder)


@pytest.fixture(scope="session")
def daemon():
    """Shared by the tests that leave it as it was."""
    with Daemons() as daemons:
        yield daemons.start()


@pytest.fixture(scope="session")
def copying_daemon():
    with Daemons() as daemons:
        yield daemons.start("--unwind", "copy")


@pytest.fixture(params=["daemon", "copying_daemon"], ids=["kernel", "copy"])
def each_daemon(request):
    """Runs a test with each way of unwinding."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def start_daemon():
    """For a test that needs a daemon which has seen nothing yet, or that harms it."""
    with Daemons() as daemons:
        yield daemons.start


@pytest.fixture
def processes():
    started = Processes()
    yield started
    started.close()
