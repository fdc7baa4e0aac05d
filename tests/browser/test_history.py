"""The time of day, dates and incidents, against Python's clock and "incidents --json"."""

import datetime
import json
import pathlib
import shutil
import tempfile
import zoneinfo

import pytest

from checks import html, span
from profiling import ROOT, Daemon
from recordings import START_NS, Recording
from stored import generate_store

ZONE = "Europe/Berlin"
DAY = 86400


@pytest.fixture
def page(page):
    page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ZONE})
    yield page
    page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})


def local(seconds):
    return datetime.datetime.fromtimestamp(seconds, zoneinfo.ZoneInfo(ZONE))


def test_days_have_dates(page, tmp_path):
    recording = Recording(80 * DAY)
    recording.add(recording.thread(100, "app"), ["run"], 2_000_000, time_us=DAY * 10**6)
    source = html(recording.save(tmp_path / "long.data"))
    assert str(local(START_NS / 1e9)) == "2027-01-15 09:00:00+01:00"

    page.open(source, f"axis=0,{7 * DAY}&range={DAY / 2},{1.5 * DAY}")
    assert page.texts(".tick")[:2] == ["Sat 16 Jan", "Sun 17 Jan"]
    assert page.texts(".chip") == ["Fri 15 Jan 21:00 – Sat 16 Jan 21:00"]
    assert page.text("#range-mark") == "24.0 h" and "80.0 days" in page.text("#facts")
    assert page.text("#amount").startswith("2.79 h")
    assert page.hover(page.on_lane("app", 0.5))[0].startswith("app (100) at Mon 18 Jan 2")

    # In this night the clocks go forward.
    page.open(source, f"axis={71.25 * DAY},{72.25 * DAY}")
    assert page.texts(".tick")[:5] == [
        "Sat 27 Mar 15:00", "18:00", "21:00", "Sun 28 Mar 00:00", "03:00"]
    assert page.texts(".tick")[5] == "06:00"


def test_an_incident_is_a_click_away(page, tmp_path):
    folder = generate_store(1, 1, swept=True)
    daemon = Daemon(folder)
    try:
        held = daemon.status()["history"]["from_ns"] / 1e9
        part = ["--since", f"@{held:.3f}", "--until", f"@{held + 100:.3f}", "--name", "service[01]"]
        incident, = json.loads(daemon.ctl("incidents", "--json", *part).stdout)
        daemon.ctl("export", "--html", *part, "-o", tmp_path / "history.html")
    finally:
        daemon.stop()
        shutil.rmtree(folder)

    page.open(tmp_path / "history.html")
    assert all(tick.count(":") == 2 for tick in page.texts(".tick"))
    heading, sentence = page.hover(page.at(".incident"))
    assert f"{local(incident['from_ns'] / 1e9 + 1e-6):%T}" in heading
    assert sentence == f"stall – service0: {incident['summary']}"
    page.click(".incident")
    assert span(page) == pytest.approx(
        (incident["from_ns"] / 1e9 - held, incident["until_ns"] / 1e9 - held), abs=0.01)
    assert span(page, "axis")[1] < 20 and page.texts(".chip")[0] == "all 40 of service*"
    assert page.text("#lane-notice") == f"{sentence}. Export with --wall to see the waits."


def test_a_gap_does_not_pass_for_a_quiet_time(page, tmp_path):
    """The daemon that wrote this history was stopped within its last segment."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="thprof-"))
    shutil.copytree(ROOT / "tests/fixtures/history-waits", folder / "state")
    daemon = Daemon(folder, "--history-age", "36500d")
    try:
        said = daemon.ctl("export", "--html", "--wall", "--since", "2000-01-01", "--name",
                          "service", "-o", tmp_path / "history.html").stderr
    finally:
        daemon.stop()
        shutil.rmtree(folder)

    assert "of this range was not recorded" in said
    page.open(tmp_path / "history.html")
    assert page.text(".gap").startswith("not recorded for ") and page.text(".unrecorded")
    gap = page.box(".gap")
    start, end = ((round(gap["x"] + across * gap["width"]), round(gap["y"]) + 10)
                  for across in (0.3, 0.7))
    assert page.hover(start)[1].startswith("not recorded")
    page.drag(start, end)
    assert page.text("#lost-time") == "not known"
    assert page.figures(".remark") == [pytest.approx((span(page)[1] - span(page)[0]) * 1e9)]
