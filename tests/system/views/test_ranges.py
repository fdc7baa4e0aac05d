"""--from and --to."""

import json

import pytest

from pages import ExportedPage
from recordings import START_NS, USAGE, Recording, record, varints
from viewing import FORMATS, export, folded, refusal, rows, run, text

USAGE_TIME = 14
MS = 10**6
# Every made-up recording starts at 08:00:00 UTC, which is ten seconds before this zone's midnight.
UTC, LATE = {"TZ": "UTC"}, {"TZ": "XXX-15:59:50"}


@pytest.fixture(name="phases")
def fixture_phases(tmp_path):
    """In 20 s, "shift" parses for 10.2 s and then renders. "early" works for 3 s and exits."""
    recording = Recording(seconds=20, period_ns=10 * MS, target="command app")
    shift, early, idle = (recording.thread(tid, name, seen=0) for tid, name in
                          [(101, "shift"), (102, "early"), (103, "idle")])
    burst = recording.thread(104, "burst", seen=0)
    for step in range(2000):
        time_us = step * 10_000 + 5000
        recording.add(shift, ["main", "parse" if step < 1020 else "render"], time_us=time_us)
        if step < 300:
            recording.add(early, ["main", "warm"], time_us=time_us)
        if 1000 <= step < 1020:
            recording.add(burst, ["main", "flush"], time_us=time_us)
    for scan in range(1, 41):
        now = START_NS + scan * 500 * MS
        usage = [(shift, now, 500 * MS, (5 if scan <= 20 else 50) * MS, 10, 20, 0)]
        usage += [(early, now, 500 * MS, 0, 1, 1, scan == 6)] * (scan <= 6)
        usage += [(burst, now, 200 * MS, 0, 900, 0, 0)] * (scan == 21)
        recording.records += [record(USAGE, varints(*row)) for row in usage]
        recording.records.append(record(USAGE_TIME, varints(now)))
    recording.calls("parse", {shift: 77})
    recording.count("truncated.too_deep", 5)
    assert idle
    return recording.save(tmp_path / "phases.data")


@pytest.fixture(name="waits")
def fixture_waits(tmp_path):
    """A lock is waited for from 1 s to 9 s. Its holder computes until 5 s, and then sleeps."""
    recording = Recording(period_ns=10 * MS)
    waiter, holder = recording.thread(101, "waiter"), recording.thread(102, "holder")
    recording.add(waiter, ["main", "prepare"], 100, 1_000_000)
    for step in range(1, 501):
        recording.add(holder, ["main", "compute"], 1, step * 10_000)
    recording.add(holder, ["main", "nap"], 400, 9_000_000, "blocked", "disk")
    recording.add(waiter, ["main", "enter"], 800, 9_000_000, "blocked", "lock", waker=holder)
    return recording.save(tmp_path / "waits.data")


def total(source, *arguments, **options):
    return rows("report", "--summary", "-i", source, *arguments, **options)["samples"]


def test_a_range_has_its_own_samples_duration_and_threads(phases):
    part = "--from", "10s", "--to", "12s"
    assert folded(phases, *part) == {"app;main;parse": 20, "app;main;render": 180,
                                     "app;main;flush": 20}
    result = run("report", "--summary", "--json", "-i", phases, *part)
    summary = json.loads(result.stdout)
    assert (summary["duration_ns"], summary["threads"]) == (2000 * MS, 3)
    assert summary["calls"] is summary["checked_cpu_ns"] is None
    assert summary["truncated_by_reason"] == {}
    assert "calls are counted only for a whole recording" in result.stderr
    assert sum(total(phases, *part) for part in [
        ("--to", "1.005"), ("--from", "1005ms", "--to", "7s"), ("--from", "7s", "--to", "1h")
    ]) == total(phases) == 2320
    assert rows("report", "--summary", "-i", phases, "--from", "0", "--to", "20s")["calls"] == 77
    assert "pass the filters" in run("threads", "-i", phases, "--tid", 102, "--from", "5s").stderr


def test_the_accounting_is_that_of_the_range_or_absent(phases):
    def accounts(*part):
        return {row["tid"]: (row["cpu_ns"], row["runqueue_ns"], row["voluntary_switches"])
                for row in rows("threads", "-i", phases, *part)}

    assert accounts("--from", "10.25s", "--to", "18s") == {
        101: (7750 * MS, 775 * MS, 155), 103: (0, 0, 0), 104: (0, 0, 0)}
    assert accounts("--from", "10.1s", "--to", "10.4s") == {
        101: (300 * MS, None, None), 103: (0, None, None), 104: (100 * MS, None, None)}
    saved = export("json", phases, "--from", "10.25s", "--to", "18s")
    assert rows("threads", "-i", saved) == rows("threads", "-i", phases, "--from", "10.25s",
                                                "--to", "18s")
    assert total(saved, "--from", "1s", "--to", "2s") == 100


