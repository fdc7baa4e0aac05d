"""A smoke test in a second browser."""

import pytest

import viewing
from checks import assert_table, html, hue, report
from firefox import open_firefox
from pictures import Picture


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with open_firefox(tmp_path_factory.mktemp("firefox")) as page:
        yield page


def test_the_page(firefox, service):
    page = firefox.open(html(service))
    assert_table(page, service)
    assert hue(page.color(page.on_lane("flusher", 0.7))) == "blue"
    page.click_lane("worker-1")
    assert_table(page, service, "--tid", 101)
    assert page.hover(page.on_graph(2, 0.5))[0] == "serve"
    page.click(page.at("#function-rows tr", "parse"))
    assert page.figures("#matched") == [report(service, "--tid", 101)["parse"]["total"]]
    assert page.texts("#callers .name") == ["serve", "parse", "[truncated]"]
    assert [hue(page.color(page.on_graph(depth, 0.4))) for depth in (2, 3)] == ["orange", "magenta"]


def test_the_svg(firefox, service):
    picture = Picture(firefox, viewing.export("svg", service))
    assert picture.search("^parse$").startswith("Matched: ")
    assert set(picture.marked()) == {"parse"}
    whole = picture.boxes()
    picture.click("parse")
    assert picture.box("parse")["width"] > 1179
    firefox.click("#reset-zoom")
    assert [box["label"] for box in picture.boxes()] == [box["label"] for box in whole]
