"""Threads, ranges and states chosen with the mouse, against "report --json"."""

import pytest
from selenium.webdriver import Keys

import profiles
import viewing
from checks import assert_table, fields, html, hue, report, span, summary
from profiling import Daemon, workload
from recordings import Recording


def test_it_opens_with_every_thread(page, service):
    page.open(html(service))
    assert page.lanes() == ["worker-*", *profiles.WORKERS, "flusher", "cron", "app"]
    assert_table(page, service)
    assert page.order()[0] == "parse"
    assert page.table()["reply"]["calls"] == 1234
    sampled = {row["name"]: row["samples"] * profiles.PERIOD_NS
               for row in viewing.rows("threads", "-i", service)}
    assert page.figures("#lanes")[1:] == [sampled[name] for name in page.lanes()[1:]]

    whole = summary(service)
    assert page.figures("#quality") == [
        whole["whole_samples"], whole["self_named_samples"], whole["lost_samples"]]
    assert "Quality: {}, {}, {}\n".format(*page.texts("#quality li")) in viewing.text(
        "report", "--summary", "-i", service)
    assert "no_table 7" in page.each("#whole", "e.title")[0]


def test_clicks_select_threads(page, service):
    page.open(html(service)).click_lane("worker-2")
    assert_table(page, service, "--tid", 102)
    assert page.table()["reply"]["calls"] == 34
    page.click_lane("flusher", Keys.CONTROL)
    assert_table(page, service, "--tid", "102,110")
    page.click(page.on_lane("worker-1", 0.5))
    page.click_lane("worker-3", Keys.SHIFT)
    assert_table(page, service, "--tid", "101,102,103")
    page.click_lane("worker-*")
    assert_table(page, service, "--thread", "worker-*")
    page.click_lane("worker-*", part=".fold")
    assert page.lanes() == ["worker-*", "flusher", "cron", "app"]
    page.click_lane("app")
    assert (page.table(), page.text("#side-a .notice")) == ({}, "No samples here.")
    page.click(".chip")
    assert_table(page, service)


def test_a_drag_selects_a_range(page, service, tmp_path):
    page.open(html(service))
    assert hue(page.color(page.on_lane("flusher", 0.7))) == "blue"
    assert hue(page.color(page.on_lane("flusher", 0.5))) == "none"
    page.drag(page.on_lane("worker-1", 0.7), page.on_lane("flusher", 0.25))
    assert span(page) == pytest.approx((2.5, 7), abs=0.03) and "threads" not in fields(page)
    part = profiles.service(tmp_path / "a.data", *span(page))
    assert_table(page, part)
    page.click_lane("flusher")
    assert_table(page, part, "--tid", 110)

    start = span(page)[0]
    page.drag(page.at("#ruler", across=0.7), page.at("#ruler", across=0.9))
    assert span(page) == (start, pytest.approx(9, abs=0.03))
    page.click("#zoom-time")
    assert hue(page.color(page.on_lane("flusher", 0.6))) == "blue"
    page.drag(page.on_lane("flusher", 0.6), page.on_lane("flusher", 0.8))
    assert span(page) == pytest.approx((6.4, 7.7), abs=0.05)
    assert_table(page, profiles.service(tmp_path / "b.data", *span(page)), "--tid", 110)
    page.click("#ruler")
    assert_table(page, service, "--tid", 110)


def test_a_wall_recording_has_states(page, convoy, tmp_path):
    page.open(html(convoy))
    assert_table(page, convoy, "--active")
    page.click(".offer")
    assert_table(page, convoy)
    assert [hue(page.color(page.on_lane("locker-2", across)))
            for across in (0.1, 0.25, 0.5, 0.75)] == ["grey", "green", "red", "orange"]
    assert hue(page.color(page.on_lane("holder", 0.1))) == "grey"
    assert page.hover(page.on_lane("locker-1", 0.5))[1:4] == [
        "blocked (lock) for 4.00 s, woken by holder (110)", "lock_wait", "lookup"]
    assert page.hover(page.on_lane("locker-*", 0.5))[1:] == ["lock: 2 of 2"]

    page.drag(page.on_lane("holder", 0.15), page.on_lane("holder", 0.76))
    part = profiles.convoy(tmp_path / "a.data", *span(page))
    assert_table(page, part)
    running, runnable, *blocked = page.figures("#legend")
    assert [running, runnable, sum(blocked)] == pytest.approx(
        [summary(part)[f"{state}_ns"] for state in ("running", "runnable", "blocked")])
    page.click("#band-running")
    page.click("#band-runnable", Keys.CONTROL)
    assert_table(page, part, "--state", "running,runnable")
    page.click("#band-lock")
    assert_table(page, part, "--focus", "lock_wait")


def test_a_real_convoy(page, tmp_path):
    daemon = Daemon(tmp_path)
    try:
        source = daemon.record(workload("handoffs"), "convoy", flags=["--wall"]).path
    finally:
        daemon.stop()
    page.open(html(source)).click_lane("locker-*")
    # By their ids: a lane also has what its thread did before it was named.
    tids = [f"--tid={row['tid']}" for row in viewing.rows("threads", "-i", source)
            if row["name"].startswith("locker-")]
    lockers = summary(source, *tids)
    assert sum(page.figures("#legend")) == lockers["total_ns"]
    blocked = ":is(#band-lock, #band-io, #band-other, #band-unjudged, #band-idle)"
    assert sum(page.figures(blocked)) == lockers["blocked_ns"] > 0
    page.press("/", "contend")
    assert page.table()["contend"] == report(source, "--active", *tids)["contend"]


def test_many_threads(page, tmp_path):
    recording = Recording()
    for number in range(1000):
        thread = recording.thread(1000 + number, f"{'ab'[number % 2]}-{number}")
        recording.add(thread, ["run", f"job{number % 400}"], 1 + number % 2, time_us=5000 * number)
    source = recording.save(tmp_path / "a.data")
    assert page.open(html(source)).lanes() == ["b-*", "a-*"]
    page.click_lane("a-*", part=".fold")
    page.press(Keys.END, Keys.ENTER)
    assert page.lanes()[-1] == "a-998"
    assert_table(page, source, "--tid", 1998)

    height = page.box("#timeline")["height"]
    x, y = page.at("#splitter")
    page.drag((x, y), (x, y + 100))
    assert page.box("#timeline")["height"] == pytest.approx(height + 100, abs=2)

    page.press("n", "B-99", Keys.ENTER)
    assert page.lanes() == ["b-*", "b-99", "b-991", "b-993", "b-995", "b-997", "b-999"]
    assert_table(page, source, "--thread", "b-99*")

    page.press(Keys.ESCAPE, "0")
    while len(page.order()) < 401:
        shown = len(page.order())
        page.scroll_to_end("#functions")
        page.wait_until(lambda: len(page.order()) > shown)
    assert_table(page, source)
