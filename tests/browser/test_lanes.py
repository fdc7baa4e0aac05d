"""Finding threads among many, and choosing the sides of a comparison."""

import pytest
from selenium.webdriver import Keys

from checks import fields, html
from recordings import Recording


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    recording = Recording()
    for number in range(600):
        name = f"{'http' if number < 500 else 'db'}-{number}"
        recording.add(recording.thread(1000 + number, name), ["run"], time_us=5000 * number)
    return recording.save(tmp_path_factory.mktemp("lanes") / "crowd.data")


def is_in_sight(page, name):
    return name in page.lanes() and (
        page.box("#ruler")["bottom"] < page.at(".row", name)[1] < page.box("#timeline")["bottom"])


def test_no_thread_is_on_both_sides(page, service):
    def sides():
        return fields(page).get("threads"), fields(page).get("versus")

    page.open(html(service)).click_lane("worker-3")
    page.click_lane("worker-*", part=".versus")
    assert sides() == ("103", "101-102,104")
    page.click_lane("worker-1")
    assert sides() == ("101", "102-104")
    page.click_lane("worker-2", Keys.CONTROL)
    assert sides() == ("101-102", "103-104")
    page.click_lane("worker-*")
    assert sides() == ("101-104", None)
    page.click_lane("worker-2", part=".versus")
    assert sides() == ("101,103-104", "102")
    page.open(html(service), "threads=101-102&versus=102-103")
    assert page.texts(".other-side .name") == ["worker-3"]


def test_the_filter(page, crowd):
    def type_in(text, *keys):
        page.click("#filter")
        page.press("a", holding=Keys.CONTROL)
        page.press(text, *keys)

    page.open(html(crowd)).click_lane("http-*", part=".fold")
    type_in("http-432")
    assert page.lanes() == ["http-*", "http-432"]
    page.click_lane("http-*", part=".fold")
    assert page.lanes() == ["http-*"]
    type_in(" H*-43? (", Keys.ENTER)
    assert page.lanes()[1:] == [f"http-43{digit}" for digit in range(10)]
    type_in("db-*", Keys.ENTER)
    assert page.lanes()[:2] == ["db-*", "db-500"] and fields(page)["threads"] == "1500-1599"
    type_in("[\\", Keys.ENTER)
    assert not page.lanes() and fields(page)["threads"] == "1500-1599"
    page.press(Keys.ESCAPE)
    assert page.lanes()[:2] == ["http-*", "http-0"]


def test_the_threads_of_an_address(page, crowd):
    assert is_in_sight(page.open(html(crowd), "threads=1432"), "http-432")
    assert is_in_sight(page.open(html(crowd), "threads=1432&fold=0"), "http-432")
    assert not page.text("#lane-notice")

    page.run("location.hash = 'threads=1007,77&range=50,60&fold=0'")
    page.wait_until(lambda: page.text("#lane-notice"))
    assert page.text("#lane-notice").endswith("ignored: the thread 77, the time 50,60.")
    assert is_in_sight(page, "http-7")
    page.click_lane("http-8")
    assert not page.text("#lane-notice")

    assert page.hover(page.on_lane("http-8", 0.5))[0].startswith("http-8 ")
    page.run("document.getElementById('timeline').scrollTop += 100")
    page.wait_until(lambda: page.tooltip()[0].startswith("http-13 "))
