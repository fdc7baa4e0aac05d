"""A recording of memory is in bytes all over the page."""

import re

import viewing
from checks import html, hue
from recordings import growing_server

TIME = re.compile(r"\d (ns|µs|ms|s)\b")


def height(page, lane, across):
    """The most pixels that a column of the lane has, near there."""
    return page.run("""
        const [x, y] = arguments, canvas = document.elementFromPoint(x, y);
        const left = x - canvas.getBoundingClientRect().left;
        const alphas = offset => canvas.getContext('2d').getImageData(left + offset, 0, 1, 16)
            .data.filter((alpha, i) => i % 4 === 3 && alpha > 127);
        return Math.max(...[-2, -1, 0, 1, 2].map(offset => alphas(offset).length))""",
                    *page.on_lane(lane, across))


def test_bytes_everywhere(page, tmp_path):
    source = growing_server(tmp_path)
    page.open(html(source))
    assert page.table()["parse"] == {"self": 28 << 20, "total": 28 << 20}
    assert page.text("#amount") == "100 MiB · 176 samples"
    assert page.texts("#lanes .figure") == ["64.0 MiB", "36.0 MiB", "32.0 MiB", "4.00 MiB", "0"]
    assert page.hover(page.on_graph(2, 0.1))[:2] == ["load_table", "64.0% · 64.0 MiB · 32 samples"]
    assert hue(page.color(page.on_graph(4, 0.97))) == "blue"
    page.click(page.at("#function-rows tr", "serve"))
    assert page.texts("#callees .total data") == ["28.0 MiB", "8.00 MiB"]
    assert not TIME.search(page.text("#analysis, #legend, #lanes"))

    assert [height(page, *place) for place in (("app", 0.1), ("app", 0.09), ("io-2", 0.7))
            ] == [16, 0, 4]
    x, y = page.on_lane("io-1", 0.3)
    assert {tuple(page.hover((x + offset, y))[1:3]) for offset in (-9, -1, 0, 1)} == {
        ("no growth",), ("grew by 24.0 MiB in", "parse")}
    page.drag(page.on_lane("app", 0.2), page.on_lane("app", 0.6))
    assert page.text("#amount") == "32.0 MiB · 128 samples"


def test_a_diff_of_two_parts(page, tmp_path):
    viewing.run("diff", "--html", "-o", tmp_path / "a.html", "--from", "4s", "--scale", "none",
                growing_server(tmp_path))
    page.open(tmp_path / "a.html")
    assert page.text("#title") == "growing.data to 4s → growing.data from 4s"
    assert page.texts("#function-rows .self-change")[:3] == ["−64.0 MiB", "−20.0 MiB", "+8.00 MiB"]
    assert not TIME.search(page.text("#analysis, #group-list"))
