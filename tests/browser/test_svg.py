"""The flame graphs of export --svg and diff --svg, with real clicks and keys."""

import pytest
from selenium.webdriver.common.keys import Keys

import viewing
from browsing import HEIGHT
from pictures import Picture

LONG = "org.apache.catalina.core.StandardHostValve.invoke"
STACKS = {"main;serve;Parse;Parse;lex": 30, "main;serve;parse_header": 10,
          "main;serve;write_[k]": 20, f"main;tick;{LONG}": 4, "main;tick;parse_key": 1,
          "main;wait": 35}


def write(path, stacks):
    path.write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return path


@pytest.fixture
def show(page, tmp_path):
    return lambda stacks: Picture(page, viewing.export("svg", write(tmp_path / "a.folded", stacks)))


def test_zoom_and_reset(show, page):
    picture = show(STACKS)
    whole = picture.boxes()
    assert picture.box(LONG)["label"] == "invok\u2026"
    page.hover(picture.point("serve"))
    assert page.text("#details") == "serve (60 samples, 60.0%)"

    picture.click("tick")
    assert {box["name"]: (round(box["x"]), round(box["width"] + 0.5), box["label"])
            for box in picture.boxes() if box["name"] != "all"} == {
        "main": (10, 1180, "main"), "tick": (10, 1180, "tick"), LONG: (10, 944, LONG),
        "parse_key": (954, 236, "parse_key")}
    picture.click("parse_key")
    assert picture.box("parse_key")["width"] > 1179
    picture.click("main")
    assert len(picture.boxes()) == len(whole)

    for undo in (lambda: page.click("#reset-zoom"), lambda: page.press(Keys.ESCAPE),
                 lambda: picture.click("all")):
        picture.click("serve")
        assert picture.boxes() != whole
        undo()
        assert picture.boxes() == whole


def test_search(show, page):
    picture = show(STACKS)
    assert picture.search("parse") == "Matched: 41.0%"
    assert picture.marked() == ["Parse", "Parse", "parse_header", "parse_key"]
    page.click("#ignore-case")
    assert page.text("#matched") == "Matched: 11.0%"
    page.press("i", holding=Keys.CONTROL)
    picture.click("serve")
    assert page.text("#matched") == "Matched: 41.0%; in the zoom 66.7%"
    picture.click("lex")
    assert page.text("#matched") == "Matched: 41.0%; in the zoom 100.0%"
    page.click("#reset-zoom")
    for words, said in (("^(lex|wait)$ ", "Matched: 65.0%"), ("_[k]", "Matched: 20.0%"),
                        ("samples", "Matched: 0.0%"), ("^all$", "Matched: 0.0%"),
                        ("(", "No name has this, and it is no regular expression.")):
        assert picture.search(words) == said
    picture.search("lex")
    page.press(Keys.ESCAPE)
    assert (picture.marked(), page.text("#matched")) == ([], "")


def test_a_search_owns_up_to_the_boxes_that_were_left_out(show):
    picture = show({"main;free": 90_000, **{f"main;f{i};free": 5 for i in range(2000)}})
    assert picture.search("free") == "Matched: 90.0% (10.0% is too thin to search)"
    assert picture.search("main") == "Matched: 100.0%"


def test_a_diff_has_the_share_of_each_side(page, tmp_path):
    before = write(tmp_path / "a", {"main;gone": 20, "main;grew": 20, "main;same": 60})
    after = write(tmp_path / "b", {"main;grew": 140, "main;same": 60})
    viewing.run("diff", "--svg", "--scale", "none", "-o", tmp_path / "d.svg", before, after)
    picture = Picture(page, tmp_path / "d.svg")
    assert picture.search("^g") == "Matched: 40.0% before and 70.0% after"
    picture.click("gone")
    assert picture.box("gone")["width"] > 1179


def test_a_tall_picture_opens_on_its_wide_boxes_with_its_controls(show, page):
    picture = show({**STACKS, "main;" + ";".join(f"deep{i}" for i in range(200)): 1})

    def is_in_sight():
        page.wait_until(lambda: 0 < page.box("#search")["y"] < 100)
        return 100 < picture.box("main")["y"] < picture.box("all")["bottom"] <= HEIGHT

    assert is_in_sight()
    where = picture.box("all")
    picture.search("lex")
    assert picture.box("all") == where
    picture.click("deep0")
    page.run("scrollTo(0, 0)")
    assert not is_in_sight()
    page.click("#reset-zoom")
    assert is_in_sight()


def test_names_stay_text(show, page):
    names = ["]]></script><script>alert(1)</script>", '"><image href="x" onerror="alert(1)"/>',
             "&lt", "`${alert(1)}`\\", "a (b) (c", "\u65e5\u672c\u8a9e \U0001f9f5"]
    picture = show({f"main;{name}": 1 for name in names})
    for name in names:
        picture.click(name)
        assert picture.box(name)["label"] == name
        assert page.text("#details").startswith(f"{name} (1 samples")
        page.press(Keys.ESCAPE)
    assert picture.search("<script>") == "Matched: 16.7%"
    assert page.run("return document.querySelectorAll('script, image, [onerror]').length") == 1


def test_it_is_a_whole_picture_where_scripts_do_not_run(page, tmp_path):
    path = viewing.export("svg", write(tmp_path / "a.folded", STACKS))
    page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        picture = Picture(page, path)
    finally:
        page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert page.texts("#controls") == [] and picture.box("serve")["label"] == "serve"
    (tmp_path / "ticket.html").write_text(f'<!doctype html><img src="{path.name}">')
    page.driver.get((tmp_path / "ticket.html").as_uri())
    assert page.run("return document.images[0].naturalWidth") == 1200


def test_an_empty_picture(show):
    assert show({"main": 0}).search("a") == "Matched: 0.0%"
