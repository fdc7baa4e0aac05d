"""The history: what is in it, how it is asked for, and what it survives."""

import datetime
import json
import os
import pathlib
import re
import shutil
import time

import pytest

import wire
from conftest import Daemons
from profiling import ROOT, THPROFD, Profile, ctl, run, wait_until, workload
from stored import KEEPING, RATE, burn, burnt, generate_store, history, segments

HELD = r"the history holds \d{4}-\d\d-\d\d \d\d:\d\d:\d\d [-+]\d{4} to \d{4}-"


@pytest.fixture(scope="module")
def past():
    """A daemon that saw "early" run, and after the time `between`, "late"."""
    with Daemons() as daemons:
        daemon = daemons.start(*KEEPING)
        run(shutil.copy(workload("chain"), daemon.folder / "early"), 400)
        daemon.between = datetime.datetime.now(datetime.timezone.utc)
        run(shutil.copy(workload("chain"), daemon.folder / "late"), 200)
        with wire.connect(daemon.socket) as daemon.stalled:
            daemon.stalled.sendall(wire.header()[:3])
            yield daemon


@pytest.fixture(scope="module")
def generated():
    """A daemon that holds some segments of one busy CPU at 19 Hz."""
    with Daemons() as daemons:
        yield daemons.start(folder=generate_store(cpus=1, mebibytes=1))


def burners(profile):
    return {line.process for line in profile.lines if "inner" in line.frames}


def test_a_process_that_is_gone_has_whole_stacks_and_its_cpu_time(past):
    profile = history(past, "--name", "ear*")

    assert {line.process for line in profile.lines} == {"early"}
    assert profile.callers_of("inner") == {
        "main;outer;middle;inner", "in_thread;outer;middle;inner"}
    assert burnt(profile) == pytest.approx(0.4 * RATE, rel=0.3)
    assert sum(row["cpu_ns"] for row in profile.table("threads")) == pytest.approx(4e8, rel=0.3)


def test_a_range_is_cut_at_the_sample(past):
    moment = past.between.astimezone(datetime.timezone(datetime.timedelta(hours=-3.5))).isoformat()

    assert burners(history(past, "--until", moment)) == {"early"}
    assert burners(history(past, since=moment)) == {"late"}


def test_the_latest_second_is_included(past):
    start = time.time()
    burn(100)

    assert burnt(history(past, since=f"@{start}")) == pytest.approx(0.1 * RATE, rel=0.5)


@pytest.mark.parametrize("command", [
    ["export", "--folded"], ["threads", "--json"], ["report", "--json"], ["outliers", "--json"]])
def test_each_view_shows_what_a_saved_slice_does(past, command):
    saved = history(past, "--name", "early")

    assert past.ctl(*command, "--since", "1h ago", "--name", "early").stdout == ctl(
        *command, "-i", saved.path).stdout


def test_a_range_across_segments_is_the_same_with_a_filter_that_all_pass(generated):
    start = generated.status()["history"]["from_ns"] // 10**9 + 30
    span = ["--since", f"@{start}", "--until", f"@{start + 300}"]
    plain, filtered = (generated.ctl("export", "--folded", "--per-thread", *span, *more).stdout
                       for more in ([], ["--name", "*"]))

    assert plain == filtered
    assert sum(int(line.split()[-1]) for line in plain.splitlines()) == pytest.approx(
        300 * 19, abs=1)


def changes(daemon, *arguments):
    """Whether the burning processes have samples before, and after."""
    rows = json.loads(daemon.ctl("diff", "--json", "--scale", "none", *arguments).stdout)
    return {row["process"]: (row["before_samples"] > 0, row["after_samples"] > 0) for row in rows
            if row["function"] == "inner" and row["process"] in ("early", "late")}


def test_diff_compares_ranges_and_files(past):
    moment = past.between.isoformat()
    early, late = history(past, "--until", moment).path, history(past, since=moment).path

    for arguments in (["--before-since", "1h", "--since", moment],
                      ["--before-since", "1h", "--since", moment, "--per-thread"],
                      ["--before-since", "1h", "--before-until", moment, late],
                      ["--since", moment, early]):
        assert changes(past, *arguments) == {"early": (True, False), "late": (False, True)}
    assert changes(past, "--before-since", moment, "--name", "late", late) == {"late": (True, True)}


def test_diff_of_one_range_takes_as_long_a_one_before_it(generated):
    start = generated.status()["history"]["from_ns"] // 10**9 + 100
    lines = generated.ctl("diff", "--folded", "--scale", "none", "--since", f"@{start}",
                          "--until", f"@{start + 60}").stdout.splitlines()

    assert [sum(int(line.split()[side]) for line in lines) for side in (-2, -1)] == pytest.approx(
        [60 * 19] * 2, abs=1)


