"""The page of "thprofctl diff --html"."""

import collections

import pytest
from selenium.webdriver import Keys

import viewing
from checks import hue, label
from recordings import Frame, Module, Recording, kernel

COLUMNS = {"self-a": "before_self", "self-b": "after_self", "total-a": "before_total",
           "total-b": "after_total"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The second is another build, recorded for longer and at another rate."""
    folder = tmp_path_factory.mktemp("diff")
    for name, recording, own, work in (
            ("old", Recording(7, period_ns=10**7), "cached", 70),
            ("new", Recording(10, period_ns=5 * 10**6), "uncached", 400)):
        build = Module(f"/opt/{name}/app")
        for tid in 101, 102:
            thread = recording.thread(tid + work, f"worker-{tid}")
            recording.add(thread, [Frame("serve", module=build), own], work)
            recording.add(thread, [Frame("serve", module=build), "reply", kernel("send")], 49)
        recording.add(recording.thread(110, f"{name}-cron"), ["serve", "tidy"], 7)
        recording.calls("reply", {thread: work})
        recording.save(folder / f"{name}.data")
    return folder / "old.data", folder / "new.data"


def open_diff(page, tmp_path, *arguments):
    viewing.run("diff", "--html", "-o", tmp_path / "diff.html", *arguments)
    return page.open(tmp_path / "diff.html")


def assert_rows(page, rows, unit="ns"):
    expected = collections.defaultdict(collections.Counter)
    for row in rows:
        expected[label(row)].update({
            column: row[f"{key}_{unit}".replace("total_samples", "samples")]
            for column, key in COLUMNS.items()})
    shown = page.table()
    assert expected and shown.keys() == expected.keys()
    for name, row in expected.items():
        for measure in "self", "total":
            row[f"{measure}-change"] = row[f"{measure}-b"] - row[f"{measure}-a"]
        assert shown[name] == pytest.approx(dict(row), abs=2 if unit == "ns" else 1e-6), name


@pytest.mark.parametrize("options", [
    (), ("--scale", "total", "--user-only"), ("--scale", "none", "--exclude", "tidy"),
    ("--normalize", "reply")], ids=["duration", "total", "none", "calls"])
def test_figures_are_those_of_the_table(page, tmp_path, runs, options):
    open_diff(page, tmp_path, *options, *runs)
    assert_rows(page, viewing.rows("diff", *options, *runs))
    header = viewing.text("diff", *options, *runs).partition("\n\n")[0]
    assert page.text("#scaling") == header.replace("\n", ". ")


def test_groups_and_what_is_gone(page, tmp_path, runs):
    open_diff(page, tmp_path, *runs)
    assert page.text("#title") == "old.data → new.data" and page.texts("#lanes, #compare") == []
    assert page.texts("#group-rows .name") == ["app / worker-*", "app / old-cron", "app / new-cron"]
    page.click("#group-rows tr")
    assert_rows(page, viewing.rows("diff", "--thread", "worker-*", *runs))
    assert page.order()[:2] == ["uncached", "cached"]
    for side, across, name, told, color in (("a", 0.3, "cached", "−2.00 s · gone", "blue"),
                                            ("b", 0.8, "uncached", "+4.00 s · new", "orange")):
        assert page.hover(page.on_graph(2, across, side))[:2] == [name, told]
        assert hue(page.color(page.on_graph(2, across, side))) == color
    assert page.hover(page.on_graph(0, 0.9)) == [], "both graphs have one scale"
    page.click(page.on_graph(1, 0.1), Keys.CONTROL)
    assert page.texts("#callees .name") == ["uncached", "cached", "reply"]


def test_folded_text_against_a_recording_or_nothing(page, tmp_path, runs):
    folded = tmp_path / "a.folded"
    folded.write_text("serve;cached 0.25\nserve;reply 30\n")
    for after in runs[1], Recording().save(tmp_path / "empty.data"):
        open_diff(page, tmp_path, "--scale", "total", folded, after)
        assert_rows(page, viewing.rows("diff", "--scale", "total", folded, after), "samples")
    assert page.text("#side-b .notice") == "No samples here."


def test_a_wait_is_the_own_time_of_the_function_that_waited(page, tmp_path, convoy, service):
    open_diff(page, tmp_path, service, convoy)
    assert_rows(page, viewing.rows("diff", service, convoy))
    assert page.table()["lock_wait"]["self-b"] == 8e9
