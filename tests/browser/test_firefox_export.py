"""export --firefox, as the Firefox Profiler's own command-line reader sees it."""

import json
import os
import subprocess
import tempfile

import pytest

from profiling import Daemon, wait_until, workload
from recordings import Frame, Recording, growing_server, kernel
from viewing import add_up, export, rows

READER = os.environ.get("FIREFOX_READER", "").split()
pytestmark = pytest.mark.skipif(
    not READER, reason="needs micromamba, for a newer Node.js; run it with make test-browser")


@pytest.fixture(name="load")
def fixture_load():
    """Exports a source, and returns a function that asks the reader about it."""
    with tempfile.TemporaryDirectory() as folder:
        def call(*words):
            return subprocess.run([*READER, *words], capture_output=True, text=True, timeout=120,
                                  env={**os.environ, "PROFILER_CLI_SESSION_DIR": folder})

        def ask(*words):
            result = call(*words, "--session", "test", "--json")
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)

        def load(source, *arguments):
            result = call("load", export("firefox", source, *arguments), "--session", "test")
            # It waits half a second for its server, which on a busy machine starts all the same.
            if result.returncode:
                assert "did not become ready" in result.stderr
                wait_until(lambda: call("status", "--session", "test").returncode == 0,
                           "the reader's server")
            return ask

        yield load
        call("stop", "--all")


def tracks(ask):
    return {track["tid"]: {**track, "pid": process["pid"]}
            for process in ask("profile", "info", "--all")["processes"]
            for track in process["threads"]}


def totals(ask, track):
    answer = ask("thread", "functions", "--thread", track["threadHandle"])
    return answer["weightType"], add_up((row["name"], row["totalSamples"])
                                        for row in answer["functions"])


def test_a_cpu_profile_lies_on_its_time_axis(load, tmp_path):
    recording = Recording(period_ns=10**7)
    main, again = recording.thread(100, "app"), recording.thread(101, '<b>"\u2028', start=2)
    recording.add(recording.thread(101, "first"), [], time_us=500_000)
    for step in range(50):
        recording.add(main, ["main", Frame("run", "python", file="/srv/a.py", line=3)],
                      time_us=1_000_000 + step * 10_000)
        recording.add(main, ["main", "write", kernel("ksys_write")], 2, 8_000_000 + step * 20_000)
        recording.add(again, ["work"], time_us=4_000_000 + step * 100_000)
    ask = load(recording.save(tmp_path / "cpu.data"))
    found = tracks(ask)
    assert {tid: (track["pid"], track["name"], round(track["cpuMs"]))
            for tid, track in found.items()} == {
        100: ("100", "app", 1500), 101: ("100", "first", 10), "101#2": ("100", '<b>"\u2028', 500)}
    categories = ask("thread", "samples", "--thread", found[100]["threadHandle"])
    assert {row["name"]: row["samples"] for row in categories["categoryBreakdown"]["categories"]
            } == {"Kernel": 100, "Python": 50}
    ask("zoom", "push", "1.195,8.09")
    assert totals(ask, found[100]) == (
        "samples", {"main": 40, "run": 30, "write": 10, "ksys_write": 10})


def test_a_real_convoy_has_its_waits(load, tmp_path):
    daemon = Daemon(tmp_path)
    try:
        source = daemon.record(workload("handoffs"), "convoy", flags=["--wall"]).path
    finally:
        daemon.stop()
    ask = load(source)
    found, threads = tracks(ask), rows("threads", "-i", source)
    assert {tid: track["cpuMs"] for tid, track in found.items()} == pytest.approx(
        {row["tid"]: row["running_ns"] / 1e6 for row in threads})

    locker = next(row for row in threads if row["name"] == "locker-1")
    track, only = found[locker["tid"]], ("-i", source, "--tid", locker["tid"])
    unit, times = totals(ask, track)
    assert unit == "tracing-ms"
    assert times["[blocked]"] == pytest.approx(locker["blocked_ns"] / 1e6)
    assert times["contend"] == pytest.approx(sum(
        row["total_ns"] for row in rows("report", *only) if row["function"] == "contend") / 1e6)

    markers = ask("thread", "markers", "--thread", track["threadHandle"], "--search", "ledger",
                  "--list")["flatMarkers"]
    assert {marker["name"] for marker in markers} == {"Blocked: lock"}
    fields = {field["key"]: field["value"]
              for field in ask("marker", "info", markers[-1]["handle"])["fields"]}
    assert (fields["reason"], fields["lock"]) == ("lock", "ledger")
    assert fields["waker"] in {f"{row['name']} ({row['tid']})" for row in threads}


def test_a_selected_range_has_its_part_of_a_long_wait(load, tmp_path):
    recording = Recording(period_ns=10**7)
    recording.add(recording.thread(100, "app"), ["nap"], 800, 9_000_000, "blocked", "sleep")
    ask = load(recording.save(tmp_path / "wall.data"))
    ask("zoom", "push", "0.5,3.005")
    assert totals(ask, {"threadHandle": "t-0"})[1]["nap"] == pytest.approx(2000)


def test_memory_is_in_bytes(load, tmp_path):
    ask = load(growing_server(tmp_path), "--tid", 101)
    assert totals(ask, {"threadHandle": "t-0"}) == ("bytes", {
        "start_thread": 32 << 20, "serve": 32 << 20, "parse": 24 << 20, "read": 8 << 20,
        "ksys_read": 8 << 20})