def test_diff_from_a_time_in_a_range_takes_what_precedes_it_as_in_a_file(generated):
    start = generated.status()["history"]["from_ns"] // 10**9 + 100
    diff = ["diff", "--scale", "none", "--since", f"@{start}", "--until", f"@{start + 60}"]

    for edge in "20s", f"@{start + 20}":
        result = generated.ctl(*diff, "--folded", "--from", edge)
        assert [sum(int(line.split()[side]) for line in result.stdout.splitlines())
                for side in (-2, -1)] == pytest.approx([20 * 19, 40 * 19], abs=1)
        assert re.search("BEFORE is 20.0 s from .*, AFTER is 40.0 s from", result.stderr)


@pytest.mark.parametrize("arguments, status, message", [
    (["--since", "1m", "a", "b"], 2, "name two profiles"),
    (["--before-since", "1m"], 2, "name two profiles"),
    (["--before-until", "1m", "a"], 2, "--before-until needs --before-since"),
    (["--before-since", "10", "a"], 2, f"for BEFORE, --since .* is ambiguous.*{HELD}"),
    (["--before-since", "3d", "--before-until", "2d", "--since", "1m"], 1, f"is not held; {HELD}"),
    (["--name", "early", "a", "b"], 2, "need --since"),
])
def test_a_bad_range_for_diff_is_explained(past, arguments, status, message):
    assert re.search(message, past.ctl("diff", *arguments, status=status).stderr)


@pytest.mark.parametrize("arguments, status, message", [
    (["--since", "3d", "--until", "2d"], 1, f"is not held; {HELD}"),
    (["--since", "1s", "--until", "2s"], 1, f"is empty; {HELD}"),
    (["--since", "01/02/2026"], 2, f"is ambiguous.*{HELD}"),
    (["--since", "10"], 2, f"is ambiguous.*{HELD}"),
    (["--since", "1h", "--name", "nothing"], 0, f"no samples match .*{HELD}"),
    (["--since", "teatime"], 2, "--since takes a time such as"),
    (["--until", "1m"], 2, "--until needs --since"),
    (["--since", "1m", "-i", "file"], 2, "either -i or --since"),
    (["--name", "redis"], 2, "need --since"),
])
def test_a_bad_range_is_explained(past, arguments, status, message):
    assert re.search(message, past.ctl("threads", *arguments, status=status).stderr)


def test_saving_an_empty_slice_does_not_blame_the_target(past, tmp_path):
    result = past.ctl("record", "--since", "1h", "--name", "nothing", "-o", tmp_path / "a")

    assert "no samples match" in result.stderr and "--wall" not in result.stderr


def test_a_second_daemon_on_a_live_state_directory(past, tmp_path):
    result = run(THPROFD, "--socket", tmp_path / "s", "--state-dir", past.folder / "state",
                 status=1)

    assert "state: another daemon is running there" in result.stderr
    assert not (tmp_path / "s").exists() and burnt(history(past))


def test_a_clean_stop_flushes_and_a_kill_keeps_what_was_written(start_daemon):
    first = start_daemon(*KEEPING)
    burn()
    first.stop()
    second = start_daemon(*KEEPING, folder=first.folder)
    wait_until(lambda: len(segments(second)) == 2, "it has a segment")
    burn()
    done_ns = time.time_ns()

    def is_written():
        burn(20)
        time.sleep(0.2)
        stored = json.loads(Profile(segments(second)[1]).export("--json"))
        return stored["start_ns"] + stored["duration_ns"] > done_ns

    wait_until(is_written, "it writes without being asked")
    second.process.kill()
    second.process.wait()
    profile = history(start_daemon(folder=first.folder))
    counts = [profile.count(lambda line: line.pid == pid and "inner" in line.frames)
              for pid in {line.pid for line in profile.lines}]

    assert sorted(counts)[-2:] == pytest.approx([0.2 * RATE] * 2, rel=0.3)
    assert "damaged" not in profile.result.stderr


def test_the_oldest_goes_first_when_the_store_is_full(start_daemon):
    daemon = start_daemon(*KEEPING, "--history-size", "16K")
    (daemon.folder / "state" / "notes.txt").write_text("not the daemon's")

    def is_turned_over():
        burn(30)
        history(daemon)
        return daemon.status()["history"]["evicted_segments"] >= 3

    wait_until(is_turned_over, "segments are evicted")
    daemon.stop()
    numbers = [int(path.name.split("-")[0]) for path in segments(daemon)]

    assert numbers == list(range(numbers[0], numbers[-1] + 1)) and numbers[0] > 3
    assert len(numbers) == 1 or sum(path.stat().st_size for path in segments(daemon)) <= 16 << 10
    assert (daemon.folder / "state" / "notes.txt").exists()


@pytest.fixture
def stored_folder(start_daemon):
    """A folder whose state has three segments of version 1, each with one run of chain."""
    folder = pathlib.Path(run("mktemp", "-d").stdout.strip())
    shutil.copytree(ROOT / "tests/fixtures/history-v1", folder / "state")
    return folder


