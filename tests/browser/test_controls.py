"""The keyboard, the themes, and the view in the URL."""

from selenium.webdriver import Keys

import profiles
from checks import assert_table, fields, html, span


def test_the_keyboard_alone(page, service, tmp_path):
    page.open(html(service)).press("t", Keys.DOWN, Keys.ENTER, Keys.DOWN, Keys.DOWN, " ")
    assert_table(page, service, "--tid", "101,103")
    page.press(Keys.DOWN, holding=Keys.SHIFT)
    page.press("r", Keys.RIGHT * 6)
    page.press(Keys.RIGHT * 10, holding=Keys.SHIFT)
    assert span(page) == (1, 4)
    assert_table(page, profiles.service(tmp_path / "a.data", 1, 4), "--tid", "103,104")

    page.press("g", Keys.DOWN * 3, Keys.RIGHT)
    assert page.tooltip()[0] == "reply"
    page.press(Keys.ENTER)
    assert page.texts(".chip")[-1] == "zoom: reply"
    page.press(Keys.BACKSPACE, "f", Keys.DOWN, Keys.ENTER, "c")
    assert page.texts(".chip")[-1] == "zoom: serve"
    assert page.text("#subject") == "ksys_write_[k]"

    dropped = []
    while before := fields(page):
        page.press(Keys.ESCAPE)
        dropped += before.keys() - fields(page).keys()
        assert before != fields(page)
    assert dropped == ["function", "zoom", "versus", "range", "threads"]
    page.press("o", Keys.ENTER, "?")
    assert fields(page)["threads"] == "103" and "zoom to a box" in page.text("#help")


def test_the_address_keeps_the_view(page, service):
    def view():
        return (page.table(), page.order(), page.lanes(), page.texts(".chip, .tick, #matched"),
                page.each("canvas", "e.toDataURL()"), page.each("input", "e.value"))

    page.open(html(service)).click_lane("worker-*")
    page.drag(page.on_lane("worker-1", 0.2), page.on_lane("worker-1", 0.9))
    page.press("zid")
    page.click_lane("worker-*", part=".fold")
    page.click("#band-native")
    page.click("#functions th.total")
    page.press("/", "/se|&=#%, +/", Keys.ENTER, "n", "r", Keys.DOWN)
    page.click(page.on_graph(1, 0.1))
    before, fragment = view(), page.fragment
    assert fields(page).keys() == {"threads", "range", "axis", "only", "zoom", "inverted", "search",
                                   "sort", "fold", "filter", "theme"}
    page.driver.back()
    page.wait_until(lambda: "zoom" not in page.text("#chips"))
    page.open(html(service), fragment)
    assert view() == before


def test_a_senseless_address_is_ignored(page, service):
    page.open(html(service), "threads=x,9,-1&versus=__proto__&range=5,NaN&axis=9,1&only=%ff"
                             "&zoom=-1,99999,constructor&sort=toString&fold=1e9&theme=red&%")
    assert_table(page, service)
    assert page.texts(".chip") == []


def test_light_and_dark(page, service):
    def brightness():
        ground = page.run("return getComputedStyle(document.body).backgroundColor")
        colors = map(int, ground[4:-1].split(",")), page.color(page.on_graph(0, 0.5))[:3]
        return {"light" if sum(color) > 384 else "dark" for color in colors}

    page.open(html(service))
    assert brightness() == {"light"}
    page.prefer("dark")
    page.wait_until(lambda: brightness() == {"dark"})
    page.click("#theme")
    assert brightness() == {"light"} and fields(page) == {"theme": "light"}
