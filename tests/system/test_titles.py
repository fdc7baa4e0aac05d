"""--titles and the setting history-titles, against what /proc/PID/cmdline says."""

import json
import pathlib
import shutil

import pytest

from conftest import Daemons
from profiling import Profile, ctl, wait_until, workload
from pushing import connect_fixture  # noqa: F401
from stored import KEEPING, history, table
from test_access import ALICE, BOB, User, as_user, with_programs

SECRET = "hunter2"
WITH_SECRET = (workload("chain"), f"30{SECRET}")
ENVIRONMENT = {"A": "a" * 600, "PASSWORD": SECRET}


def as_ps_shows(process):
    raw = pathlib.Path(f"/proc/{process.pid}/cmdline").read_bytes()
    return raw.replace(b"\0", b" ").rstrip(b" ").decode()


def titles_of(profile):
    return {row["title"] for row in json.loads(profile.export("--json"))["threads"]
            if "title" in row}


@pytest.fixture(scope="module")
def keeping():
    with Daemons() as daemons:
        daemon = with_programs(daemons.start(*KEEPING, "--history-titles", "on"))
        shutil.copy(workload("titles"), daemon.folder)
        yield daemon


@pytest.fixture(scope="module")
def alternating(daemon):
    recording = daemon.start_recording("--name", "titles", "--titles")
    process = daemon.processes.start_ready(workload("titles"), "alternate", "db: first;",
                                           env=ENVIRONMENT)
    second = as_ps_shows(process)
    profile = recording.stop()
    process.communicate("\n")
    profile.first, profile.second = "db: first;", second
    return profile


def test_a_sample_has_the_title_of_its_moment(alternating):
    for function in ("first", "second"):
        rows = alternating.table("threads", "--by", "process", "--focus", f"under_{function}")
        assert {row["process"] for row in rows if row["samples"]} == \
            {getattr(alternating, function)}


def test_a_title_runs_on_into_the_environment_and_no_further(alternating):
    assert len(alternating.second) > len(f"{workload('titles')} alternate db: first;")
    assert alternating.second in titles_of(alternating)
    assert not any(SECRET in title or "aaa" in title for title in titles_of(alternating))


def test_a_thread_is_one_row_under_its_main_title(alternating):
    row, = alternating.table("threads")
    assert (row["process"], row["title"]) == ("titles", alternating.second)
    assert alternating.second[:40] in ctl("threads", "-i", alternating.path).stdout
    assert alternating.second[:40] in ctl("top", "-i", alternating.path, "--span", 0).stdout


@pytest.mark.parametrize("option", ["--title", "--thread"])
def test_a_filter_selects_the_time_under_a_title(alternating, option):
    selected = Profile(alternating.path, view=[option, "db: first;"])
    assert selected.count(lambda line: "under_first" in line.frames) == \
        alternating.count(lambda line: "under_first" in line.frames) > 0
    assert not selected.count(lambda line: "under_second" in line.frames)


def test_exports_have_them_and_json_keeps_them(alternating, tmp_path):
    for flags in (["--folded"], ["--svg"], ["--speedscope"], ["--callgrind"], ["--firefox"]):
        assert alternating.second[-20:] in alternating.export(*flags), flags
    (tmp_path / "copy.json").write_text(alternating.export("--json"))
    assert Profile(tmp_path / "copy.json").export("--folded") == \
        alternating.export("--folded")


def test_a_process_that_never_runs_has_its_title(daemon, processes):
    long = processes.start_ready(workload("titles"), "idle", env=ENVIRONMENT)
    changed = processes.start_ready(workload("titles"), "idle", "a é\x1b[31m", "b" * 5000)
    target = ("--pid", f"{long.pid},{changed.pid}", "--titles")
    expected = {process.pid: as_ps_shows(process) for process in (long, changed)}
    rows = daemon.start_recording(*target).stop().table("threads")
    places = json.loads(daemon.ctl("stack", "--json", *target).stdout)

    assert {row["pid"]: row["title"] for row in rows} == expected
    assert {place["pid"]: place["title"] for place in places} == expected
    assert "\x1b" not in daemon.ctl("stack", *target).stdout


def test_stack_shows_processes_in_the_same_place_once(daemon, processes):
    pids = [processes.start_ready(workload("titles"), "idle", title).pid for title in "aab"]
    target = ("--pid", ",".join(map(str, pids)), "--user-only")
    wait_until(lambda: all("(sleeping)" in pathlib.Path(f"/proc/{pid}/status").read_text()
                           for pid in pids), "they sleep")
    lines = daemon.ctl("stack", *target, "--children", "--titles").stdout.splitlines()

    assert lines[0] == "3 processes named titles, threads: 3"
    assert lines[2].startswith("3 threads blocked")
    assert lines[3:5] == [f"  in processes {pids[0]}, {pids[1]}: a", f"  in process {pids[2]}: b"]
    assert daemon.ctl("stack", *target).stdout.count("1 thread blocked") == 3