@pytest.mark.parametrize("start, end, zone", [
    ("08:00:04", "8:00:12 am", UTC), ("23:59:54", "00:00:02", LATE), ("+4s", "08:00:12Z", LATE),
    ("2027-01-15T08:00:04Z", "@1800000012", LATE), (" 4 ", "0.2m", UTC)])
def test_a_time_of_day_is_on_the_recordings_day(phases, start, end, zone):
    assert total(phases, "--from", start, "--to", end, env=zone) == 820


def test_a_time_of_day_late_in_a_long_recording_of_memory(tmp_path):
    recording = Recording(seconds=20 * 3600)
    thread = recording.thread(100, "app")
    for hour in range(20):
        recording.grow(thread, ["main"], 4096 << hour, 1, time_us=hour * 3600 * 10**6 + 1)
    table = rows("report", "-i", recording.save(tmp_path / "day.data"), "--from", "01:30",
                 "--to", "02:30", env=UTC)
    assert [row["self_bytes"] for row in table] == [4096 << 18]


def test_waits_are_cut_as_on_the_page(waits):
    start, end = 505 * MS, 6543 * MS
    expected = {}
    for _, time_us, stack, ns in ExportedPage(export("html", waits)).samples:
        inside = min(time_us * 1000, end) - max(time_us * 1000 - ns, start)
        name = ";".join(("app", *stack))
        expected[name] = expected.get(name, 0) + max(inside, 0)
    part = "--from", "505ms", "--to", "6.543s"
    assert folded(waits, "--unit", "ns", *part) == expected
    assert sum(sample[3] for sample in ExportedPage(export("html", waits, *part)).samples) == sum(
        expected.values())
    assert sum(folded(waits, *part).values()) == round(2 * (end - start) / (10 * MS))
    woken, = rows("wakers", "-i", waits, "--tid", 101, *part)
    assert (woken["waker_tid"], woken["blocked_ns"]) == (102, 5543 * MS)


def test_a_wait_is_followed_by_the_whole_recording(waits):
    def causes(*part):
        return {cause["stack"][-1]: cause["ns"] / MS
                for cause in rows("why", "-i", waits, "--tid", 101, *part)}

    assert causes("--from", "2s", "--to", "3s") == {"compute": 1000}
    assert causes("--from", "4.5s", "--to", "7s") == pytest.approx({"compute": 500, "nap": 2000},
                                                                   abs=1)
    part = "--tid", 101, "--from", "6s", "--to", "7s"
    assert folded(waits, "--active", *part) == {"app;main;enter;[blocked]": 100}
    (stack, count), = folded(waits, "--follow-waits", *part).items()
    assert ";nap;" in stack and count == 100


def test_every_view_takes_a_range(phases):
    for name in FORMATS:
        assert export(name, phases, "--from", "11s").stat().st_size
    assert rows("outliers", "-i", phases, "--from", "11s") == []
    replay = text("top", "-i", phases, "--span", "0", "--from", "11s")
    assert "render" in replay and "parse" not in replay and "early" not in replay


def test_diff_compares_two_ranges_of_one_file(phases):
    def change(*arguments):
        return text("diff", "--folded", "--tid", 101, "--by", "process", *arguments).splitlines()

    assert change("--before-to", "2s", "--from", "16s", phases) == [
        "app;main;parse 400 0", "app;main;render 0 400"]
    assert change("--from", "10.2s", phases) == change("--before-to", "10.2s", phases) == [
        "app;main;parse 980 0", "app;main;render 0 980"]
    assert change("--from", "16s", phases, phases) == ["app;main;render 400 400"]
    assert f"BEFORE is {phases.name} to 5s, AFTER is {phases.name} from 5s" in text(
        "diff", "--from", "5s", phases)
    assert "standard input" in refusal("diff", "--from", "1s", "-", status=2)


@pytest.mark.parametrize("part, status, words", [
    (("--from", "5s", "--to", "2s"), 1, "is reversed"),
    (("--from", "08:00:09", "--to", "08:00:03"), 1, "is reversed"),
    (("--from", "5s", "--to", "5000ms"), 1, "is empty"),
    (("--from", "20s"), 1, "has ended; the input lasts 20.0 s, from 2027-01-15 08:00:00"),
    (("--to", "07:00"), 1, "has not begun"),
    (("--to", "-5s"), 2, "after the input's start"),
    (("--from", "1s", "--normalize", "parse"), 1, "only for a whole recording")])
def test_a_range_that_cannot_be_is_refused(phases, part, status, words):
    assert words in refusal("report", "-i", phases, *part, status=status, env=UTC)


def test_input_without_times_is_refused():
    assert "when each sample was taken" in refusal("report", "-i", "-", "--to", "1s",
                                                   input=b"main;work 1\n")