def runs(profile):
    return sorted({line.process for line in profile.lines if "inner" in line.frames})


def test_a_history_of_version_1_opens(start_daemon, stored_folder):
    daemon = start_daemon("--history-age", "36500d", folder=stored_folder)
    profile = history(daemon, since="2000-01-01")

    assert runs(profile) == ["first", "second", "third"]
    assert "main;outer;middle;inner" in profile.callers_of("inner")


def test_what_is_too_old_goes(start_daemon, stored_folder):
    recent = sorted((stored_folder / "state").iterdir())[-1]
    recent = recent.rename(recent.with_name(f"0000000009-{time.time_ns()}-{1:016x}-1.data"))
    for number, path in enumerate(sorted((stored_folder / "state").iterdir())[:-1], 1):
        start_ns = time.time_ns() - 3 * 3600 * 10**9
        path.rename(path.with_name(f"{number:010}-{start_ns}-{2:016x}-1.data"))
    daemon = start_daemon("--history-age", "2h", folder=stored_folder)

    wait_until(lambda: segments(daemon) == [recent], "only the recent segment is left")


@pytest.mark.parametrize("harm", [
    lambda data: data[:40], lambda data: data[:40] + b"flip" + data[44:], lambda data: b""],
    ids=["torn", "corrupt", "empty"])
def test_a_damaged_segment_costs_only_itself(start_daemon, stored_folder, harm):
    victim = sorted((stored_folder / "state").iterdir())[1]
    victim.write_bytes(harm(victim.read_bytes()))
    profile = history(start_daemon("--history-age", "36500d", folder=stored_folder),
                      since="2000-01-01")

    assert runs(profile) == ["first", "third"]
    assert f"{victim.name} is damaged" in profile.result.stderr


def test_a_full_disk_pauses_the_history_until_there_is_room(start_daemon, stored_folder):
    state = stored_folder / "state"
    daemon = start_daemon(*KEEPING, folder=stored_folder, prefix=[
        "unshare", "-m", "sh", "-ec",
        f'mount -t tmpfs -o size=256k none {state}; head -c 256k /dev/zero > {state}/filler;'
        'exec "$@"', "sh"])
    burn(50)
    refused = daemon.ctl("threads", "--since", "1h", status=1)

    assert "paused, and lacks the latest samples: No space left" in refused.stderr
    assert "paused: No space left" in daemon.ctl("status").stdout
    assert daemon.record(workload("chain"), 50).count()

    os.unlink(f"/proc/{daemon.process.pid}/root{state}/filler")
    wait_until(lambda: daemon.ctl("threads", "--since", "1h", status=None).returncode == 0,
               "it writes again")
    burn()
    profile, status = history(daemon), daemon.status()["history"]

    assert burnt(profile) and "warning" not in profile.result.stderr
    assert status["paused"] is None and status["unwritten_samples"] > 0
    assert re.findall(r"history (is paused|goes on)", daemon.log.read_text()) == [
        "is paused", "goes on"]


def test_the_example_settings_are_the_defaults(start_daemon, processes, tmp_path):
    def settings(name, file):
        processes.start(THPROFD, "--socket", tmp_path / name, "--state-dir", tmp_path / f"{name}.d",
                        "--config", file)
        status = json.loads(wait_until(
            lambda: ctl("status", "--json", "--socket", tmp_path / name, status=None).stdout,
            "it answers"))["history"]
        return status["rate"], status["max_bytes"], status["max_age_ns"]

    assert settings("a", "/dev/null") == settings("b", ROOT / "systemd/thprofd.conf.example") == (
        19, 512 << 20, 7 * 86400 * 10**9)


def test_the_command_line_overrides_the_file(start_daemon, tmp_path):
    file = tmp_path / "settings"
    file.write_bytes(b'\xef\xbb\xbfhistory-rate=7\r\n\r\n History_Size = "1.5 GiB" # more\r\n')
    status = start_daemon("--config", file).status()["history"]

    assert (status["rate"], status["max_bytes"]) == (0, 3 << 29)


@pytest.mark.parametrize("line, message", [
    ("history-age = 7", 'history-age takes a time with a unit, such as 12h or 7d, not "7"'),
    ("history-size = 1,5G", "history-size takes a size"),
    ("acess = group", 'there is no setting "acess"'),
    ("access group", '"access group" is not of the form'),
])
def test_a_bad_setting_stops_the_start(tmp_path, line, message):
    (tmp_path / "settings").write_text(f"# first\n{line}\n")
    result = run(THPROFD, "--socket", tmp_path / "s", "--state-dir", tmp_path / "state",
                 "--config", tmp_path / "settings", status=2)

    assert f"settings, line 2: {message}" in result.stderr


def test_a_request_that_never_ends_is_given_up(past):
    """It stands here, and last, so that the daemon's 10 s of patience pass during the others."""
    assert [reply["message"] for reply in wire.replies(past.stalled)] == [
        "thprofd gave up waiting for the request"]
