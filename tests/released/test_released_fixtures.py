"""The files that each release has written open with the figures that it gave for them."""

import shutil

import pytest

from profiling import ROOT, ctl
from pushing import connect_fixture  # noqa: F401
from stored import history
from write_fixtures import FOLDED


@pytest.fixture(params=sorted(ROOT.glob("tests/fixtures/release-*")), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def serving(release, start_daemon, tmp_path):
    shutil.copytree(release / "history", tmp_path / "d/state")
    return start_daemon("--history-age", "36500d", folder=tmp_path / "d")


def assert_folds_to(path, folded):
    result = ctl("export", *FOLDED, "-i", path)
    assert sorted(result.stdout.splitlines()) == sorted(folded.read_text().splitlines()) != []
    assert "damaged" not in result.stderr and "malformed" not in result.stderr


@pytest.mark.parametrize("name", ["cpu.data", "cpu.json", "wall.data", "wall.json"])
def test_a_profile(release, name):
    assert_folds_to(release / name, (release / name).with_suffix(".folded"))


def test_the_history(release, serving):
    assert_folds_to(history(serving, since="2000-01-01").path, release / "history.folded")


def test_the_cursor(release, serving, connect):
    pusher, server = connect(serving)
    pusher.cursor.parent.mkdir()
    shutil.copy(release / "push-cursor.json", pusher.cursor)
    server.oldest = server.newest = 10**10
    pusher.once()
    held = history(serving, since="2000-01-01")

    assert held.count(lambda line: line.process == "sent") > 0 == server.total("sent")
    assert held.count(lambda line: line.process == "unsent") == server.total("unsent") > 0
