"""The flame graph, the search, comparing, and the outliers."""

import pytest
from selenium.webdriver import Keys

import viewing
from checks import fields, html, hue, report, summary
from recordings import Recording


def box(page, depth, across, side="a"):
    """Its name and its time, as its tooltip has them."""
    name, *_ = page.hover(page.on_graph(depth, across, side)) or [None]
    return name and (name, page.figures("#tooltip")[0])


def stacks(source, *view):
    return {tuple(line.split(";")[1:]): ns
            for line, ns in viewing.folded(source, "--unit", "ns", *view).items()}


def test_boxes_are_as_wide_as_their_time(page, service):
    page.open(html(service)).click_lane("worker-1")
    times = stacks(service, "--tid", 101)
    whole = sum(times.values())
    callees = viewing.add_up((stack[2], ns) for stack, ns in times.items() if len(stack) > 2)
    assert box(page, 0, 0.5) == ("all", whole)
    left, hues = 0, {}
    for name in sorted(callees, key=callees.get, reverse=True):
        right = left + callees[name] / whole
        assert box(page, 3, left + 0.005) == box(page, 3, right - 0.005) == (name, callees[name])
        hues[name] = hue(page.color(page.on_graph(3, right - 0.005)))
        left = right
    assert box(page, 3, left + 0.005) is None
    assert hues == {"parse": "orange", "reply": "orange", "score (rules.py)": "green"}

    page.click(page.on_graph(3, callees["parse"] / whole + 0.01))
    assert box(page, 3, 0.01) == box(page, 3, 0.99) == ("reply", callees["reply"])
    assert box(page, 5, 0.5)[0] == "ksys_write_[k]"
    assert hue(page.color(page.on_graph(5, 0.5))) == "blue"
    page.click_lane("flusher")
    assert page.text("#side-a .notice") == "serve is not called this way here."
    page.click(page.on_graph(0, 0.5))
    assert box(page, 2, 0.5)[0] == "flush"


def test_inverted(page, service, convoy):
    page.open(html(service), "threads=101").click("#invert")
    times = stacks(service, "--tid", 101)
    for depth, path in enumerate([("parse",), ("serve", "parse")], 1):
        assert box(page, depth, 0.01) == (
            path[0], sum(ns for stack, ns in times.items() if stack[-len(path):] == path))
    page.open(html(convoy), "inverted=1")
    assert box(page, 1, 0.01) == ("lock_wait", report(convoy)["lock_wait"]["self"])


def test_a_long_name_loses_its_scope_first(page, tmp_path):
    recording = Recording()
    name = "server::" * 20 + "Map<std::string>::find<a::b>"
    recording.add(recording.thread(101, "a"), [name])
    page.open(html(recording.save(tmp_path / "a.data")))
    assert page.each("td.code", "e.title") == [f"{name}\napp"]
    assert page.each(".code .name span", "[e.textContent.slice(-10), e.scrollWidth > e.clientWidth]"
                     ) == [["::Map<…>::", True], ["find<a::b>", False]]


def test_search_has_the_matched_share(page, service):
    page.open(html(service)).click("#search")
    whole = summary(service)["total_ns"]
    for typed, globs, names in (
            ("WRITE", ["*write*"], {"write", "ksys_write_[k]"}),
            ("/^(parse|re.*h)$/", ["parse", "rehash"], {"parse", "rehash"})):
        page.press(Keys.ESCAPE, "/", typed)
        matched = summary(service, *(f"--focus={glob}" for glob in globs))["total_ns"]
        assert page.figures("#matched") == [matched]
        assert page.text("#matched") == f"{matched / whole:.1%} matched"
        assert set(page.order()) == names
    page.press(Keys.ESCAPE, "/", "/(/")
    assert page.text("#matched") == "not a regular expression"

    page.press(Keys.ESCAPE)
    page.click(page.at("#function-rows tr", "serve"))
    assert page.figures("#matched") == [report(service)["serve"]["total"]]
    assert "parse" in page.order()
    assert [hue(page.color(page.on_graph(depth, 0.5))) for depth in (1, 2)] == ["orange", "magenta"]
    page.click("#functions th.total")
    assert page.order()[:2] == ["start_thread", "serve"]


def assert_sides(page, source, *sides):
    table = page.table()
    for side, tids in zip("ab", sides):
        whole = summary(source, "--tid", tids)["total_ns"]
        assert page.figures(f"#side-{side} figcaption") == [whole]
        for measure in "self", "total":
            assert viewing.add_up((name, row[f"{measure}-{side}"]) for name, row in table.items()
                                  ) == pytest.approx(viewing.add_up(
                                      (name, row[measure] / whole)
                                      for name, row in report(source, "--tid", tids).items()))


def test_two_threads_side_by_side(page, service):
    page.open(html(service)).click_lane("worker-1")
    page.click_lane("flusher", Keys.CONTROL)
    page.click("#compare")
    assert page.texts("figcaption .name") == ["worker-1 (101)", "flusher (110)"]
    assert page.box("#graph-a")["right"] <= page.box("#graph-b")["left"]
    assert_sides(page, service, 101, 110)
    assert page.order()[0] == "ksys_write_[k]"
    assert (box(page, 2, 0.5)[0], box(page, 2, 0.5, "b")[0]) == ("serve", "flush")
    assert [hue(page.color(page.on_graph(depth, 0.5, side)))
            for depth, side in ((1, "a"), (2, "a"), (2, "b"))] == ["grey", "blue", "orange"]

    page.hover(page.at(".row", "worker-2", ".name"))
    page.click_lane("worker-2", part=".versus")
    page.click(page.on_graph(3, 0.1, "b"))
    assert box(page, 3, 0.99) == ("parse", sum(
        ns for stack, ns in stacks(service, "--tid", 101).items() if stack[2:3] == ("parse",)))
    assert fields(page)["versus"] == "102"


def test_outliers_are_those_of_the_command(page, service):
    page.open(html(service))
    found = viewing.rows("outliers", "-i", service)
    assert (found[0]["thread"], found[0]["function"]) == ("worker-3", "rehash")
    assert page.texts("#outlier-list b") == [f"{row['thread']} ({row['tid']})" for row in found]
    assert page.texts("#outlier-list code") == [row["function"] for row in found]
    assert page.figures("#outlier-list") == pytest.approx(
        [row[key] for row in found for key in ("share", "peer_share")])
    page.click("#outlier-list button")
    assert_sides(page, service, 103, "101,102,104")
    assert page.order()[0] == "rehash"
    assert page.figures("#matched") == [report(service)["rehash"]["total"], 0]