def test_the_summary_has_the_main_title(daemon):
    """Perl also names the process by the first 15 bytes, which are the same."""
    script = ("$0 = 'the name stays so: main'; 1 while (times)[0] < 0.2;"
              "$0 = 'the name stays so: last'; 1 while (times)[0] < 0.23")
    said = daemon.ctl("record", "--titles", "-o", daemon.new_path(), "--",
                      "perl", "-e", script).stderr
    assert "(the name stays so: main)" in said


def test_a_long_command_line_is_cut_and_shown_by_its_ends(daemon):
    words = ["-c", "sleep 0.1; :", "-cp", "a.jar:" * 200, "com.acme.Main"]
    profile = daemon.record("/bin/sh", *words, flags=["--titles", "--wall"])
    assert " ".join(["/bin/sh", *words]) in titles_of(profile)
    assert " ... " in profile.export("--folded") and "com.acme.Main;" in profile.export("--folded")

    profile = daemon.record("sh", "-c", "sleep 0.1; :", "b" * 9000, flags=["--titles", "--wall"])
    assert max(map(len, titles_of(profile))) == 4000


def test_why_has_the_titles_during_the_wait(daemon):
    profile = daemon.record(workload("titles"), "block", flags=["--titles", "--wall"])
    cause, = [row for row in profile.table("why") if row["reason"] == "lock"
              and row["waits_for"] == "sleep"]
    assert (cause["waiter_title"], cause["title"]) == ("UPDATE waiting", "idle in transaction")
    assert "cause's title: idle in transaction" in ctl("why", "-i", profile.path).stdout


def test_the_number_of_titles_is_bounded(daemon):
    titles = titles_of(daemon.record(workload("titles"), "count", 250, rate=4999,
                                     flags=["--titles"]))
    assert len(titles) == 257 and {"worker *", "titles [other titles]"} <= titles


def test_they_are_kept_only_on_request(keeping, start_daemon):
    profile = keeping.record(*WITH_SECRET)
    assert SECRET not in profile.export("--json") and not titles_of(history(keeping))
    assert "record --titles" in ctl("threads", "-i", profile.path, "--title", "*", status=1).stderr
    assert any(SECRET in title for title in titles_of(history(keeping, "--titles")))
    for view in (["export", "--json"], ["export", "--folded"], ["threads"], ["top", "--span", 0]):
        for flags in [], ["--titles"]:
            shown = keeping.ctl(*view, "--since", "1h", *flags).stdout
            assert (SECRET in shown) == bool(flags), view

    plain = start_daemon(*KEEPING, "--history-waits", "off")
    plain.record(*WITH_SECRET, flags=["--titles"])
    assert SECRET not in plain.ctl("export", "--json", "--since", "1h").stdout
    assert "history-titles = on" in plain.ctl("threads", "--since", "1h", "--title", "*",
                                              status=1).stderr


def test_the_history_has_a_sleepers_title_and_push_sends_none(keeping, processes, connect):
    sleeper = processes.start_ready(workload("titles"), "alternate", SECRET)
    wait_until(lambda: as_ps_shows(sleeper) in [
        row["process"] for row in table(keeping, "threads", "--pid", sleeper.pid, "--by", "process",
                                        "--titles", "--state", "blocked")
        if row["blocked_ns"] > 10**9],
               "a sweep has found the wait")
    pusher, server = connect(keeping)
    said = pusher.once()

    assert "under_second" in repr(server.uploads), "the stand-in keeps the profiles' contents"
    assert SECRET not in repr(server.uploads) + said


def test_an_ordinary_user_sees_only_their_own(keeping, processes):
    alice = User(keeping, ALICE)
    program = keeping.folder / "titles"
    for uid, title in ((ALICE, "alice's"), (BOB, "bob's"), (0, "root's")):
        processes.start_ready(*as_user(uid), program, "alternate", title)
    live = alice.start_recording(processes, "--name", "titles", "--titles").stop()
    past = alice.ctl("export", "--json", "--wall", "--titles", "--since", "1h").stdout

    for seen in (live.export("--json"), past):
        assert "alice's" in seen and "bob's" not in seen and "root's" not in seen


def test_children_of_another_user_are_left_out(keeping, processes):
    """The parent starts one child as root, and another after it has become Alice."""
    script = '"$0" idle "root\'s" <&3 & exec "$@" sh -c \'"$0" idle "own" <&3 & wait\' "$0"'
    parent = processes.start_ready("sh", "-c", "exec 3<&0; " + script, keeping.folder / "titles",
                                   *as_user(ALICE))
    assert parent.stdout.readline() == "ready\n"
    alice = User(keeping, ALICE)
    target = ("--pid", parent.pid, "--children", "--titles")
    rows = alice.start_recording(processes, *target).stop().table("threads")
    said = alice.ctl("record", "--pid", parent.pid, "-d", "50ms", "-o", alice.new_path()).stderr

    assert [row["title"] for row in rows if row["pid"] != parent.pid] == ["own"]
    assert "has 1 child process;" in said
    assert "no thread that you may see" in alice.ctl("record", "--name", "thprofd", "-d", "50ms",
                                                     "-o", alice.new_path()).stderr
    assert len(keeping.start_recording(*target).stop().table("threads")) == 3
