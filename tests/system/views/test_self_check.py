"""What the views say of a recording whose samples do not match the kernel's CPU time."""

import pytest

from recordings import PERIOD_NS, Recording
from viewing import export, rows, run, text


def recording_of(*samples):
    recording = Recording()
    for tid, count in enumerate(samples, 101):
        thread = recording.thread(tid, f"job-{tid}\033[2J", usage=(200 * PERIOD_NS, 0, 500, 0))
        recording.add(thread, ["main", "work"], count)
    return recording


def test_a_wrong_total_is_told_with_its_size_and_cause(tmp_path):
    recording = recording_of(20, 20)
    recording.count("throttled", 37)
    path = recording.save(tmp_path / "a.data")
    told = ("the sampled time of 201 ms differs from the kernel's CPU time of 2.01 s (-90%); "
            "the kernel throttled the sampling 37 times")

    assert f"Warning: {told}" in text("report", "-i", path)
    for source in (path, export("json", path)):
        assert rows("report", "--summary", "-i", source)["mismatch"].startswith(told)
    for view in (["threads"], ["export", "--folded"], ["report", "--json"]):
        assert told in run(*view, "-i", path).stderr


def test_a_wrong_thread_is_named(tmp_path):
    page = text("report", "-i", recording_of(0, 210, 390, 200).save(tmp_path / "a.data"))

    assert "Warning: for thread 101, job-101" in page and "(-100%), as for 1 more" in page
    assert "\033" not in page


@pytest.mark.parametrize("view", [
    [], ["--focus", "none"], ["--normalize", 7], ["--tid", 101], ["--user-only"]])
def test_no_filter_makes_a_right_recording_look_wrong(tmp_path, view):
    path = recording_of(190, 215).save(tmp_path / "a.data")

    assert rows("report", "--summary", "-i", path, *view)["mismatch"] is None
    assert rows("report", "--summary", "-i", export("json", path, *view))["mismatch"] is None


def test_a_recording_that_stops_early_is_not_checked(tmp_path):
    path = tmp_path / "a.data"
    path.write_bytes(recording_of(400).encode(complete=False))
    summary = rows("report", "--summary", "-i", path)

    assert summary["mismatch"] is None and summary["checked_cpu_ns"] is None


def test_the_cpu_time_of_one_of_a_threads_names_goes_by_its_samples(tmp_path):
    recording = Recording()
    recording.add(recording.thread(101, "busy", usage=None), ["main", "work"], 150)
    recording.add(recording.thread(101, "idle", usage=(200 * PERIOD_NS, 0, 40, 0)), ["main"], 50)
    path = recording.save(tmp_path / "a.data")

    for name, samples in (("busy", 150), ("idle", 50)):
        [row] = rows("threads", "-i", path, "--thread", name)
        assert (row["cpu_ns"], row["voluntary_switches"]) == (samples * PERIOD_NS, samples // 5)
        exported = export("json", path, "--thread", name)
        assert rows("report", "--summary", "-i", exported)["mismatch"] is None
