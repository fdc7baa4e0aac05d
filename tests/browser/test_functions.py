"""One function among many: finding it, its callers and callees, its boxes and its name."""

import collections

import pytest
from selenium.webdriver import Keys

import viewing
from checks import fields, html, label, report, summary
from recordings import PERIOD_NS, Frame, Module, Recording, kernel

ZLIB = Module("/usr/lib/libz.so.1")
DEEP = [f"level_{depth}" for depth in range(60)]
JAVA = f"org.{'apache.catalina.' * 20}StandardWrapperValve.invoke (StandardWrapperValve.java)"


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    """It has recursion, 400 functions with one sample each, and a deep outlier."""
    recording = Recording()
    threads = [recording.thread(tid, f"job-{tid - 100}") for tid in range(101, 105)]
    for thread in threads:
        for stack, count in (
                (["Parser::expr", "term", "Parser::expr", "term", "Parser::expr"], 200),
                (["Parser::expr", "Parser::expr", "Parser::expr", "lex"], 100),
                (["emit", "zlib_wrap", Frame("deflate", module=ZLIB)], 60),
                (["emit", "my_zlib", "operator*", kernel("sys_key")], 40),
                ([JAVA], 30)):
            recording.add(thread, ["main", *stack], count)
        for number in range(100):
            recording.add(thread, ["main", "optimize", f"pass_{thread}_{number}", "hash"][
                :4 if number == 7 else 3])
    recording.add(threads[2], ["main", *DEEP, "rehash"], 90)
    return recording.save(tmp_path_factory.mktemp("compiler") / "compiler.data")


def listed(page, table):
    return dict(page.each(f"{table} tbody tr", """[
        e.querySelector('.code').title.split('\\n')[0],
        [...e.querySelectorAll('data')].map(data => Number(data.value))]"""))


def assert_relatives(page, source, name, *view):
    expected = collections.defaultdict(dict)
    for row in viewing.rows("report", "-i", source, "--function", name, *view):
        expected[row["relation"]][label(row)] = [row["self_ns"], row["total_ns"]]
    assert page.text("#subject") == name
    assert listed(page, "#callers") == expected["caller"]
    assert listed(page, "#callees") == expected["callee"]


def marks(page):
    """How many pixels of the flame graph in sight have the colour of a match."""
    return page.run("""
        const canvas = document.querySelector('#graph-a canvas');
        const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).filter(pixel => pixel === 0xff9e17b5).length""")


def in_sight(page, selector, scroller):
    inner, outer = page.box(selector), page.box(scroller)
    return outer["top"] <= inner["top"] and inner["bottom"] <= outer["bottom"] + 1


def test_callers_and_callees_are_those_of_report(page, compiler, convoy):
    page.open(html(compiler)).click(page.at("#function-rows tr", "Parser::expr"))
    assert_relatives(page, compiler, "Parser::expr")
    page.click(page.at("#callees tbody tr", "term"))
    assert_relatives(page, compiler, "term")
    page.click_lane("job-2")
    assert_relatives(page, compiler, "term", "--tid", 102)
    page.press(Keys.ESCAPE)
    page.click(page.on_graph(1, 0.5), Keys.CONTROL)
    assert_relatives(page, compiler, "main", "--tid", 102)
    page.click("#show-relatives")
    page.click(page.on_graph(2, 0.1))
    page.click("#show-relatives")
    assert_relatives(page, compiler, "Parser::expr", "--tid", 102)

    page.open(html(convoy), "only=lock").click(page.at("#function-rows tr", "lock_wait"))
    assert_relatives(page, convoy, "lock_wait", "--reason", "lock")


def test_narrow_boxes_are_merged_and_show_their_marks(page, compiler):
    page.open(html(compiler), "inverted=1")
    small = [row["self"] for row in report(compiler).values() if row["self"] == PERIOD_NS]
    for depth in 1, 3:
        assert page.hover(page.on_graph(depth, 0.9))[0] == f"{len(small)} small functions"
        assert page.figures("#tooltip")[0] == sum(small)
    assert page.hover(page.on_graph(4, 0.9)) == []
    page.click(page.on_graph(1, 0.9))
    assert page.text(".chip") == "zoom: small functions" and marks(page) == 0

    page.open(html(compiler), f"{page.fragment}&search=pass_2_7").click("#function-rows tr")
    assert page.text(".chip") == "zoom: small functions" and marks(page) > 0
    page.click("#invert")
    assert marks(page) > 0


