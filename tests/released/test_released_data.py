"""What the released programs have written opens whole, and is carried on."""

import json

import pytest

from builds import assert_same_figures, assert_same_wakers, released_client, released_daemon
from profiling import build_chain, ctl, run, workload
from pushing import connect_fixture  # noqa: F401
from stored import KEEPING, history, segments


@pytest.mark.parametrize("command, flags", [
    (["chain", 200], []),
    (["chain", 200], ["--count", "inner"]),
    (["handoffs", "convoy"], ["--wall"]),
], ids=["cpu", "count", "wall"])
def test_a_recording_and_its_json(start_daemon, tmp_path, command, flags):
    with released_daemon(), released_client():
        profile = start_daemon().record(workload(command[0]), *command[1:], flags=flags)
        profile.export("--json", "-o", tmp_path / "profile.json")

    for path in (profile.path, tmp_path / "profile.json"):
        assert_same_figures("-i", path)
        if "--wall" in flags:
            assert_same_wakers("-i", path)


def work(folder, name):
    run(build_chain(folder / name), 200)


def stacks(profile, process):
    return sorted(line for line in profile.lines if line.process == process)


def test_old_and_new_segments_are_one_history(start_daemon, tmp_path):
    with released_daemon(), released_client():
        daemon = start_daemon(*KEEPING)
        work(tmp_path, "before")
        before = stacks(history(daemon), "before")
        daemon.stop()
    old_segments = {path: path.read_bytes() for path in segments(daemon)}
    daemon = start_daemon(*KEEPING, folder=daemon.folder)
    work(tmp_path, "after")
    whole = history(daemon)

    assert before and stacks(whole, "before") == before
    assert any("inner" in line.frames for line in stacks(whole, "after"))
    assert "damaged" not in whole.result.stderr
    assert old_segments.items() < {path: path.read_bytes() for path in segments(daemon)}.items()
    with released_client():
        seen = history(daemon)
    assert_same_figures("-i", seen.path, "--thread", "before", "--thread", "after")
    assert all(row["cpu_ns"] == row["sampled_ns"] for row in whole.table("threads"))
    assert [stacks(seen, name) for name in ("before", "after")] == [before, stacks(whole, "after")]


@pytest.mark.parametrize("upgrades_client", [True, False], ids=["new push", "released push"])
def test_push_goes_on_from_the_released_cursor(start_daemon, connect, tmp_path, upgrades_client):
    def keep(folder, *names):
        """Leaves their samples on disk, and gives a daemon that serves them and adds nothing."""
        daemon = start_daemon(*KEEPING, folder=folder)
        for name in names:
            work(tmp_path, name)
        daemon.stop()
        return start_daemon(folder=daemon.folder)

    with released_daemon(), released_client():
        daemon = keep(None, "sent")
        pusher, server = connect(daemon)
        pusher.once()
        daemon.stop()
        sent, uploads = server.total(), len(server.uploads)
        keep(daemon.folder, "unsent").stop()
    daemon = keep(daemon.folder, "after")
    if upgrades_client:
        pusher.once()
    else:
        with released_client():
            pusher.once()
    threads = json.loads(daemon.ctl("threads", "--since", "1h", "--json").stdout)

    assert sent > 0 and not server.refusals and not server.copies
    assert server.total() == sum(row["samples"] for row in threads)
    later = {upload.service for upload in server.uploads[uploads:]}
    assert later & {"sent", "unsent", "after"} == {"unsent", "after"}


def test_the_release_does_not_take_bytes_for_time(daemon, tmp_path):
    profile = daemon.record(workload("growth"), "small_pages", 1, flags=["--memory"])
    profile.export("--json", "-o", tmp_path / "profile.json")

    with released_client():
        for path in (profile.path, tmp_path / "profile.json"):
            assert "upgrade thprof" in ctl("report", "-i", path, status=1).stderr