def test_what_a_search_matches(page, compiler):
    page.open(html(compiler))
    for typed, names in (
            ("lex|deflate", {"lex", "deflate"}), ("^zlib", {"zlib_wrap"}),
            ("/parser/i", {"Parser::expr"}), ("/parser/", set()), ("emit ", {"emit"}),
            ("libz", {"deflate"}), ("kernel | LEX", {"sys_key_[k]", "lex"}),
            ("operator*", {"operator*"}), ("*zlib*ap", {"zlib_wrap"}), ("_[w]", set()),
            ('"hash"', {"hash"})):
        page.run("""const search = document.querySelector('#search');
                    search.value = arguments[0];
                    search.dispatchEvent(new Event('input'))""", typed)
        assert set(page.order()) == names, typed
    page.press("/", "qq")
    assert page.text("#matched") == "no match"


def test_a_result_stays_where_it_was_clicked(page, compiler):
    page.open(html(compiler), "search=pass_")
    page.run("document.querySelector('#functions').scrollTop = 400")
    name = page.order()[24]
    point = page.at("#function-rows tr", name)
    page.click(point)
    assert page.at("#function-rows tr", name) == point
    assert page.text("#subject") == name and fields(page)["search"] == "pass_"


def test_the_matched_share_of_a_zoom(page, compiler):
    page.open(html(compiler)).click(page.on_graph(2, 0.1))
    page.press("/", "lex|emit")
    costs = {name: row["total"] for name, row in report(compiler).items()}
    assert page.figures("#matched") == [costs["lex"] + costs["emit"], costs["lex"]]
    assert page.text("#matched").endswith("matched · 33.3% of the zoom")


def test_a_deep_outlier_comes_into_sight(page, compiler):
    page.open(html(compiler)).click(page.at("#outlier-list code", "rehash"))
    assert marks(page) > 0 and in_sight(page, "#functions .chosen", "#functions")
    assert len(set(page.each(".graph", "e.scrollTop"))) == 1


def test_a_long_name(page, compiler):
    page.open(html(compiler), "search=Valve").click("#function-rows tr")
    page.click("#copy-name")
    page.click("#filter")
    page.press("v", holding=Keys.CONTROL)
    assert page.each("#filter", "e.value") == [JAVA]
    heading = page.hover(page.on_graph(2, 0.93))[0]
    assert heading.startswith("…") and heading.endswith(".StandardWrapperValve.invoke")

    width = page.box("#functions")["width"]
    x, y = page.at("#table-splitter")
    page.drag((x, y), (x - 200, y))
    assert page.box("#functions")["width"] == pytest.approx(width + 200, abs=2)


def test_very_great_and_very_small_counts(page, tmp_path):
    source = tmp_path / "a.folded"
    source.write_text("run;much 123456789012\nrun;little 0.02\n")
    page.open(html(source))
    assert page.texts("#function-rows .self data") == ["123,456,789,012", "0.02", "0"]
    assert not any(page.each("#function-rows td, .row .head", "e.scrollWidth > e.clientWidth"))


def test_back_keeps_the_theme(page, service):
    page.open(html(service)).click_lane("flusher")
    page.click("#theme")
    page.driver.back()
    page.wait_until(lambda: not page.texts(".chip"))
    assert page.run("return document.documentElement.dataset.theme") == "dark"
    assert fields(page) == {"theme": "dark"}


def test_quality_is_rounded_as_in_report(page, tmp_path):
    recording = Recording()
    thread = recording.thread(101, "a")
    recording.add(thread, ["run"], 2)
    recording.add(thread, [Frame("[truncated]", "marker", None), Frame("a+0x1", unnamed=True)])
    source = recording.save(tmp_path / "a.data")
    assert summary(source)["whole_samples"] == 2
    shown = ", ".join(page.open(html(source)).texts("#quality li"))
    assert f"Quality: {shown}" in viewing.text("report", "-i", source)
